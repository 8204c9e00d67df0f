// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "incidents.h"
#include "timeline.h"

/* Nodes notice one fault at different times, as their timeouts run out. */
#define ONSET_SECONDS	120
/* How long before a fault its effect may seem to be, by another node's clock. */
#define SKEW_SECONDS	10

/* These lie between two nodes. Every other cause may be how a node's loss looks from afar. */
static const enum cause_id particular[] = {
	CAUSE_REGISTRATION, CAUSE_LOCAL_ERROR,	CAUSE_REMOTE_ERROR, CAUSE_REFUSED_PORT,
	CAUSE_WRONG_NID,    CAUSE_INCOMPATIBLE, CAUSE_PROTOCOL,	    CAUSE_DEPTH,
	CAUSE_TERMS,	    CAUSE_REQUESTED,
};

/* Episodes are put together at an @end only if they are of one family there. */
static __u64 family(const struct episode *episode, int end)
{
	const struct clue *first = &episode->first->clue;

	for (size_t i = 0; i < ARRAY_SIZE(particular); i++)
		if (episode->verdict.causes[0] == &all_causes[particular[i]])
			return i + 1;
	/* A peer that refuses may be coming back from its loss. The node refused is not. */
	if (clue_is_reject(first) && episode->ends[end].nid != episode->verdict.suspect)
		return (size_t)episode->verdict.causes[0];
	return 0;
}

static bool same_ends(const struct episode *a, const struct episode *b)
{
	return (a->ends[0].nid == b->ends[0].nid && a->ends[1].nid == b->ends[1].nid &&
		a->ends[0].node == b->ends[0].node) ||
	       (a->ends[0].nid == b->ends[1].nid && a->ends[1].nid == b->ends[0].nid);
}

static bool goes_with(const struct episode *before, const struct episode *episode)
{
	double onset = episode->first->clue.time, later = onset - before->first->clue.time;

	if (same_ends(before, episode) || later > ONSET_SECONDS)
		return false;
	if (before->verdict.causes[0] == episode->verdict.causes[0])
		return true;
	if (clue_weight(&episode->first->clue) >= WEIGHT_LINK)
		return later <= SKEW_SECONDS;
	/* The later verdict has weighed that fault of the node's, and found another cause. */
	if (clue_weight(&before->first->clue) >= WEIGHT_LINK)
		return false;
	return !before->recovered || !before->sequel || before->sequel->clue.time > onset;
}

static void join_by_onset(const struct list *episodes, size_t *sets)
{
	struct episode *episode;
	struct table latest = {};

	for_each(episode, episodes) {
		if (episode->first->episode)
			sets_join(sets, episode->index, episode->first->episode->index);
		for (int end = 0; end < 2 && end_party(&episode->ends[end]); end++) {
			__u64 key = hash_number(timeline_number(episode->first),
						family(episode, end));
			void **slot = table_slot(&latest,
						 hash_number(key, end_party(&episode->ends[end])));
			const struct episode *before = *slot;

			if (before && goes_with(before, episode))
				sets_join(sets, before->index, episode->index);
			*slot = episode;
		}
	}
	table_clear(&latest);
}

/*
 * Many a dmesg has no clock in common with the rest. The last trouble of each with one
 * peer, if for the same cause, is put together; the report says that this is by no clock.
 */
static void join_across_timelines(const struct list *episodes, size_t *sets)
{
	struct table seen = {}, firsts = {};

	for (size_t i = episodes->count; i--;) {
		struct episode *episode = episodes->items[i];
		__u64 peer = end_party(&episode->ends[1]);
		void **slot;

		if (!peer || !table_add(&seen, hash_number(peer, timeline_number(episode->first))))
			continue;
		slot = table_slot(&firsts, hash_number(peer, (size_t)episode->verdict.causes[0]));
		if (!*slot)
			*slot = episode;
		else if (((struct episode *)*slot)->ends[0].node != episode->ends[0].node)
			sets_join(sets, ((struct episode *)*slot)->index, episode->index);
	}
	table_clear(&seen);
	table_clear(&firsts);
}

/* 2 if it names a fault of a node, 1 for what the driver saw, and 0 for mere consequences. */
static int directness(const struct episode *episode)
{
	enum clue_weight weight = clue_weight(&episode->first->clue);

	return (weight >= WEIGHT_LINK) + (weight != WEIGHT_CONSEQUENCE);
}

/* Of those that tell the most, the earliest. */
static bool leads(const struct episode *episode, const struct episode *lead)
{
	return !lead || (COMPARE(directness(episode), directness(lead)) ?:
			 COMPARE(lead->verdict.count, episode->verdict.count)) > 0;
}

static void widen(struct incident *incident, const struct entry *entry)
{
	if (timeline_number(entry) != timeline_number(incident->lead->first))
		incident->unrelated = true;
	else if (clue_is_trouble(&entry->clue) && timeline_compare(entry, incident->start) < 0)
		incident->start = entry;
	else if (clue_is_trouble(&entry->clue) && timeline_compare(entry, incident->end) > 0)
		incident->end = entry;
}

static void sum_up(struct incident *incident)
{
	const struct episode *episode;
	const struct entry *entry;

	for_each(episode, &incident->episodes)
		if (leads(episode, incident->lead))
			incident->lead = episode;
	incident->start = incident->lead->first;
	incident->end = incident->lead->first;
	incident->harmless = true;
	for_each(episode, &incident->episodes) {
		for_each(entry, &episode->entries)
			widen(incident, entry);
		for (size_t i = 0; i < episode->verdict.count; i++)
			incident->harmless &= episode->verdict.causes[i]->harmless;
		incident->recovered += episode->recovered;
		tally_add(&incident->tally, episode);
	}
}

void incidents_find(const struct evidence *evidence, double gap, struct list *incidents)
{
	struct list episodes = {};
	struct incident *incident;
	struct episode *episode;
	size_t *sets;

	episodes_find(evidence, gap, &episodes);
	sets = sets_new(episodes.count);
	join_by_onset(&episodes, sets);
	join_across_timelines(&episodes, sets);
	for_each(episode, &episodes) {
		const struct episode *first = episodes.items[sets_find(sets, episode->index)];

		episode->incident = first->incident ?: list_new(incidents, sizeof(*incident));
		list_add(&episode->incident->episodes, episode);
	}
	for_each(incident, incidents) {
		incident->number = incident_at + 1;
		sum_up(incident);
	}
	parties_find(evidence, incidents);
	list_clear(&episodes);
	free(sets);
}

const char *scope_name(enum scope scope)
{
	static const char *const names[] = { SCOPES(AS_NAME) };

	return names[scope];
}
