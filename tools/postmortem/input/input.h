/* SPDX-License-Identifier: GPL-2.0 */
/* Reading an input of any kind, which its content tells. */
#ifndef POSTMORTEM_INPUT_H
#define POSTMORTEM_INPUT_H

#include "postmortem/hosts/hosts.h"

/*
 * @argument is PATH, NAME=PATH or "-". @year is that of its first date without one, or 0.
 * What goes wrong is left in the input's warnings.
 */
void input_read(struct evidence *evidence, struct hosts *hosts, const char *argument, int year);

bool input_holds_others(const struct input *input);

/* Reads a list of hosts and their NIDs. It gets an input in @lists, for its warnings. */
void input_read_nids(struct list *lists, struct hosts *hosts, const char *path);

#endif
