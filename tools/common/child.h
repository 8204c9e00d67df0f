/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work that the kernel may never let go of. No signal ends a wait for RTNL or for generic
 * netlink's locks, and a process cannot exit while one of its threads waits. So a child
 * process does the work, and is left behind if it sticks. It holds none of our files open.
 */
#ifndef TOOLS_CHILD_H
#define TOOLS_CHILD_H

#include <sys/types.h>

#include "format.h"

#define CHILD_PATIENCE	3

struct child {
	/* Runs in the child. What it writes to @to is passed on at once. */
	int (*work)(const void *data, FILE *to);
	const void *data;
	/* Seconds for which it may sleep without waking. 0 is CHILD_PATIENCE. */
	unsigned int patience;

	pid_t left_behind;	/* or 0 */
	struct text problem;	/* why there is no result */
};

/* Returns what the work did, from 0 to 255; -ETIMEDOUT if it stuck; or -EIO. */
int child_run(struct child *child, FILE *to);

/* Whether the last one that was given up is still there. */
bool child_lingers(struct child *child);

#endif
