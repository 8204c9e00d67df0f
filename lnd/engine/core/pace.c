// SPDX-License-Identifier: GPL-2.0
#include "events.h"
#include "pace.h"
#include "lnd/params.h"

/*
 * A node that stands still sees its peers' acknowledgements late. So while there is
 * traffic, a work item checks that it gets to run on time.
 */
#define PULSE_PERIOD	(HZ / 10)
#define PULSE_LATE	(HZ / 5)
#define PULSE_LASTS	(3 * HZ)
#define PULSE_SENDS	16

#define SOFTWARE_TIMES	5

/* Trouble that lasts is recorded again, and for all peers together only so often. */
#define RETELL		(30 * HZ)
#define RETELL_CHANGED	(2 * HZ)
#define EVENTS_PER_RETELL	256

static void o2ib_pulse_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(pulse_work, o2ib_pulse_work);

static DEFINE_SPINLOCK(pulse_lock);
static struct {
	bool beating;
	bool missed;
	u32 due;
	u32 until;
	u32 missed_at;			/* when it last ran late */
} pulse;

static void beat_again(u32 now)
{
	WRITE_ONCE(pulse.due, now + PULSE_PERIOD);
	queue_delayed_work(o2ib_reclaim_wq, &pulse_work, PULSE_PERIOD);
}

static void o2ib_pulse_work(struct work_struct *work)
{
	u32 now;

	spin_lock(&pulse_lock);
	now = jiffies;
	if ((s32)(now - pulse.due) >= PULSE_LATE) {
		WRITE_ONCE(pulse.missed_at, now);
		WRITE_ONCE(pulse.missed, true);
	}
	if ((s32)(pulse.until - now) > 0)
		beat_again(now);
	else
		WRITE_ONCE(pulse.beating, false);
	spin_unlock(&pulse_lock);
}

static void keep_pulse(void)
{
	u32 now;

	spin_lock(&pulse_lock);
	now = jiffies;
	pulse.until = now + PULSE_LASTS;
	if (!pulse.beating)
		beat_again(now);
	WRITE_ONCE(pulse.beating, true);
	spin_unlock(&pulse_lock);
}

/* No connection is left. */
void o2ib_pulse_stop(void)
{
	cancel_delayed_work_sync(&pulse_work);
}

/* Without the lock: a race misplaces one stall, and it takes three to matter. */
static bool halted_since(u32 then, u32 *until)
{
	u32 now = jiffies;

	*until = now;
	if (READ_ONCE(pulse.beating) && (s32)(now - READ_ONCE(pulse.due)) >= PULSE_LATE)
		return true;
	*until = READ_ONCE(pulse.missed_at);
	return READ_ONCE(pulse.missed) && now - *until < now - then;
}

/* A software adapter's acknowledgements queue behind the data that it is receiving. */
static u32 slow_ms(const struct o2ib_timing *timing)
{
	return READ_ONCE(o2ib_params.slow_path_ms) * (timing->software ? SOFTWARE_TIMES : 1);
}

void o2ib_timing_init(struct o2ib_timing *timing, struct o2ib_iface *iface,
		      struct o2ib_tally *tally, u64 nid, u32 conn, bool software)
{
	timing->software = software;
	o2ib_pace_init(&timing->pacer, HZ, jiffies, slow_ms(timing));
	timing->iface = iface;
	timing->tally = tally;
	timing->nid = nid;
	timing->conn = conn;
	/* It may not last for a window, if its peer's other connections have stalled. */
	o2ib_timing_judge(timing, true);
}

static void count_stall(struct o2ib_timing *timing, struct o2ib_stall stall)
{
	bool news;

	BUILD_BUG_ON(O2IB_COUNT_ACK_STALLS + O2IB_STALL_HERE != O2IB_COUNT_LOCAL_STALLS);
	if (stall.who == O2IB_STALLERS || !timing->standing)
		return;
	spin_lock(&timing->iface->census_lock);
	news = o2ib_pace_note(&timing->pacer, timing->standing, &stall);
	spin_unlock(&timing->iface->census_lock);
	o2ib_count(timing->iface, timing->tally, O2IB_COUNT_ACK_STALLS + stall.who, news);
	keep_pulse();
}

