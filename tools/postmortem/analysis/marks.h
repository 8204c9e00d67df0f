/* SPDX-License-Identifier: GPL-2.0 */
/* Events that two streams may both have: of one node twice, or of a connection at both ends. */
#ifndef POSTMORTEM_MARKS_H
#define POSTMORTEM_MARKS_H

#include "postmortem/evidence.h"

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

#endif
