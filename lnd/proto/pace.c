// SPDX-License-Identifier: GPL-2.0
#include "pace.h"

/* Seconds */
#define STALLS_WITHIN	60
#define STALLS_OVER	15
#define ROUND		2

#define WINDOWS_TO_SLOW	3
#define WINDOWS_TO_WELL	2
#define TIMES_USUAL	2
#define BUSY_SENDS	8

/* With fewer, a peer on the same bad link may have had none by luck. */
#define STALLS_TO_COMPARE	6

/* A transfer of so many packets meets a loss that only a timeout mends. So do some of a crowd. */
#define BULK		65536
#define CROWD		32

#define NS_PER_MS	1000000U

static u32 ticks_of_ms(const struct o2ib_pacer *pacer, u32 ms)
{
	return DIV_ROUND_UP(ms * pacer->hz, 1000);
}

static u64 ns_of_ticks(const struct o2ib_pacer *pacer, u32 ticks)
{
	return (u64)ticks * (1000 * NS_PER_MS / pacer->hz);
}

/* What load can explain: 1 MB/s is a peer's share of a port that 10,000 keep full. */
static u32 allowance(const struct o2ib_pacer *pacer, u32 bytes)
{
	return bytes / (1000000 / pacer->hz);
}

static void set_limit(struct o2ib_pacer *pacer, u32 slow_ms)
{
	u32 usual_ms = (u32)min_t(u64, pacer->view.usual_ns, ~0U) / NS_PER_MS;

	pacer->limit = slow_ms ? ticks_of_ms(pacer, max_t(u32, slow_ms, TIMES_USUAL * usual_ms)) : ~0U;
	pacer->quick = slow_ms ? min(pacer->limit, o2ib_stall_ticks(pacer->hz) - 1) : ~0U;
}

void o2ib_pace_init(struct o2ib_pacer *pacer, u32 hz, u32 now, u32 slow_ms)
{
	*pacer = (struct o2ib_pacer) {
		.hz = hz, .began = now, .last_ack = now, .last_prompt = now, .view.seen = now,
	};
	set_limit(pacer, slow_ms);
}

void o2ib_pace_sample(struct o2ib_pacer *pacer, u64 ack_ns)
{
	if (!pacer->fastest_ns || ack_ns < pacer->fastest_ns)
		pacer->fastest_ns = ack_ns;
}

static bool is_within(const struct o2ib_pacer *pacer, u32 then, u32 now, u32 seconds)
{
	u32 age = now - then;

	/* Another connection may have noted it a moment after @now. */
	return min(age, -age) <= seconds * pacer->hz;
}

static bool stalled_within(const struct o2ib_pacer *pacer, const struct o2ib_stalls *stalls,
			   u32 nth, u32 now, u32 seconds)
{
	return stalls->count > nth && is_within(pacer, stalls->at[nth], now, seconds);
}

/* Nothing moved between @from and @to, and then @bytes had. */
struct o2ib_stall o2ib_pace_gap(struct o2ib_pacer *pacer, enum o2ib_staller who, u32 from, u32 to,
				u32 bytes)
{
	u32 least = o2ib_stall_ticks(pacer->hz);
	u32 gap = max_t(s32, to - from, 0);

	if (gap <= least / 4)
		o2ib_pace_brisk(pacer, who, bytes);
	/* Under load each transfer is slow. With loss some are quick, and some stand still. */
	if (bytes > max_t(u32, pacer->brisk[who][0], pacer->brisk[who][1]))
		least += allowance(pacer, bytes);
	return (struct o2ib_stall) { gap < least ? O2IB_STALLERS : who, to, gap, bytes };
}

bool o2ib_pace_note(const struct o2ib_pacer *pacer, struct o2ib_standing *peer,
		    const struct o2ib_stall *stall)
{
	struct o2ib_stalls *stalls = &peer->stalls[stall->who];

	if (!stalled_within(pacer, stalls, 0, stall->end, STALLS_WITHIN))
		*stalls = (struct o2ib_stalls) {};
	else if ((s32)(stall->end - stalls->at[0]) < (s32)stall->length / 2)
		return false;		/* that one again, seen by another message */
	memmove(stalls->at + 1, stalls->at, sizeof(stalls->at) - sizeof(*stalls->at));
	stalls->at[0] = stall->end;
	stalls->count++;
	stalls->longest = max_t(u32, stalls->longest, stall->length);
	stalls->bytes = max_t(u32, stalls->bytes, stall->bytes);
	return true;
}

struct o2ib_stall o2ib_pace_acked(struct o2ib_pacer *pacer, const struct o2ib_ack *ack)
{
	u32 took = ack->acked - ack->posted;
	u32 own = min(took, ack->acked - pacer->last_ack);
	/* A halt makes all the sends that are out late, but is only one of the gaps between them. */
	bool here = ack->halted && (s32)(ack->acked - ack->halted_at) < (s32)own;

