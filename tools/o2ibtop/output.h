/* SPDX-License-Identifier: GPL-2.0 */
/* The three ways to show a report. */
#ifndef O2IBTOP_OUTPUT_H
#define O2IBTOP_OUTPUT_H

#include "report.h"

void json_show(const struct report *report);
void plain_show(const struct report *report);

/* Returns false if stdout is not a terminal that can hold a full screen. */
bool screen_open(void);
void screen_close(void);
void screen_show(const struct report *report);
/* The descriptor that keys come from, or -1. */
int screen_input(void);
/* Takes the keys that are waiting. Returns whether one of them was q. */
bool screen_wants_quit(void);

#endif
