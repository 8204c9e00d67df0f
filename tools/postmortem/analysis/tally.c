// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "incidents.h"

/* A server logs one eviction in several lines, and so it is with other events. */
#define ECHO_SECONDS		2
#define CRASH_ECHO_SECONDS	60

#define AS_WORDS(symbol, key, one, many) { key, one, many },

static const struct {
	const char *key, *one, *many;
} words[] = { COSTS(AS_WORDS) };

/* What one end saw. */
struct view {
	__u64 costs[COST_COUNT];
	__u64 reasons;		/* for attempts to fail, which stock logs apart from the failure */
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
	case CLUE_RPC_UNSENT ... CLUE_RPC_REFUSED:
		return COST_REQUESTS;
	case CLUE_BULK_FAILED:
		return COST_BULK;
	case CLUE_EVICTED:
		return COST_EVICTIONS;
	default:
		return COST_COUNT;
	}
}

static void count(struct view *view, const struct entry *entry)
{
	const struct clue *clue = &entry->clue;

	if (cost_of(entry) != COST_COUNT && !entry->echo)
		view->costs[cost_of(entry)] += clue->count;
	if (ends_attempt(clue))
		view->reasons += clue->count;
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

/* If @by_server, that has told of the evictions, which a client learns of when it next connects. */
static void find_echoes(const struct episode *episode, bool by_server)
{
	double crashed = -INFINITY, failed = -INFINITY, evicted = -INFINITY;
	struct entry *entry;

	for_each(entry, &episode->entries) {
		double time = entry->clue.time;

		if (entry->clue.kind == CLUE_CRASH) {
			entry->echo = time - crashed <= CRASH_ECHO_SECONDS;
			crashed = time;
		} else if (entry->clue.kind == CLUE_BULK_FAILED) {
			entry->echo = time - failed <= ECHO_SECONDS;
			failed = time;
		} else if (entry->clue.kind == CLUE_EVICTED) {
			entry->echo = time - evicted <= ECHO_SECONDS ||
				      (by_server && entry->role != ROLE_OF_SERVER);
			evicted = entry->echo ? evicted : time;
		}
	}
}

static void add_episode(struct tally *tally, const struct episode *episode)
{
	struct view views[2] = {};
	const struct entry *entry;

	for_each(entry, &episode->entries) {
		count(&views[entry->stream->node != episode->ends[0].node], entry);
		tally->uncounted += entry->uncounted ? entry->skipped : 0;
		tally->incomplete |= entry->skipped || lost_events(entry->stream->input);
	}
	for (int end = 0; end < 2; end++)
		views[end].costs[COST_ATTEMPTS] = larger(views[end].costs[COST_ATTEMPTS],
							 views[end].reasons);
	for (int cost = 0; cost < COST_COUNT; cost++) {
		__u64 here = views[0].costs[cost], there = views[1].costs[cost];
		bool shared = cost == COST_CLOSES || cost == COST_REJECTS || cost == COST_ATTEMPTS;

		tally->costs[cost] += shared ? larger(here, there) : here + there;
	}
}

void tally_find(struct incident *incident)
{
	const struct episode *episode;
	const struct entry *entry;
	bool by_server = false, may_echo = false;

	for_each(episode, &incident->episodes) {
		for_each(entry, &episode->entries) {
			enum clue_kind kind = entry->clue.kind;

			by_server |= kind == CLUE_EVICTED && entry->role == ROLE_OF_SERVER;
			may_echo |= kind == CLUE_EVICTED || kind == CLUE_CRASH ||
				    kind == CLUE_BULK_FAILED;
		}
	}
	for_each(episode, &incident->episodes) {
		if (may_echo)
			find_echoes(episode, by_server);
		add_episode(&incident->tally, episode);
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
