/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a connection that works is slow, and where. docs/why.md has the rules in words.
 * Times are in ticks, which wrap, unless their names end in _ns.
 */
#ifndef O2IB_PROTO_PACE_H
#define O2IB_PROTO_PACE_H

#include "base.h"

/* So many stalls within a minute are no accident. */
#define O2IB_STALLS_RECUR	3

/* Who stood still: the path's acknowledgements, the peer's answers, or this node. */
enum o2ib_staller { O2IB_STALL_ACK, O2IB_STALL_ANSWER, O2IB_STALL_HERE, O2IB_STALLERS };

/* With no stall, @who is O2IB_STALLERS. */
struct o2ib_stall {
	enum o2ib_staller who;
	u32 end;
	u32 length;
	u32 bytes;
};

/* Of one kind. They are a peer's, since loss can break one connection after another. */
struct o2ib_stalls {
	u32 at[O2IB_STALLS_RECUR];	/* when the latest ended, newest first */
	u32 count;			/* since there was none for a minute */
	u32 longest;
	u32 bytes;			/* of the largest transfer among them */
};

/* What the last window showed. */
struct o2ib_pace_view {
	u64 ack_ns;			/* its quickest acknowledgement; 0 if bulk hid the path */
	u64 usual_ns;			/* the same while all was well; 0 if it never was */
	u32 seen;			/* when there was last a sign of @pace */
	u32 stalls;
	u32 longest;
	u8 pace;			/* enum o2ib_pace */
	bool alone;			/* other peers are well meanwhile */
};

struct o2ib_pacer {
	u32 hz;
	u32 limit;			/* an acknowledgement that takes longer is late */
	u32 quick;			/* and one that does not is no stall either */
	u32 last_ack;
	u32 last_prompt;		/* the end of the last window that had such a one */

	/* The present window, of a second or more */
	u32 began;
	u32 prompt;
	u32 late;
	u32 lagging;			/* late even after the one before it */
	bool bunched;			/* some came soon after the one before */
	u64 fastest_ns;

	u8 streak;			/* windows in a row that speak against @slow */
	bool slow;
	bool was_late;			/* the last window */
	u32 since;			/* when @view.pace began */
	u32 brisk[O2IB_STALLERS][2];	/* the most bytes that took no time: this window, the last */
	struct o2ib_pace_view view;
};

/* A peer has one in a round, however many connections it has: the highest of their windows. */
enum o2ib_vote {
	O2IB_VOTE_NONE,
	O2IB_VOTE_CLEAR,
	O2IB_VOTE_BUSY,			/* clear, with enough sends to have met a loss */
	O2IB_VOTE_TROUBLED,
	O2IB_VOTES
};

/* What a peer's connections have in common. */
struct o2ib_standing {
	struct o2ib_stalls stalls[O2IB_STALLERS];
	u32 round;			/* of @vote; @last_vote is of the one before */
	u32 broke_at;
	u8 vote, last_vote;
	bool broke;			/* a connection did, lately */
};

struct o2ib_round {
	u32 votes[O2IB_VOTES];
	u32 brisk[O2IB_STALL_HERE];	/* the most bytes that took no time, of the clear */
};

/* How an interface's peers fare, in this round of two seconds and the last. */
struct o2ib_census {
	u32 round;
	u32 began;
	struct o2ib_round now, last;
};

static inline u32 o2ib_stall_ticks(u32 hz)
{
	return hz * 2 / 5;
}

static inline void o2ib_pace_brisk(struct o2ib_pacer *pacer, enum o2ib_staller who, u32 bytes)
{
	if (bytes > pacer->brisk[who][0])
		pacer->brisk[who][0] = bytes;
}

/* Loss can end a connection before a stall does, and the next one begins briskly. */
static inline void o2ib_pace_broke(struct o2ib_standing *peer, u32 now)
{
	peer->broke = true;
	peer->broke_at = now;
}

/* The common case. If it returns false, call o2ib_pace_acked(). */
static inline bool o2ib_pace_prompt(struct o2ib_pacer *pacer, u32 posted, u32 acked, u32 bytes)
{
	if (acked - posted > pacer->quick)
		return false;
	pacer->prompt++;
	pacer->last_ack = acked;
	o2ib_pace_brisk(pacer, O2IB_STALL_ACK, bytes);
	return true;
}

static inline bool o2ib_pace_due(const struct o2ib_pacer *pacer)
{
	return pacer->last_ack - pacer->began >= pacer->hz;
}

struct o2ib_ack {
	u32 posted;
	u32 acked;
	u32 bytes;
	u32 flying;			/* at its post, with its own */
	bool halted;			/* this node stood still meanwhile */
	u32 halted_at;			/* and last did so then */
};

void o2ib_pace_init(struct o2ib_pacer *pacer, u32 hz, u32 now, u32 slow_ms);
void o2ib_pace_sample(struct o2ib_pacer *pacer, u64 ack_ns);

struct o2ib_stall o2ib_pace_acked(struct o2ib_pacer *pacer, const struct o2ib_ack *ack);
struct o2ib_stall o2ib_pace_gap(struct o2ib_pacer *pacer, enum o2ib_staller who, u32 from, u32 to,
				u32 bytes);

/* Returns whether @stall is new. */
bool o2ib_pace_note(const struct o2ib_pacer *pacer, struct o2ib_standing *peer,
		    const struct o2ib_stall *stall);
/* Ends the window. With a @slow_ms of 0 nothing is ever found wrong. */
void o2ib_pace_judge(struct o2ib_pacer *pacer, struct o2ib_standing *peer,
		     struct o2ib_census *census, u32 slow_ms);

#endif
