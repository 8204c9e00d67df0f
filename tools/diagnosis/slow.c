// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "common/recorder/event.h"
#include "first.h"
#include "slow.h"

/* The driver records a bad pace every 30 s, so this much traffic without that is good. */
#define RETOLD_WITHIN	90.0

static const enum clue_kind kinds[] = {
	[O2IB_PACE_STEADY] = CLUE_STEADY,	[O2IB_PACE_LATE_ANSWERS] = CLUE_LATE_ANSWERS,
	[O2IB_PACE_STALLING] = CLUE_STALLS,	[O2IB_PACE_SLOW] = CLUE_SLOW_PATH,
	[O2IB_PACE_STARVED] = CLUE_STARVED,
};

static double event_seconds(struct json_object *event, const char *key)
{
	return (double)event_number(event, key) / NSEC_PER_SEC;
}

struct pace pace_of_event(struct json_object *event)
{
	struct pace pace = {
		.ack = event_seconds(event, "ack_ns"),
		.usual = event_seconds(event, "usual_ns"),
		.longest = event_seconds(event, "longest_ns"),
		.stalls = event_number(event, "stalls"),
		.alone = event_number(event, "alone"),
		.software = event_number(event, "software"),
	};

	for (size_t code = 0; code < ARRAY_SIZE(kinds); code++)
		if (!strcmp(event_string(event, "pace"), o2ib_pace_name(code)))
			pace.pace = code;
	return pace;
}

void clue_set_pace(struct clue *clue, const struct pace *pace)
{
	clue->kind = kinds[pace->pace];
	clue->fits = pace_causes(pace);
	clue->alone = pace->alone;
}

/* The driver's own order, but that the ports' counters say more than a stall does. */
size_t slow_first(const struct story *story)
{
	static const enum clue_kind order[] = {
		CLUE_STARVED, CLUE_SLOW_PATH, CLUE_PORT_LOSS, CLUE_STALLS, CLUE_LATE_ANSWERS,
	};
	size_t at = NOT_FOUND;

	for (size_t i = 0; i < ARRAY_SIZE(order) && at == NOT_FOUND; i++)
		at = story_anywhere(story, order[i]);
	return at;
}

__u64 slow_suspect(const struct story *story)
{
	const struct clue *last[2] = {};

	for (size_t i = 0; i < story->count; i++)
		if (clue_is_pace(story->clues[i]))
			last[last[0] && clue_other_end(story->clues[i], last[0])] = story->clues[i];
	if (last[1] && last[1]->alone)
		return last[0]->alone ? 0 : last[1]->peer;
	return last[0] && last[0]->alone ? last[0]->peer : 0;
}

bool slow_is_over(const struct clue *pace, const struct clue *clue)
{
	return !clue_other_end(clue, pace) &&
	       ((clue->kind == CLUE_STEADY && clue->conn == pace->conn) ||
		(clue->kind == CLUE_DELIVERED && clue->time > pace->time + RETOLD_WITHIN));
}

/* Only as far as the next connection: the MTU may have been lowered long after the trouble. */
void slow_weigh_mtu(const struct story *story, struct verdict *verdict)
{
	const struct clue *opened = NULL, *low = NULL;
	size_t at = story->first + 1;
	__u32 before = 0;

	while (!before && at)
		before = story->clues[--at]->mtu;
	if (!before || !(verdict_causes(verdict) & LIKE_MTU))
		return;
	for (; at < story->count && !(opened && story->clues[at]->time > opened->time + SLACK); at++) {
		const struct clue *clue = story->clues[at];

		if (clue->port_mtu && clue->port_mtu < before)
			low = clue;
		if (at > story->first && clue->kind == CLUE_OPENED && clue->mtu && !opened)
			opened = clue;
	}
	if (!low && !(opened && opened->mtu < before))
		return;

	verdict_set_causes(verdict, FITS(MTU));
	verdict->mtu_before = before;
	verdict->mtu_after = low ? low->port_mtu : opened->mtu;
	/* The end that dials chooses the path's MTU. */
	verdict->suspect = low ? low->local : opened->port_mtu && !opened->dialled ? opened->peer : 0;
}
