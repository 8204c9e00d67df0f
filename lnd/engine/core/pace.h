/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives lnd/proto/pace.c a connection's times, and tells what it finds. Nothing but events
 * and netlink rows depends on it. A message costs it ticks, and one in 16 the clock.
 */
#ifndef O2IB_PACE_H
#define O2IB_PACE_H

#include "iface.h"
#include "lnd/proto/pace.h"

#define O2IB_TIMED_EVERY	16

/* A part of a connection, under its lock. Netlink reads @pacer.view without. */
struct o2ib_timing {
	struct o2ib_pacer pacer;
	u32 flying;			/* bytes posted and not yet acknowledged */
	u32 posts;			/* in this window */

	struct o2ib_standing *standing;	/* its peer's, under iface->census_lock; NULL at the end */
	struct o2ib_iface *iface;
	struct o2ib_tally *tally;
	u64 nid;
	u32 conn;
	bool software;			/* the peer's CPUs send its acknowledgements */

	/* The last event */
	u8 told_pace;
	bool told_alone;
	u32 told_at;
};

/* Of one send, from its post to its completion. */
struct o2ib_send_times {
	u64 timed_ns;			/* 0, or the time of the post and then how long it took */
	u32 posted;
	u32 acked;
	u32 flying;
};

void o2ib_timing_init(struct o2ib_timing *timing, struct o2ib_iface *iface,
		      struct o2ib_tally *tally, u64 nid, u32 conn, bool software);
void o2ib_timing_late(struct o2ib_timing *timing, const struct o2ib_send_times *times, u32 bytes);
void o2ib_timing_judge(struct o2ib_timing *timing, bool urgent);
void o2ib_timing_silence(struct o2ib_timing *timing, u32 since, u32 bytes);
void o2ib_timing_starved(struct o2ib_timing *timing, u64 delay_ns);
void o2ib_pulse_stop(void);

/* Returns whether this send is to be timed by the clock. */
static __always_inline bool o2ib_timing_post(struct o2ib_timing *timing,
					     struct o2ib_send_times *times, u32 bytes)
{
	timing->flying += bytes;
	times->flying = timing->flying;
	times->posted = jiffies;
	return !(timing->posts++ % O2IB_TIMED_EVERY);
}

/* In softirq, so that a wait for a thread is not put down to the path. */
static __always_inline void o2ib_timing_stamp(struct o2ib_send_times *times)
{
	times->acked = jiffies;
	if (unlikely(times->timed_ns))
		times->timed_ns = ktime_get_ns() - times->timed_ns;
}

static __always_inline void o2ib_timing_done(struct o2ib_timing *timing,
					     const struct o2ib_send_times *times, u32 bytes)
{
	timing->flying -= bytes;
	if (unlikely(times->timed_ns))
		o2ib_pace_sample(&timing->pacer, times->timed_ns);
	if (unlikely(!o2ib_pace_prompt(&timing->pacer, times->posted, times->acked, bytes)))
		o2ib_timing_late(timing, times, bytes);
	if (unlikely(o2ib_pace_due(&timing->pacer)))
		o2ib_timing_judge(timing, false);
}

#endif
