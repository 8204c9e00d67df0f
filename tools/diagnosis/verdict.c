// SPDX-License-Identifier: GPL-2.0
/* Finds the clue that came first, the causes that fit it, and whom they point to. */
#include "silence.h"

#define NOT_FOUND ((size_t)-1)

/* The causes that a first clue leaves open, where nothing else has to be weighed. */
static const __u64 plain_causes[CLUE_KIND_COUNT] = {
	[CLUE_CRASH]		= FITS(CRASH),
	[CLUE_DEVICE_GONE]	= FITS(DEVICE_REMOVED),
	[CLUE_LINK_DOWN]	= FITS(LINK_DOWN),
	[CLUE_POOL_FAILED]	= FITS(POOL_EXHAUSTED),
	[CLUE_WAIT_REGION]	= FITS(POOL_EXHAUSTED),
	[CLUE_NO_RESOURCES]	= FITS(NO_RESOURCES),
	[CLUE_REJECT_RESOURCES]	= FITS(NO_RESOURCES),
	[CLUE_REGISTRATION]	= FITS(REGISTRATION),
	[CLUE_LOCAL_ERROR]	= FITS(LOCAL_ERROR),
	[CLUE_REMOTE_ERROR]	= FITS(REMOTE_ERROR),
	[CLUE_NOT_READY]	= FITS(NOT_READY),
	[CLUE_BAD_MESSAGE]	= FITS(PROTOCOL),
	[CLUE_HELD]		= FITS(LOCAL_STALL),
	[CLUE_PORT_LOSS]	= FITS(PACKET_LOSS),
	[CLUE_SLOW_WIRE]	= FITS(PACKET_LOSS) | FITS(CONGESTION),
	[CLUE_NO_LISTENER]	= FITS(NO_LISTENER),
	[CLUE_REJECT_EARLY]	= FITS(PEER_STARTING),
	[CLUE_REJECT_PORT]	= FITS(REFUSED_PORT),
	[CLUE_REJECT_NID]	= FITS(WRONG_NID),
	[CLUE_REJECT_STALE]	= FITS(RESTARTED),
	[CLUE_RESTARTED]	= FITS(RESTARTED),
	[CLUE_REJECT_DEPTH]	= FITS(DEPTH),
	[CLUE_REJECT_TERMS]	= FITS(TERMS),
	[CLUE_STOPPED]		= FITS(STOPPED),
	[CLUE_CLOSED_HERE]	= FITS(REQUESTED),
	[CLUE_CLOSED_BY_PEER]	= FITS(PEER_CLOSED),
	[CLUE_REJECT_OTHER]	= FITS(PEER_ERROR) | FITS(UNRECORDED),
	[CLUE_ATTEMPT_FAILED]	= FITS(PEER_ERROR) | FITS(UNRECORDED),
	[CLUE_FLUSH]		= FITS(PEER_ERROR) | FITS(UNRECORDED),
	[CLUE_CLOSED]		= FITS(PEER_ERROR) | FITS(UNRECORDED),
	[CLUE_MESSAGES_FAILED]	= FITS(PEER_ERROR) | FITS(UNRECORDED),
	[CLUE_RPC_TIMEOUT]	= FITS(ABOVE) | FITS(UNRECORDED),
	[CLUE_TARGET_LOST]	= FITS(ABOVE) | FITS(UNRECORDED),
	[CLUE_EVICTED]		= FITS(ABOVE) | FITS(UNRECORDED),
};

/* Causes that lie with the node that saw the first clue, and with the other. */
#define OWN_FAULTS	(FITS(CRASH) | FITS(DEVICE_REMOVED) | FITS(LINK_DOWN) |		\
			 FITS(POOL_EXHAUSTED) | FITS(NO_RESOURCES) | FITS(REGISTRATION) |	\
			 FITS(LOCAL_ERROR) | FITS(LOCAL_STALL) | FITS(STOPPED) | FITS(REQUESTED))
