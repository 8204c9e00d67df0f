/* SPDX-License-Identifier: GPL-2.0 */
/* Putting the streams on as few timelines as the evidence allows. */
#ifndef POSTMORTEM_ANALYSIS_CLOCKS_H
#define POSTMORTEM_ANALYSIS_CLOCKS_H

#include "postmortem/evidence.h"

/* Events that two streams may both have: of one node twice, or of a connection at both ends. */

enum side { SIDE_SAME_NODE, SIDE_ONE_END, SIDE_OTHER_END };

struct mark {
	__u64 key;		/* equal where it may be the same event */
	struct entry *entry;
	const struct stream *taken_by;
	enum side side;
	bool prompt;		/* both ends see it at the same moment */
};

struct marks {
	struct mark *items;
	size_t count, room;
};

/* The caller frees @marks->items. */
void marks_collect(struct marks *marks, const struct evidence *evidence);

/* How far apart in time two records of one event may be, once the clocks agree. */
double marks_tolerance(const struct stream *a, const struct stream *b);

/* With the clocks set, finds the duplicates, and the twins at the two ends. */
void marks_match(struct marks *marks, struct evidence *evidence);

/* Then those in streams that have no times. */
void untimed_match(struct evidence *evidence);

/* How far apart the clocks of two streams are, by a vote among the events that they may share. */

struct tie {
	struct stream *a, *b;
	double ahead;		/* what @a's clock shows, less what @b's does */
	double error;
	size_t pairs;
	enum fit fit;
};

/* Adds to @ties each that can be believed. The caller frees them. */
void ties_find(struct marks *marks, struct list *ties);

/* Gives each stream its timeline, offset and fit. */
void clocks_set(struct evidence *evidence, struct marks *marks);

#endif
