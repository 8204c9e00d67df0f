/* SPDX-License-Identifier: GPL-2.0 */
/* The three ways to show a report. */
#ifndef O2IBTOP_OUTPUT_H
#define O2IBTOP_OUTPUT_H

#include "o2ibtop/data/report.h"
#include "o2ibtop/views/choice.h"

void json_show(const struct report *report, const struct choice *choice);
void plain_show(const struct report *report, const struct choice *choice);

/* Returns false if stdout is not a terminal that can hold a full screen. */
bool screen_open(void);
void screen_close(void);
void screen_show(const struct report *report, struct choice *choice);
/* The descriptor that keys come from, or -1. */
int screen_input(void);
/* Takes note of a resize. Returns the next key that is waiting, or -1. */
int screen_key(void);

#endif