#define NOBODYS_FAULTS	(FITS(PACKET_LOSS) | FITS(LARGE_FRAMES) | FITS(CONGESTION) |	\
			 FITS(UNRECORDED))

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

static size_t find_near(const struct story *story, enum clue_kind kind, const struct clue *clue)
{
	return find_kind(story, kind, clue->time - SLACK, clue->time + SLACK);
}

static size_t find_anywhere(const struct story *story, enum clue_kind kind)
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
	size_t at = NOT_FOUND;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && at == NOT_FOUND; i++)
		at = find_near(story, kinds[i], clue);
	return at;
}

/* Stock logs a failed attempt only when it gives up, and fails the messages with it. */
static bool is_negotiation(const struct story *story, const struct clue *clue)
{
	return (clue->kind == CLUE_REJECT_OTHER ||
		(clue->kind == CLUE_ATTEMPT_FAILED && !clue->stock)) &&
	       (find_near(story, CLUE_REJECT_DEPTH, clue) != NOT_FOUND ||
		find_near(story, CLUE_REJECT_TERMS, clue) != NOT_FOUND);
}

static size_t find_consequence(const struct story *story)
{
	for (size_t i = 0; i < story->count; i++)
		if (clue_weight(story->clues[i]) == WEIGHT_CONSEQUENCE &&
		    !is_negotiation(story, story->clues[i]))
			return i;
	return NOT_FOUND;
}

static size_t find_first(const struct story *story)
{
	size_t at = find_weight(story, WEIGHT_TIMEOUT);
	size_t excuse;

	if (at != NOT_FOUND)
		return blame_pool(story, weightiest_near(story, at));
	at = find_anywhere(story, CLUE_PORT_LOSS);
	if (at == NOT_FOUND)
		at = find_weight(story, WEIGHT_HINT);
	if (at != NOT_FOUND)
		return at;

	at = find_consequence(story);
	if (at != NOT_FOUND) {
		excuse = find_excuse(story, story->clues[at]);
		return excuse == NOT_FOUND ? at : excuse;
	}
	at = find_anywhere(story, CLUE_REJECT_DEPTH);
	if (at == NOT_FOUND)
		at = find_anywhere(story, CLUE_REJECT_TERMS);
	if (at != NOT_FOUND)
		return at;
	at = find_weight(story, WEIGHT_ORDERLY);
	return at == NOT_FOUND ? at : find_excuse(story, story->clues[at]);
}

/* Both drivers check the port and the NID first, and give their depth only after that. */
static __u64 judge_fatal(const struct clue *reject)
{
	if (reject->sent && reject->allowed)
		return FITS(INCOMPATIBLE);
	return FITS(WRONG_NID) | (reject->allowed ? FITS(INCOMPATIBLE) : FITS(REFUSED_PORT));
}

static __u64 find_causes(const struct story *story)
{
	const struct clue *first = story->clues[story->first];
	bool failed = find_near(story, CLUE_MESSAGES_FAILED, first) != NOT_FOUND ||
		      (first->stock && find_near(story, CLUE_ATTEMPT_FAILED, first) != NOT_FOUND);

	if (first->kind == CLUE_REJECT_FATAL)
		return judge_fatal(first);
	if (first->kind == CLUE_CLOSED_BY_PEER && failed)
		return FITS(PEER_ERROR) | FITS(STOPPED) | FITS(REQUESTED);
	if (clue_weight(first) == WEIGHT_NEGOTIATION && failed)
		return FITS(INCOMPATIBLE);
	if (clue_weight(first) == WEIGHT_TIMEOUT)
		return judge_unanswered(story);
	return plain_causes[first->kind] ?: judge_unacknowledged(story);
}

/* A stale reject does not say which end is the new one. The one that started last is. */
static __u64 who_restarted(const struct story *story, __u64 other)
{
	size_t at = find_anywhere(story, CLUE_RESTARTED);

	if (at != NOT_FOUND)
		return story->clues[at]->peer;
	if (story->clues[story->first]->kind != CLUE_REJECT_STALE)
		return other;
	for (size_t i = story->first; i--;) {
		const struct clue *clue = story->clues[i];

		if (clue->kind == CLUE_STARTED)
			return clue->local;
		if (clue->kind == CLUE_OPENED)
			return clue->peer;
	}
	return 0;
}

