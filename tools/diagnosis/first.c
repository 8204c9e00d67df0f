// SPDX-License-Identifier: GPL-2.0
#include "first.h"
#include "slow.h"

static size_t find_weight(const struct story *story, enum clue_weight least)
{
	for (size_t i = 0; i < story->count; i++)
		if (clue_weight(story->clues[i]) >= least)
			return i;
	return NOT_FOUND;
}

/* The first clue of @kind from @from to @to, in seconds. */
static size_t find_kind(const struct story *story, enum clue_kind kind, double from, double to)
{
	size_t low = 0, high = story->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (story->clues[middle]->time < from)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i < story->count && story->clues[i]->time <= to; i++)
		if (story->clues[i]->kind == kind)
			return i;
	return NOT_FOUND;
}

size_t story_near(const struct story *story, enum clue_kind kind, const struct clue *clue)
{
	return find_kind(story, kind, clue->time - SLACK, clue->time + SLACK);
}

size_t story_anywhere(const struct story *story, enum clue_kind kind)
{
	return find_kind(story, kind, story->clues[0]->time, story->clues[story->count - 1]->time);
}

/* A fault may be reported just after its symptom, or by the other end's clock seem so. */
static size_t weightiest_near(const struct story *story, size_t at)
{
	const struct clue *start = story->clues[at];

	for (size_t i = at; i < story->count && story->clues[i]->time <= start->time + SLACK; i++) {
		const struct clue *clue = story->clues[i];

		if (clue_weight(clue) > clue_weight(story->clues[at]) &&
		    (clue_weight(clue) >= WEIGHT_ERROR || clue_other_end(clue, start)))
			at = i;
	}
	return at;
}

static size_t blame_watchdog(const struct story *story, size_t at)
{
	const struct clue *clue = story->clues[at];
	size_t late = find_kind(story, CLUE_ADAPTER_FAULT, clue->time, clue->time + WATCHDOG);

	if (late == NOT_FOUND)
		late = find_kind(story, CLUE_LOCKUP, clue->time, clue->time + WATCHDOG);
	/* A node that stands still times out, and is timed out. */
	if (late == NOT_FOUND && clue_weight(clue) == WEIGHT_TIMEOUT)
		late = find_kind(story, CLUE_STARVED, clue->time - WATCHDOG, clue->time + WATCHDOG);
	return late != NOT_FOUND && clue_is_silence(clue) ? late : at;
}

/* If it befell the end that fell silent, a doubtful fault is as good as sure. */
static size_t blame_silent_end(const struct story *story, size_t at)
{
	const struct clue *clue = story->clues[at];

	for (size_t i = 0; clue_is_silence(clue) && i < story->count &&
			   story->clues[i]->time <= clue->time + WATCHDOG; i++)
		if (clue_is_doubt(story->clues[i]) && clue_other_end(story->clues[i], clue) &&
		    story->clues[i]->kind != CLUE_KERNEL_WARNING)
			return i;
	return at;
}

/* An empty pool leaves this end waiting for a region, and the other for an answer. */
static size_t blame_pool(const struct story *story, size_t at)
{
	const struct clue *clue = story->clues[at];
	size_t pool = find_kind(story, CLUE_POOL_FAILED, story->clues[0]->time, clue->time);

	if (pool != NOT_FOUND &&
	    (clue->kind == CLUE_WAIT_REGION ||
	     (clue->kind == CLUE_NO_RESOURCES && !clue_other_end(clue, story->clues[pool])) ||
	     (clue_weight(clue) == WEIGHT_TIMEOUT && clue_other_end(clue, story->clues[pool]))))
		return pool;
	return at;
}

/* What was asked for, or negotiated, at the time of @clue. The most telling comes first. */
static size_t find_excuse(const struct story *story, const struct clue *clue)
{
	static const enum clue_kind kinds[] = {
		CLUE_STOPPED, CLUE_CLOSED_HERE, CLUE_CLOSED_BY_PEER, CLUE_REJECT_DEPTH,
		CLUE_REJECT_TERMS,
	};
	size_t at = NOT_FOUND, broke;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && at == NOT_FOUND; i++)
		at = story_near(story, kinds[i], clue);
	if (at == NOT_FOUND || story->clues[at]->kind != CLUE_CLOSED_BY_PEER)
		return at;
	/* That is only how the other end sees a connection that broke at this one. */
	broke = story_near(story, CLUE_CLOSED, story->clues[at]);
	if (broke != NOT_FOUND && clue_other_end(story->clues[broke], story->clues[at]))
		return broke;
	return at;
}

