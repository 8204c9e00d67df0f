/* SPDX-License-Identifier: GPL-2.0 */
/* How far apart the clocks of two streams are, by a vote among the events that they may share. */
#ifndef POSTMORTEM_TIES_H
#define POSTMORTEM_TIES_H

#include "marks.h"

struct tie {
	struct stream *a, *b;
	double ahead;		/* what @a's clock shows, less what @b's does */
	double error;
	size_t pairs;
	enum fit fit;
};

/* Adds to @ties each that can be believed. The caller frees them. */
void ties_find(struct marks *marks, struct list *ties);

#endif
