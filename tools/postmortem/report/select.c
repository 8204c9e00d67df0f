// SPDX-License-Identifier: GPL-2.0
/* What a filter lets through. It applies to the findings, so it changes no verdict. */
#include <math.h>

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

static void select_before_evictions(struct report *report)
{
	const struct list *timeline = &report->evidence->timeline;
	const struct filter *filter = &report->filter;
	const struct entry *next = NULL, *last = NULL;
	struct entry *entry;
	size_t ahead = 0;

	for_each(entry, timeline) {
		for (; ahead <= entry_at || (next && !is_eviction(filter, next)); ahead++)
			next = list_at(timeline, ahead);
		if (is_eviction(filter, entry))
			last = entry;
		if (!is_chosen(filter, entry))
			continue;
		if ((next && timeline_number(next) == timeline_number(entry) &&
		     next->clue.time - entry->clue.time <= filter->before_eviction) ||
		    (last && timeline_number(last) == timeline_number(entry) &&
		     entry->clue.time - last->clue.time <= AFTER_EVICTION_SECONDS))
			list_add(&report->timeline, entry);
	}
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
