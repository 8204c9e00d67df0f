/* SPDX-License-Identifier: GPL-2.0 */
/* From streams to the timeline, and choosing a part of that. */
#ifndef POSTMORTEM_ANALYSIS_TIMELINE_H
#define POSTMORTEM_ANALYSIS_TIMELINE_H

#include "postmortem/evidence.h"

/* Streams that share a name or a NID are of one node. Fills in the local NIDs that stock omits. */
void nodes_find(struct evidence *evidence);

/* The first NID of @node on the network of @other, or else its first, or 0. */
__u64 node_nid_towards(const struct node *node, __u64 other);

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
