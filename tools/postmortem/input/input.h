/* SPDX-License-Identifier: GPL-2.0 */
/* Reading an input of any kind, which its content tells. */
#ifndef POSTMORTEM_INPUT_H
#define POSTMORTEM_INPUT_H

#include "postmortem/evidence.h"

/*
 * @argument is FILE, NAME=FILE or "-". @year is that of its first date without one, or 0.
 * What goes wrong is left in the input's warnings.
 */
void input_read(struct evidence *evidence, const char *argument, int year);

#endif
