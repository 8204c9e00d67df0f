/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many receives a shared queue keeps posted. One that has been filled is
 * replaced at once, so what the user holds of one peer's takes none from
 * another. A sender that finds none is told to retry, without limit.
 */
#ifndef O2IB_SHARE_H
#define O2IB_SHARE_H

#include "base.h"

#define O2IB_SHARE_BASE	64U

struct o2ib_share {
	u32 capacity;		/* of the queue */
	u32 promise;		/* by the credits of its connections */
	u32 wanted;		/* to be posted; it follows the bursts */
	u32 owned;		/* posted, or filled and not yet given back */
	u32 missing;		/* of those posted, so many may have gone with a QP unreported */
};

static inline u32 o2ib_share_target(const struct o2ib_share *share)
{
	return min(share->wanted + share->missing, share->capacity);
}

static inline u32 o2ib_share_most(const struct o2ib_share *share)
{
	return share->promise ? share->promise + share->missing : 0;
}

static inline struct o2ib_share o2ib_share_for(u32 capacity)
{
	return (struct o2ib_share) { .capacity = capacity, .wanted = min(O2IB_SHARE_BASE, capacity) };
}

/* Whether it is time to post more, which is then done for as long as it lacks any. */
static inline bool o2ib_share_is_low(const struct o2ib_share *share, u32 posted)
{
	return posted + share->wanted / 4 < o2ib_share_target(share) &&
	       share->owned < o2ib_share_most(share);
}

static inline bool o2ib_share_lacks(const struct o2ib_share *share, u32 posted)
{
	return posted < o2ib_share_target(share) && share->owned < o2ib_share_most(share);
}

/* Whether a receive that is given back is posted again. Otherwise the queue shrinks by it. */
static inline bool o2ib_share_keeps(const struct o2ib_share *share, u32 posted)
{
	return posted < o2ib_share_target(share) && share->owned <= o2ib_share_most(share);
}

/* With fewer posted than this, it has run short. 0 if it holds all that was promised. */
static inline u32 o2ib_share_limit(const struct o2ib_share *share)
{
	return share->wanted < share->promise ? DIV_ROUND_UP(share->wanted, 4) : 0;
}

/* Whether it should take no more connections, each of which could lose it another. */
static inline bool o2ib_share_is_worn(const struct o2ib_share *share)
{
	return share->missing > share->capacity / 4;
}

static inline void o2ib_share_ran_short(struct o2ib_share *share)
{
	share->wanted = min(2 * share->wanted, share->capacity);
}

/* After a period with no shortage. */
static inline void o2ib_share_relax(struct o2ib_share *share)
{
	u32 base = min(O2IB_SHARE_BASE, share->capacity);

	share->wanted = max_t(u32, share->wanted / 2, base);
}

#endif
