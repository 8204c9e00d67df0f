/* SPDX-License-Identifier: GPL-2.0 */
/* What each key does. */
#ifndef O2IBTOP_KEYS_H
#define O2IBTOP_KEYS_H

#include "o2ibtop/views/choice.h"

enum action {
	ACTION_DRAW,
	ACTION_ZERO,		/* the detail's histograms */
	ACTION_QUIT,
};

/* @key is as curses gives it. The screen is to be drawn before the next. */
enum action keys_press(struct choice *choice, int key);

#endif
