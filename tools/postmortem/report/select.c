// SPDX-License-Identifier: GPL-2.0
/* What a filter lets through. It applies to the findings, so it changes no verdict. */
#include <math.h>
#include <stdlib.h>

#include "common/cli.h"
#include "common/pattern.h"
#include "postmortem/analysis/timeline.h"
#include "report.h"

/* The other end logs an eviction, and this one what comes of it, a moment later. */
#define AFTER_EVICTION_SECONDS 1

/* A time of day does not bound an uptime, nor the other way round. */
static bool applies(const struct stamp *bound, const struct entry *entry)
{
	return bound->kind != STAMP_NONE &&
	       stamp_is_of_day(bound->kind) == !entry->stream->timeline;
}

static bool overlaps(const struct filter *filter, const struct entry *start,
		     const struct entry *end)
{
	return !(applies(&filter->since, end) && end->clue.time < filter->since.seconds) &&
	       !(applies(&filter->until, start) && start->clue.time > filter->until.seconds);
}

static bool is_nid(const struct filter *filter, __u64 nid)
{
	return nid && pattern_matches(filter->nid, nid);
}

static bool has_nid(const struct filter *filter, const struct entry *entry)
{
	const struct node *node = entry->stream->node;

	if (!filter->nid || is_nid(filter, entry->clue.peer) || is_nid(filter, entry->clue.local))
		return true;
	for (size_t i = 0; !entry->clue.local && i < node->nid_count; i++)
		if (is_nid(filter, node->nids[i]))
			return true;
	return false;
}

static bool is_chosen(const struct filter *filter, const struct entry *entry)
{
	return overlaps(filter, entry, entry) && has_nid(filter, entry);
}

static bool is_eviction(const struct filter *filter, const struct entry *entry)
{
	return entry->clue.kind == CLUE_EVICTED && is_chosen(filter, entry);
}

static __u64 pair_key(const struct entry *entry, const struct end ends[2])
{
	return hash_number(hash_number(0, end_party(ends)) + hash_number(0, end_party(ends + 1)),
			   timeline_number(entry));
}

static __u64 node_key(const struct entry *entry, const struct end *end)
{
	return hash_number(end_party(end), timeline_number(entry));
}

static bool is_within(const struct entry *eviction, const struct entry *entry, double seconds)
{
	return eviction && fabs(eviction->clue.time - entry->clue.time) <= seconds;
}

/*
 * Goes one way through the timeline, and marks what is near the latest eviction on that way:
 * all between the two nodes, and what else befell either, but not its routine with others.
 */
static void mark_near_evictions(const struct report *report, bool backwards, double seconds,
				bool *marks)
{
	const struct list *timeline = &report->evidence->timeline;
	struct table latest = {};

	for (size_t i = 0; i < timeline->count; i++) {
		size_t at = backwards ? timeline->count - 1 - i : i;
		struct entry *entry = timeline->items[at];
		struct end ends[2];

		entry_ends(report->evidence, entry, ends);
		if (is_eviction(&report->filter, entry)) {
			*table_slot(&latest, pair_key(entry, ends)) = entry;
			*table_slot(&latest, node_key(entry, ends)) = entry;
			*table_slot(&latest, node_key(entry, ends + 1)) = entry;
		}
		marks[at] |= is_within(table_get(&latest, pair_key(entry, ends)), entry, seconds);
		if (!entry->clue.peer || clue_is_trouble(&entry->clue))
			marks[at] |= is_within(table_get(&latest, node_key(entry, ends)), entry,
					       seconds);
	}
	table_clear(&latest);
}

static void select_before_evictions(struct report *report)
{
	const struct list *timeline = &report->evidence->timeline;
	bool *marks = cli_need(calloc(timeline->count + 1, sizeof(*marks)));
	struct entry *entry;

	mark_near_evictions(report, true, report->filter.before_eviction, marks);
	mark_near_evictions(report, false, AFTER_EVICTION_SECONDS, marks);
	for_each(entry, timeline)
		if (marks[entry_at] && is_chosen(&report->filter, entry))
			list_add(&report->timeline, entry);
	free(marks);
}

static bool wants(const struct filter *filter, const struct incident *incident)
{
	const struct episode *episode;
	const struct entry *entry;

	if (!overlaps(filter, incident->start, incident->end))
		return false;
	for_each(episode, &incident->episodes)
		for_each(entry, &episode->entries)
			if (filter->before_eviction ? is_eviction(filter, entry) :
						      has_nid(filter, entry))
				return true;
	return false;
}

void report_select(struct report *report, const struct list *incidents)
{
	struct incident *incident;
	struct entry *entry;

	outcome_find(&report->outcome, report->evidence, incidents);
	report->incidents_found = incidents->count;
	for_each(incident, incidents)
		if (wants(&report->filter, incident))
			list_add(&report->incidents, incident);
	if (report->filter.before_eviction) {
		select_before_evictions(report);
		return;
	}
	for_each(entry, &report->evidence->timeline)
		if (is_chosen(&report->filter, entry))
			list_add(&report->timeline, entry);
}