	pacer->last_ack = ack->acked;
	if (took <= pacer->limit) {
		pacer->prompt++;
	} else if (!ack->halted && took > pacer->limit + allowance(pacer, ack->flying)) {
		pacer->late++;
		o2ib_pace_sample(pacer, ns_of_ticks(pacer, took));
	} else if (!ack->halted && own > pacer->limit + allowance(pacer, ack->bytes)) {
		pacer->lagging++;
		o2ib_pace_sample(pacer, ns_of_ticks(pacer, own));
	}
	pacer->bunched |= own <= pacer->limit;
	return o2ib_pace_gap(pacer, here ? O2IB_STALL_HERE : O2IB_STALL_ACK, ack->acked - own,
			     ack->acked, ack->bytes);
}

/* Heavy loss can stall every send of a few windows, but does not for long. */
static bool tells_of_path(const struct o2ib_pacer *pacer)
{
	return pacer->prompt ||
	       (pacer->late &&
		(pacer->fastest_ns < ns_of_ticks(pacer, o2ib_stall_ticks(pacer->hz)) ||
		 pacer->last_ack - pacer->last_prompt > STALLS_OVER * pacer->hz));
}

/* The few sends that were timed exactly may all have been behind bulk data. */
static void learn_usual(struct o2ib_pacer *pacer)
{
	struct o2ib_pace_view *view = &pacer->view;

	view->ack_ns = view->usual_ns;
	if (!pacer->fastest_ns || pacer->fastest_ns > ns_of_ticks(pacer, pacer->limit))
		return;
	view->ack_ns = pacer->fastest_ns;
	view->usual_ns = view->usual_ns ? (7 * view->usual_ns + view->ack_ns) >> 3 : view->ack_ns;
}

/* Load and noise delay some messages. Only a slow path delays the quickest. */
static void weigh_window(struct o2ib_pacer *pacer)
{
	struct o2ib_pace_view *view = &pacer->view;
	bool slow = !pacer->prompt;

	/* Time in which nothing was sent does not count towards that. */
	if (pacer->last_ack - pacer->began > STALLS_OVER * pacer->hz && !pacer->was_late)
		pacer->last_prompt = pacer->last_ack;
	pacer->was_late = slow && pacer->late;
	if (!pacer->slow)
		view->ack_ns = 0;
	if (!tells_of_path(pacer))
		return;
	if (!slow)
		pacer->last_prompt = pacer->last_ack;
	pacer->streak = slow == pacer->slow ? 0 : pacer->streak + 1;
	if (pacer->streak == (slow ? WINDOWS_TO_SLOW : WINDOWS_TO_WELL)) {
		pacer->slow = slow;
		pacer->streak = 0;
	}
	if (slow)
		view->ack_ns = pacer->fastest_ns;
	else if (!pacer->slow)
		learn_usual(pacer);
}

static const u8 pace_of_staller[O2IB_STALLERS] = {
	[O2IB_STALL_ACK] = O2IB_PACE_STALLING,
	[O2IB_STALL_ANSWER] = O2IB_PACE_LATE_ANSWERS,
	[O2IB_STALL_HERE] = O2IB_PACE_STARVED,
};

static bool recurs(const struct o2ib_pacer *pacer, const struct o2ib_stalls *stalls, u32 now)
{
	return stalled_within(pacer, stalls, O2IB_STALLS_RECUR - 1, stalls->at[0], STALLS_WITHIN) &&
	       stalled_within(pacer, stalls, 0, now, STALLS_OVER);
}

/* Each pace can look like those with lower codes, so the highest is the one. */
static void choose_pace(struct o2ib_pacer *pacer, const struct o2ib_stalls *all, u32 now)
{
	struct o2ib_pace_view *view = &pacer->view;
	int who;

	view->pace = pacer->slow ? O2IB_PACE_SLOW : O2IB_PACE_STEADY;
	view->stalls = 0;
	view->longest = 0;
	if (!pacer->slow || (pacer->late && !pacer->prompt))
		view->seen = now;
	for (who = 0; who < O2IB_STALLERS; who++) {
		const struct o2ib_stalls *stalls = &all[who];

		if (pace_of_staller[who] < view->pace || !recurs(pacer, stalls, now))
			continue;
		view->pace = pace_of_staller[who];
		view->seen = stalls->at[0];
		view->stalls = stalls->count;
		view->longest = stalls->longest;
	}
}

static void turn_round(struct o2ib_census *census, u32 length, u32 now)
{
	u32 age = now - census->began;

	/* Another CPU's window may have ended a moment after this one. */
	if (age < length || -age < length)
		return;
	census->last = age < 2 * length ? census->now : (struct o2ib_round) {};
	census->now = (struct o2ib_round) {};
	census->round += age < 2 * length ? 1 : 2;
	census->began = now;
}

