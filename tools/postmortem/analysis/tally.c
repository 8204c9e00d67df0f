// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "incidents.h"

/* A server logs one eviction in several lines. */
#define EVICTION_SECONDS 2

#define AS_WORDS(symbol, key, one, many) { key, one, many },

static const struct {
	const char *key, *one, *many;
} words[] = { COSTS(AS_WORDS) };

/* What one end saw. */
struct view {
	__u64 costs[COST_COUNT];
	__u64 reasons;		/* for attempts to fail, which stock logs apart from the failure */
	double evicted;
};

static bool ends_attempt(const struct clue *clue)
{
	if (clue_is_reject(clue))
		return clue_weight(clue) > WEIGHT_NEGOTIATION && clue->kind != CLUE_REJECT_STALE;
	return clue->kind == CLUE_NO_ADDRESS || clue->kind == CLUE_NO_ROUTE ||
	       clue->kind == CLUE_NO_HANDSHAKE;
}

static enum cost cost_of(const struct entry *entry)
{
	if (entry->closes)
		return COST_CLOSES;
	switch (entry->clue.kind) {
	case CLUE_REGISTRATION:
		return COST_REGISTRATIONS;
	case CLUE_WAIT_CONNECTION ... CLUE_WAIT_UNKNOWN:
		return COST_TIMEOUTS;
	case CLUE_CLOSED:
	case CLUE_CLOSED_BY_PEER:
		return COST_CLOSES;
	case CLUE_FLUSH:
		return COST_FLUSHES;
	case CLUE_NO_LISTENER ... CLUE_REJECT_OTHER:
		return COST_REJECTS;
	case CLUE_ATTEMPT_FAILED:
		return COST_ATTEMPTS;
	case CLUE_MESSAGES_FAILED:
		return COST_MESSAGES;
	case CLUE_RPC_TIMEOUT:
		return COST_REQUESTS;
	default:
		return COST_COUNT;
	}
}

static void count(struct view *view, const struct entry *entry)
{
	const struct clue *clue = &entry->clue;

	if (cost_of(entry) != COST_COUNT)
		view->costs[cost_of(entry)] += clue->count;
	if (ends_attempt(clue))
		view->reasons += clue->count;
	if (clue->kind == CLUE_EVICTED) {
		if (clue->time - view->evicted > EVICTION_SECONDS)
			view->costs[COST_EVICTIONS] += clue->count;
		view->evicted = clue->time;
	}
}

static __u64 larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static bool lost_events(const struct input *input)
{
	return input->overwritten[O2IB_RING_ERRORS] || input->overwritten[O2IB_RING_CHANGES] ||
	       input->overwritten[O2IB_RING_REPEATS];
}

void tally_add(struct tally *tally, const struct episode *episode)
{
	struct view views[2] = { { .evicted = -INFINITY }, { .evicted = -INFINITY } };
	const struct entry *entry;

	for_each(entry, &episode->entries) {
		count(&views[entry->stream->node != episode->ends[0].node], entry);
		tally->uncounted += entry->uncounted;
		tally->incomplete |= entry->skipped || lost_events(entry->stream->input);
	}
	for (int end = 0; end < 2; end++)
		views[end].costs[COST_ATTEMPTS] = larger(views[end].costs[COST_ATTEMPTS],
							 views[end].reasons);
	for (int cost = 0; cost < COST_COUNT; cost++) {
		__u64 here = views[0].costs[cost], there = views[1].costs[cost];
		bool shared = cost == COST_CLOSES || cost == COST_REJECTS ||
			      cost == COST_ATTEMPTS || cost == COST_EVICTIONS;

		tally->costs[cost] += shared ? larger(here, there) : here + there;
	}
}

const char *cost_key(enum cost cost)
{
	return words[cost].key;
}

struct text cost_text(enum cost cost, __u64 count)
{
	return format_text("%llu %s", count, count == 1 ? words[cost].one : words[cost].many);
}
