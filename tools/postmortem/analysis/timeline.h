/* SPDX-License-Identifier: GPL-2.0 */
/* From streams to the timeline, and choosing a part of that. */
#ifndef POSTMORTEM_TIMELINE_H
#define POSTMORTEM_TIMELINE_H

#include "postmortem/evidence.h"

/* Finds the nodes, sets the clocks, drops duplicates and fills @evidence->timeline. */
void timeline_build(struct evidence *evidence);

/* 0 for the timeline of the time of day. Entries of different timelines have no order in time. */
static inline size_t timeline_number(const struct entry *entry)
{
	return entry->stream->timeline ? entry->stream->timeline->rank + 1 : 0;
}

int timeline_compare(const struct entry *a, const struct entry *b);
struct text timeline_time(const struct entry *entry);

#endif
