// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "clocks.h"
#include "common/cli.h"

/* Logging delays a line, and a busy node the handling of a packet. */
#define JITTER_SECONDS	0.25
/* The ends of a broken connection each close it when their own timeout says. */
#define CLOSE_SECONDS	300
#define REACH		64

static void add(struct marks *marks, struct entry *entry, __u64 key, enum side side, bool prompt)
{
	if (marks->count == marks->room) {
		marks->room = 2 * marks->room + 64;
		marks->items = cli_need(reallocarray(marks->items, marks->room, sizeof(struct mark)));
	}
	marks->items[marks->count++] = (struct mark) {
		.key = key, .entry = entry, .side = side, .prompt = prompt,
	};
}

/* The end that sends a reject may know more of its reason than the other. */
static enum clue_kind reject_class(enum clue_kind kind)
{
	if (kind == CLUE_RESTARTED)
		return CLUE_REJECT_STALE;
	if (kind == CLUE_REJECT_DEPTH || kind == CLUE_REJECT_RACE || kind == CLUE_REJECT_STALE)
		return kind;
	return CLUE_REJECT_OTHER;
}

static void mark_reject(struct marks *marks, struct entry *entry)
{
	const struct clue *clue = &entry->clue;
	bool sent = clue->sent || clue->kind == CLUE_RESTARTED;
	__u64 refuser = sent ? clue->local : clue->peer, dialler = sent ? clue->peer : clue->local;

	add(marks, entry, hash_number(hash_number(reject_class(clue->kind), refuser), dialler),
	    sent ? SIDE_ONE_END : SIDE_OTHER_END, true);
}

/* @ours and @theirs are what the other end has the other way round. */
static void mark_shared(struct marks *marks, struct entry *entry, __u64 what, __u64 ours,
			__u64 theirs)
{
	const struct clue *clue = &entry->clue;
	__u64 key = hash_number(clue->local, ours) ^ hash_number(clue->peer, theirs);

	add(marks, entry, hash_number(key, what),
	    clue->local < clue->peer ? SIDE_ONE_END : SIDE_OTHER_END,
	    !entry->closes || clue_weight(clue) == WEIGHT_ORDERLY);
}

static void mark_for_peer(struct marks *marks, struct entry *entry)
{
	const struct clue *clue = &entry->clue;

	if ((clue_is_reject(clue) && clue->kind != CLUE_NO_LISTENER) ||
	    (clue->kind == CLUE_RESTARTED && clue->stock))
		mark_reject(marks, entry);
	else if ((clue->kind == CLUE_OPENED || entry->closes) && !clue->stock)
		/* On iWARP an end does not learn the other's number. */
		mark_shared(marks, entry, entry->closes, clue->peer_qp ? clue->qp : 0,
			    clue->peer_qp);
	else if (clue->kind == CLUE_DELIVERED && clue->cookie)
		mark_shared(marks, entry, CLUE_DELIVERED, clue->cookie, clue->cookie);
}

void marks_collect(struct marks *marks, const struct evidence *evidence)
{
	const struct stream *stream;
	struct entry *entry;

	*marks = (struct marks) {};
	for_each(stream, &evidence->streams) {
		for_each(entry, &stream->entries) {
			if (stream->kind == STAMP_NONE)
				break;
			if (stream->node->streams.count > 1)
				add(marks, entry, hash_number(entry->likeness, stream->node->index),
				    SIDE_SAME_NODE, true);
			if (entry->clue.local && entry->clue.peer && evidence->nodes.count > 1)
				mark_for_peer(marks, entry);
		}
	}
}

double marks_tolerance(const struct stream *a, const struct stream *b)
{
	return JITTER_SECONDS + a->coarse + b->coarse;
}

static size_t timeline_of(const struct mark *mark)
{
	const struct stream *head = mark->entry->stream->timeline;

	return head ? head->rank + 1 : 0;
}

/* Duplicates are found first, so that they get no twin. */
static int by_key_and_time(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return COMPARE(a->side != SIDE_SAME_NODE, b->side != SIDE_SAME_NODE) ?:
	       COMPARE(a->key, b->key) ?: COMPARE(timeline_of(a), timeline_of(b)) ?:
	       COMPARE(a->entry->clue.time, b->entry->clue.time) ?:
	       COMPARE(a->entry->stream->rank, b->entry->stream->rank) ?:
	       COMPARE(a->entry->line, b->entry->line);
}

static bool can_match(const struct mark *mark, const struct mark *other)
{
	const struct stream *ours = mark->entry->stream, *theirs = other->entry->stream;
	double apart = fabs(mark->entry->clue.time - other->entry->clue.time);

	if (other->entry->duplicate)
		return false;
	if (mark->side != SIDE_SAME_NODE)
		return other->side != mark->side && !other->entry->twin &&
		       apart <= (mark->prompt && other->prompt ? marks_tolerance(ours, theirs) :
								 CLOSE_SECONDS);
	if (theirs->rank >= ours->rank || other->taken_by == ours)
		return false;
	/* Two copies of one record agree exactly. Otherwise one clock may drift. */
	if (ours->kind == theirs->kind && ours->kind <= STAMP_EPOCH)
		return apart == 0;
	return apart <= 4 * marks_tolerance(ours, theirs);
}

static struct mark *nearest_match(struct marks *marks, size_t index)
{
	const struct mark *mark = &marks->items[index];
	size_t end = index + REACH < marks->count ? index + REACH : marks->count;
	struct mark *best = NULL;
	double least = INFINITY;

	for (size_t i = index > REACH ? index - REACH : 0; i < end; i++) {
		struct mark *other = &marks->items[i];
		double apart;

		if (other->key != mark->key || timeline_of(other) != timeline_of(mark))
			continue;
		apart = fabs(mark->entry->clue.time - other->entry->clue.time);
		if (apart < least && can_match(mark, other)) {
			best = other;
			least = apart;
		}
	}
	return best;
}

void marks_match(struct marks *marks, struct evidence *evidence)
{
	if (marks->count)
		qsort(marks->items, marks->count, sizeof(*marks->items), by_key_and_time);
	for (size_t i = 0; i < marks->count; i++) {
		struct entry *entry = marks->items[i].entry;
		struct mark *match = entry->duplicate || entry->twin ? NULL :
								       nearest_match(marks, i);

		if (!match)
			continue;
		if (match->side == SIDE_SAME_NODE) {
			match->taken_by = entry->stream;
			entry->duplicate = true;
			evidence->duplicates++;
		} else {
			entry->twin = match->entry;
			match->entry->twin = entry;
		}
	}
}
