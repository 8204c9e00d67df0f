// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clocks.h"
#include "common/cli.h"
#include "timeline.h"

#define YEAR_SECONDS	(365.25 * 86400)

static double last_time(const struct stream *stream)
{
	const struct entry *last = list_last(&stream->entries);

	return last ? last->logged : 0;
}

static int years_between(double from, double to)
{
	return (int)lround((to - from) / YEAR_SECONDS);
}

/* A file's own date is only that of its last copy. Evidence that has a year knows better. */
static void borrow_year(struct evidence *evidence)
{
	struct stream *stream;
	struct entry *entry;
	double dated = 0;

	for_each(stream, &evidence->streams)
		if (stamp_is_of_day(stream->kind) && stream->kind != STAMP_YEARLESS)
			dated = fmax(dated, last_time(stream));
	for_each(stream, &evidence->streams) {
		if (!dated || stream->kind != STAMP_YEARLESS ||
		    !years_between(last_time(stream), dated))
			continue;
		for_each(entry, &stream->entries)
			entry->logged = stamp_add_years(entry->logged,
							years_between(entry->logged, dated));
	}
}

static __u64 first_nid(const struct stream *stream)
{
	const struct entry *first = list_at(&stream->entries, 0);

	return first ? first->clue.local : 0;
}

static int best_clock_first(const void *left, const void *right)
{
	const struct stream *a = left, *b = right;

	return COMPARE(!a->entries.count, !b->entries.count) ?: COMPARE(a->kind, b->kind) ?:
	       COMPARE(a->coarse, b->coarse) ?: strverscmp(a->host, b->host) ?:
	       COMPARE(b->entries.count, a->entries.count) ?: COMPARE(first_nid(a), first_nid(b)) ?:
	       strverscmp(a->input->path, b->input->path) ?: COMPARE(a->rank, b->rank);
}

int timeline_compare(const struct entry *a, const struct entry *b)
{
	if (a->stream == b->stream && a->clue.time != b->clue.time)
		return a->clue.time < b->clue.time ? -1 : 1;
	return COMPARE(timeline_number(a), timeline_number(b)) ?:
	       COMPARE(a->clue.time, b->clue.time) ?: COMPARE(a->stream->rank, b->stream->rank) ?:
	       COMPARE(a->order, b->order) ?:
	       COMPARE(a->line, b->line) ?: COMPARE(clue_weight(&b->clue), clue_weight(&a->clue)) ?:
	       COMPARE(a->clue.kind, b->clue.kind);
}

/* What mostly decides an entry's place, kept where a sort finds it without reading the entry. */
struct key {
	__u32 timeline, rank;
	double time;
	struct entry *entry;
};

static int by_key(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	return COMPARE(a->timeline, b->timeline) ?: COMPARE(a->time, b->time) ?:
	       COMPARE(a->rank, b->rank) ?: timeline_compare(a->entry, b->entry);
}

/* Returns how many timelines there are. */
static size_t sort_timeline(struct list *timeline)
{
	struct key *keys = cli_need(calloc(timeline->count + 1, sizeof(*keys)));
	struct entry *entry;
	size_t sorted = 1, timelines = 0;

	for_each(entry, timeline)
		keys[entry_at] = (struct key) {
			timeline_number(entry), entry->stream->rank, entry->clue.time, entry,
		};
	while (sorted < timeline->count && by_key(keys + sorted - 1, keys + sorted) <= 0)
		sorted++;
	if (sorted < timeline->count)
		qsort(keys, timeline->count, sizeof(*keys), by_key);
	for (size_t i = 0; i < timeline->count; i++) {
		timeline->items[i] = keys[i].entry;
		timelines += !i || keys[i].timeline != keys[i - 1].timeline;
	}
	free(keys);
	return timelines;
}

void timeline_build(struct evidence *evidence)
{
	struct entry *entry;
	struct stream *stream;
	struct marks marks;

	if (!evidence->year_given)
		borrow_year(evidence);
	list_sort(&evidence->streams, best_clock_first);
	for_each(stream, &evidence->streams)
		stream->rank = stream_at;
	nodes_find(evidence);

	marks_collect(&marks, evidence);
	clocks_set(evidence, &marks);
	for_each(stream, &evidence->streams)
		for_each(entry, &stream->entries)
			entry->clue.time = entry->logged + stream->offset;
	marks_match(&marks, evidence);
	free(marks.items);
	untimed_match(evidence);

	for_each(stream, &evidence->streams)
		for_each(entry, &stream->entries)
			if (!entry->duplicate)
				list_add(&evidence->timeline, entry);
	evidence->timelines = sort_timeline(&evidence->timeline);
}

struct text timeline_time(const struct entry *entry)
{
	if (entry->stream->kind == STAMP_NONE)
		return format_text("line %llu", entry->line);
	return stamp_text(entry->clue.time, !entry->stream->timeline);
}