/* Stock logs a failed attempt only when it gives up, and fails the messages with it. */
static bool is_negotiation(const struct story *story, const struct clue *clue)
{
	return (clue->kind == CLUE_REJECT_OTHER ||
		(clue->kind == CLUE_ATTEMPT_FAILED && !clue->stock)) &&
	       (story_near(story, CLUE_REJECT_DEPTH, clue) != NOT_FOUND ||
		story_near(story, CLUE_REJECT_TERMS, clue) != NOT_FOUND);
}

/* A hung task, say, tells less than what the two ends said of each other. */
static size_t find_consequence(const struct story *story)
{
	size_t own = NOT_FOUND;

	for (size_t i = 0; i < story->count; i++) {
		const struct clue *clue = story->clues[i];

		if (clue_weight(clue) != WEIGHT_CONSEQUENCE || is_negotiation(story, clue))
			continue;
		if (clue->peer)
			return i;
		own = own == NOT_FOUND ? i : own;
	}
	return own;
}

static bool is_vague(const struct clue *clue)
{
	return plain_causes[clue->kind] & (FITS(ABOVE) | FITS(UNEXPLAINED) | FITS(HUNG_TASK));
}

static bool shows_slow_server(const struct clue *own, const struct clue *first)
{
	return clue_other_end(own, first) && first->kind != CLUE_EVICTED &&
	       (own->kind == CLUE_SLOW_SERVICE || own->kind == CLUE_HUNG_TASK);
}

/* With no error from the driver, one of the later consequences may say more than the first. */
static size_t most_telling(const struct story *story, size_t at)
{
	const struct clue *first = story->clues[at];
	size_t no_path = story_anywhere(story, CLUE_NO_PATH);

	if (no_path != NOT_FOUND &&
	    (is_vague(first) || plain_causes[first->kind] & (FITS(NOT_SENT) | FITS(TRANSFER))))
		return no_path;
	for (size_t i = 0; is_vague(first) && i < story->count; i++) {
		const struct clue *clue = story->clues[i];

		if (clue_weight(clue) != WEIGHT_CONSEQUENCE)
			continue;
		if (!clue->peer && first->peer ? shows_slow_server(clue, first) : !is_vague(clue))
			return i;
	}
	return at;
}

static size_t find_hint(const struct story *story, bool doubt)
{
	for (size_t i = 0; i < story->count; i++)
		if (clue_weight(story->clues[i]) == WEIGHT_HINT &&
		    clue_is_doubt(story->clues[i]) == doubt)
			return i;
	return NOT_FOUND;
}

size_t story_first(const struct story *story)
{
	size_t at = find_weight(story, WEIGHT_TIMEOUT);
	size_t excuse, doubt;

	if (at != NOT_FOUND) {
		at = blame_pool(story, weightiest_near(story, at));
		return blame_silent_end(story, blame_watchdog(story, at));
	}
	at = slow_first(story);
	if (at == NOT_FOUND)
		at = find_hint(story, false);
	if (at != NOT_FOUND)
		return blame_silent_end(story, at);

	at = find_consequence(story);
	doubt = find_hint(story, true);
	if (doubt != NOT_FOUND && (at == NOT_FOUND || !story->clues[at]->peer))
		return doubt;
	if (at != NOT_FOUND) {
		excuse = find_excuse(story, story->clues[at]);
		/* The driver fails the messages first, and records the close afterwards. */
		if (excuse == NOT_FOUND && story->clues[at]->kind > CLUE_DELIVERED)
			excuse = story_near(story, CLUE_CLOSED, story->clues[at]);
		if (excuse != NOT_FOUND)
			return excuse;
		return blame_silent_end(story, most_telling(story, at));
	}
	at = story_anywhere(story, CLUE_REJECT_DEPTH);
	if (at == NOT_FOUND)
		at = story_anywhere(story, CLUE_REJECT_TERMS);
	if (at != NOT_FOUND)
		return at;
	at = find_weight(story, WEIGHT_ORDERLY);
	return at == NOT_FOUND ? at : find_excuse(story, story->clues[at]);
}