static __u64 find_suspect(const struct story *story, __u64 causes, __u64 local, __u64 peer)
{
	const struct clue *first = story->clues[story->first];
	__u64 self = first->local ?: local;
	__u64 other = first->peer ?: (self == peer ? local : peer);

	if (causes & NOBODYS_FAULTS)
		return 0;
	if (causes == FITS(RESTARTED))
		return who_restarted(story, other);
	if (first->kind == CLUE_REJECT_PORT || first->kind == CLUE_BAD_MESSAGE)
		return other;
	if (first->kind == CLUE_REJECT_RESOURCES || first->sent)
		return first->sent ? self : other;
	return causes & ~OWN_FAULTS ? other : self;
}

/* A handshake, or a small message, gets through in the midst of some faults. */
static bool shows_recovery(const struct clue *clue, __u64 causes)
{
	if (clue->kind == CLUE_TARGET_RESTORED)
		return true;
	if (causes & FITS(LARGE_FRAMES))
		return clue->kind == CLUE_DELIVERED && clue_is_large(clue);
	if (causes & (FITS(PEER_STALLED) | FITS(POOL_EXHAUSTED) | FITS(REGISTRATION)))
		return clue->kind == CLUE_DELIVERED && clue->cookie;
	return clue->kind == CLUE_DELIVERED ||
	       (clue->kind == CLUE_OPENED && !(causes & FITS(PACKET_LOSS)));
}

/* Consequences may trail behind the new connection, so they do not undo a recovery. */
static bool has_recovered(const struct story *story, __u64 causes)
{
	for (size_t i = story->count; --i > story->first;) {
		if (shows_recovery(story->clues[i], causes))
			return true;
		if (clue_weight(story->clues[i]) >= WEIGHT_HINT &&
		    story->clues[i]->kind != CLUE_RESTARTED)
			break;
	}
	return false;
}

struct verdict verdict_judge(const struct clue *const *clues, size_t count, __u64 local,
			     __u64 peer)
{
	struct story story = { .clues = clues, .count = count };
	struct verdict verdict = {};
	__u64 causes;

	story.first = count ? find_first(&story) : NOT_FOUND;
	if (story.first == NOT_FOUND)
		return verdict;

	causes = find_causes(&story);
	for (int id = 0; id < CAUSE_COUNT && verdict.count < VERDICT_CAUSES_MAX; id++)
		if (causes & 1ULL << id)
			verdict.causes[verdict.count++] = &all_causes[id];
	verdict.first = clues[story.first];
	verdict.suspect = find_suspect(&story, causes, local, peer);
	verdict.recovered = has_recovered(&story, causes);
	return verdict;
}

bool verdict_names(const struct verdict *verdict, enum cause_id id)
{
	for (size_t i = 0; i < verdict->count; i++)
		if (verdict->causes[i] == &all_causes[id])
			return true;
	return false;
}

const char *verdict_how_to_decide(const struct verdict *verdict)
{
	if (verdict_names(verdict, CAUSE_LARGE_FRAMES))
		return "Send the peer a small message and a large one, twice, and ask again.";
	if (verdict_names(verdict, CAUSE_UNREACHABLE))
		return "Send the peer something, as with 'lnetctl ping', and ask again.";
	if (verdict_names(verdict, CAUSE_CONGESTION))
		return "Ask again while traffic to the peer is flowing.";
	return "See what the other end has recorded.";
}

void verdict_rule_out(struct verdict *verdict, enum cause_id id)
{
	size_t kept = 0;

	if (verdict->count < 2)
		return;
	for (size_t i = 0; i < verdict->count; i++)
		if (verdict->causes[i] != &all_causes[id])
			verdict->causes[kept++] = verdict->causes[i];
	verdict->count = kept;
}