void o2ib_timing_late(struct o2ib_timing *timing, const struct o2ib_send_times *times, u32 bytes)
{
	struct o2ib_ack ack = {
		.posted = times->posted,
		.acked = times->acked,
		.bytes = bytes,
		.flying = times->flying,
	};

	ack.halted = halted_since(times->posted, &ack.halted_at);
	count_stall(timing, o2ib_pace_acked(&timing->pacer, &ack));
}

/* The peer has spoken, for the first time @since it owed an answer of @bytes. */
void o2ib_timing_silence(struct o2ib_timing *timing, u32 since, u32 bytes)
{
	u32 until;
	enum o2ib_staller who = halted_since(since, &until) ? O2IB_STALL_HERE : O2IB_STALL_ANSWER;

	count_stall(timing, o2ib_pace_gap(&timing->pacer, who, since, jiffies, bytes));
}

/* A completion has waited this long for a thread. */
void o2ib_timing_starved(struct o2ib_timing *timing, u64 delay_ns)
{
	u32 now = jiffies;

	count_stall(timing, o2ib_pace_gap(&timing->pacer, O2IB_STALL_HERE,
					  now - nsecs_to_jiffies(delay_ns), now, 0));
}

/* Repeats have a ration of their own, so that they keep out no news. */
static bool may_tell(struct o2ib_iface *iface, bool news, u32 now)
{
	lockdep_assert_held(&iface->census_lock);
	if (now - iface->ration_began >= RETELL) {
		iface->ration_began = now;
		memset(iface->ration_used, 0, sizeof(iface->ration_used));
	}
	return iface->ration_used[news]++ < EVENTS_PER_RETELL;
}

static void trace_pace(const struct o2ib_timing *timing)
{
	const struct o2ib_pace_view *view = &timing->pacer.view;
	struct o2ib_rec_pace rec = {
		.conn = o2ib_pair_record(timing->iface, timing->nid, timing->conn, sizeof(rec)),
		.ack_ns = view->ack_ns,
		.usual_ns = view->usual_ns,
		.longest_ns = jiffies64_to_nsecs(view->longest),
		.stalls = view->stalls,
		.pace = view->pace,
		.alone = view->alone,
		.software = timing->software,
	};

	trace_o2ib_conn_pace(&rec);
}

void o2ib_timing_judge(struct o2ib_timing *timing, bool urgent)
{
	const struct o2ib_pace_view *view = &timing->pacer.view;
	struct o2ib_iface *iface = timing->iface;
	u32 now = jiffies, quiet = now - timing->told_at;
	bool busy, news, tell;

	if (!timing->standing)
		return;
	/* All connections share the lock. While this one is well, its next send can try again. */
	if (urgent || view->pace || timing->pacer.late)
		spin_lock(&iface->census_lock);
	else if (!spin_trylock(&iface->census_lock))
		return;
	/* An idle client's pings must not keep waking its CPUs. */
	busy = timing->posts >= PULSE_SENDS || timing->pacer.late;
	timing->posts = 0;
	o2ib_pace_judge(&timing->pacer, timing->standing, &iface->census, slow_ms(timing));
	news = view->pace != timing->told_pace || view->alone != timing->told_alone;
	tell = news ? !timing->told_pace || quiet >= RETELL_CHANGED : view->pace && quiet >= RETELL;
	tell = tell && may_tell(iface, news, now);
	spin_unlock(&iface->census_lock);

	if (busy)
		keep_pulse();
	if (!tell)
		return;
	timing->told_at = now;
	timing->told_pace = view->pace;
	timing->told_alone = view->alone;
	trace_pace(timing);
}