static enum o2ib_vote vote_of(const struct o2ib_pacer *pacer, const struct o2ib_standing *peer,
			      u32 now)
{
	int who;

	if (peer->broke || pacer->slow || (pacer->late && !pacer->prompt))
		return O2IB_VOTE_TROUBLED;
	for (who = 0; who < O2IB_STALLERS; who++)
		if (stalled_within(pacer, &peer->stalls[who], 0, now, STALLS_OVER))
			return O2IB_VOTE_TROUBLED;
	if (pacer->prompt >= BUSY_SENDS)
		return O2IB_VOTE_BUSY;
	return pacer->prompt ? O2IB_VOTE_CLEAR : O2IB_VOTE_NONE;
}

static void tell_census(const struct o2ib_pacer *pacer, struct o2ib_standing *peer,
			struct o2ib_census *census, u32 now)
{
	enum o2ib_vote vote = vote_of(pacer, peer, now);
	int who;

	turn_round(census, ROUND * pacer->hz, now);
	if (peer->round != census->round) {
		peer->last_vote = peer->round + 1 == census->round ? peer->vote : O2IB_VOTE_NONE;
		peer->vote = O2IB_VOTE_NONE;
		peer->round = census->round;
	}
	if (vote > peer->vote) {
		if (peer->vote)
			census->now.votes[peer->vote]--;
		census->now.votes[vote]++;
		peer->vote = vote;
	}
	for (who = 0; peer->vote != O2IB_VOTE_TROUBLED && who < O2IB_STALL_HERE; who++)
		census->now.brisk[who] = max_t(u32, census->now.brisk[who], pacer->brisk[who][0]);
}

/*
 * Whether the others would have stalled too, had this node's own link lost the packets. In a
 * flow of small messages the next one reveals a loss, and it is mended at once.
 */
static bool would_have_stalled(const struct o2ib_round *round, const struct o2ib_stalls *stalls,
			       enum o2ib_staller who)
{
	if (round->votes[O2IB_VOTE_BUSY] >= CROWD)
		return true;
	if (stalls[who].bytes >= BULK)
		return round->brisk[who] >= max_t(u32, stalls[who].bytes / 2, BULK);
	return round->brisk[O2IB_STALL_ACK] >= BULK && round->brisk[O2IB_STALL_ANSWER] >= BULK;
}

/* It stays so when the others fall idle, and ends when they too are in trouble. */
static bool is_alone(const struct o2ib_pacer *pacer, const struct o2ib_standing *peer,
		     const struct o2ib_round *round, u32 now)
{
	const struct o2ib_pace_view *view = &pacer->view;
	struct o2ib_round others = *round;
	u32 well, troubled;

	if (view->pace == O2IB_PACE_STEADY || view->pace == O2IB_PACE_STARVED)
		return false;
	if (peer->last_vote)
		others.votes[peer->last_vote]--;
	well = others.votes[O2IB_VOTE_BUSY] + (view->stalls ? 0 : others.votes[O2IB_VOTE_CLEAR]);
	troubled = others.votes[O2IB_VOTE_TROUBLED];
	if (view->alone)
		return !troubled || troubled < 4 * well;
	if (view->stalls ? view->stalls < STALLS_TO_COMPARE : now - pacer->since < ROUND * pacer->hz)
		return false;
	if (view->stalls &&
	    !would_have_stalled(&others, peer->stalls,
				view->pace == O2IB_PACE_STALLING ? O2IB_STALL_ACK : O2IB_STALL_ANSWER))
		return false;
	return well > troubled;
}

void o2ib_pace_judge(struct o2ib_pacer *pacer, struct o2ib_standing *peer,
		     struct o2ib_census *census, u32 slow_ms)
{
	struct o2ib_stalls *stalls = peer->stalls;
	u32 now = pacer->last_ack;
	u8 before = pacer->view.pace;
	int who;

	/* A queue explains why a send is late, but not why each one is, after the last. */
	if (!pacer->bunched)
		pacer->late += pacer->lagging;
	weigh_window(pacer);
	if (!slow_ms)
		pacer->slow = false;
	/* Or they would seem new once the ticks have wrapped. */
	for (who = 0; who < O2IB_STALLERS; who++)
		if (!slow_ms || !stalled_within(pacer, &stalls[who], 0, now, STALLS_WITHIN))
			stalls[who].count = 0;
	if (!is_within(pacer, peer->broke_at, now, STALLS_OVER))
		peer->broke = false;
	choose_pace(pacer, stalls, now);
	if (pacer->view.pace != before)
		pacer->since = now;
	tell_census(pacer, peer, census, now);
	pacer->view.alone = is_alone(pacer, peer, &census->last, now);

	set_limit(pacer, slow_ms);
	pacer->began = now;
	pacer->prompt = 0;
	pacer->late = 0;
	pacer->lagging = 0;
	pacer->bunched = false;
	pacer->fastest_ns = 0;
	for (who = 0; who < O2IB_STALLERS; who++) {
		pacer->brisk[who][1] = pacer->brisk[who][0];
		pacer->brisk[who][0] = 0;
	}
}
