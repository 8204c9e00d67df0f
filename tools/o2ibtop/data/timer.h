/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for the next update, a key or a signal. */
#ifndef O2IBTOP_TIMER_H
#define O2IBTOP_TIMER_H

#include "common/base.h"

enum wakeup {
	WAKE_DEADLINE,
	WAKE_INPUT,		/* perhaps a key, or a resize */
	WAKE_QUIT,
};

/* From here on, signals to quit or resize are taken only in timer_wait(). */
void timer_catch_signals(void);

/* @deadline is in nanoseconds of CLOCK_MONOTONIC. @input is a descriptor to watch, or -1. */
enum wakeup timer_wait(__u64 deadline, int input);

#endif
