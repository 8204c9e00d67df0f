// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "clocks.h"
#include "common/cli.h"

/* Without evidence to the contrary, a node has one time of day. */
static void tie_times_of_day(const struct node *node, struct list *ties)
{
	struct stream *stream, *first = NULL;

	for_each(stream, &node->streams) {
		if (!stamp_is_of_day(stream->kind) || !stream->entries.count)
			continue;
		if (first)
			*(struct tie *)list_new(ties, sizeof(struct tie)) = (struct tie) {
				.a = first, .b = stream, .fit = FIT_REFERENCE,
			};
		first = first ?: stream;
	}
}

/* A node's times of day are settled first, so that no uptime can come between two of them. */
static int precedence(const struct tie *tie)
{
	if (tie->a->node != tie->b->node)
		return 3;
	return stamp_is_of_day(tie->b->kind) ? !tie->pairs : 2;
}

static int best_first(const void *left, const void *right)
{
	const struct tie *a = left, *b = right;

	return COMPARE(precedence(a), precedence(b)) ?: COMPARE(a->fit, b->fit) ?:
	       COMPARE(b->pairs, a->pairs) ?: COMPARE(a->a->rank, b->a->rank) ?:
	       COMPARE(a->b->rank, b->b->rank);
}

/* Keeps the best ties that make no loop. Returns a list of them for each stream. */
static struct list *choose_ties(const struct evidence *evidence, struct list *ties)
{
	struct list *kept = cli_need(calloc(evidence->streams.count + 1, sizeof(*kept)));
	size_t *sets = sets_new(evidence->streams.count);
	struct tie *tie;

	list_sort(ties, best_first);
	for_each(tie, ties) {
		if (sets_join(sets, tie->a->rank, tie->b->rank)) {
			list_add(&kept[tie->a->rank], tie);
			list_add(&kept[tie->b->rank], tie);
		}
	}
	free(sets);
	return kept;
}

static void follow(const struct tie *tie, const struct stream *from, struct stream *to)
{
	to->timeline = from->timeline;
	to->offset = from->offset + (to == tie->b ? tie->ahead : -tie->ahead);
	to->error = from->error + tie->error;
	to->fit = from->fit > tie->fit ? from->fit : tie->fit;
	to->pairs = from->pairs && (!tie->pairs || from->pairs < tie->pairs) ? from->pairs :
									       tie->pairs;
}

/* Sets by @reference all that is tied to it, and lists those in @group. */
static void spread(const struct list *kept, struct stream *reference, struct list *group)
{
	struct table reached = {};
	struct stream *stream;
	const struct tie *tie;

	reference->timeline = stamp_is_of_day(reference->kind) ? NULL : reference;
	reference->offset = 0;
	reference->error = 0;
	reference->pairs = 0;
	reference->fit = FIT_REFERENCE;
	list_clear(group);
	list_add(group, reference);
	table_add(&reached, reference->rank);
	for_each(stream, group) {
		for_each(tie, &kept[stream->rank]) {
			struct stream *next = tie->a == stream ? tie->b : tie->a;

			if (table_add(&reached, next->rank)) {
				follow(tie, stream, next);
				list_add(group, next);
			}
		}
	}
	table_clear(&reached);
}

static int by_offset(const void *left, const void *right)
{
	const struct stream *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->rank, b->rank);
}

/* Of three nodes or more, the middle clock: so that one that is wrong does not move the rest. */
static struct stream *middle_clock(const struct list *group)
{
	struct stream *stream, *middle = group->items[0];
	struct table nodes = {};
	struct list clocks = {};

	for_each(stream, group)
		if (stamp_is_of_day(stream->kind) && table_add(&nodes, stream->node->index))
			list_add(&clocks, stream);
	list_sort(&clocks, by_offset);
	if (clocks.count >= 3)
		middle = clocks.items[clocks.count / 2];
	list_clear(&clocks);
	table_clear(&nodes);
	return middle;
}

/* A clock that no other node is set by is no reference. */
static void judge_alone(const struct list *group)
{
	const struct stream *reference = group->items[0];
	struct stream *stream;

	for_each(stream, group)
		if (stream->node != reference->node)
			return;
	for_each(stream, group)
		if (stream->fit == FIT_REFERENCE || stream->timeline)
			stream->fit = stream->timeline ? FIT_UNRELATED : FIT_ASSUMED;
}

void clocks_set(struct evidence *evidence, struct marks *marks)
{
	struct list ties = {}, group = {}, *kept;
	struct stream *stream, *member;
	struct table done = {};
	const struct node *node;
	struct tie *tie;

	ties_find(marks, &ties);
	for_each(node, &evidence->nodes)
		tie_times_of_day(node, &ties);
	kept = choose_ties(evidence, &ties);
	for_each(stream, &evidence->streams) {
		if (table_get(&done, stream->rank))
			continue;
		spread(kept, stream, &group);
		spread(kept, middle_clock(&group), &group);
		judge_alone(&group);
		for_each(member, &group) {
			table_add(&done, member->rank);
			list_clear(&kept[member->rank]);
		}
	}
	for_each(tie, &ties)
		free(tie);
	free(kept);
	list_clear(&ties);
	list_clear(&group);
	table_clear(&done);
}
