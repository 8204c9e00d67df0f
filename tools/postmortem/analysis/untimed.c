// SPDX-License-Identifier: GPL-2.0
/* Duplicates in logs that have no times, which only their words can show. */
#include <stdint.h>

#include "clocks.h"

/* Returns the count before it. */
static uintptr_t count_up(struct table *counts, __u64 key)
{
	void **slot = table_slot(counts, key);
	uintptr_t before = (uintptr_t)*slot;

	*slot = (void *)(before + 1);
	return before;
}

static void match_node(const struct node *node, struct evidence *evidence)
{
	const struct stream *stream;
	struct table known = {};
	struct entry *entry;

	for_each(stream, &node->streams) {
		struct table own = {};

		for_each(entry, &stream->entries) {
			if (stream->kind == STAMP_NONE &&
			    count_up(&own, entry->likeness) <
				    (uintptr_t)table_get(&known, entry->likeness)) {
				entry->duplicate = true;
				evidence->duplicates++;
			}
			if (!entry->duplicate)
				count_up(&known, entry->likeness);
		}
		table_clear(&own);
	}
	table_clear(&known);
}

void untimed_match(struct evidence *evidence)
{
	const struct stream *stream;
	const struct node *node;

	for_each(node, &evidence->nodes) {
		bool untimed = false;

		for_each(stream, &node->streams)
			untimed |= stream->kind == STAMP_NONE && stream->entries.count;
		if (untimed && node->streams.count > 1)
			match_node(node, evidence);
	}
}
