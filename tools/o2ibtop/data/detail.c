// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "report.h"

/* A message that has not ended decides once it is this old, and far beyond the mean. */
#define STUCK_SECONDS	1.0
#define STUCK_MEANS	4

static const struct {
	const char *where;
	const char *advice;
} wording[PLACES] = {
	[PLACE_HERE] = {
		"on this node",
		"See --view pools for region waits, and --view cqs for a busy CPU.",
	},
	[PLACE_FABRIC] = {
		"in the fabric",
		"If that is too long, check the path for loss, pauses or a saturated link.",
	},
	[PLACE_PEER] = {
		"at the peer",
		"That is for its answers, bulk data or credits. Run this at its end too.",
	},
	[PLACE_CONNECTING] = {
		"for a connection",
		"See --view errors for how the attempts end.",
	},
};

const char *detail_time_name(int time)
{
	return time == TOP_WHOLE ? "total" : o2ib_stage_name(time);
}

double detail_share(const struct detail *detail, int time)
{
	double whole = 0;

	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		whole += (double)detail->times[stage].sum_ns;
	if (!whole)
		return NAN;
	return time == TOP_WHOLE ? 1 : (double)detail->times[time].sum_ns / whole;
}

void detail_start(struct detail *detail, __u64 nid, const struct top_stages *stages)
{
	*detail = (struct detail) {
		.nid = nid, .start_ns = clock_ns(CLOCK_MONOTONIC), .start = *stages,
	};
}

static void measure(struct detail *detail, const struct top_stages *stages)
{
	const struct top_stages now = *stages, *start = &detail->start;
	__u64 sums[TOP_TIMES];

	detail->window = seconds(clock_ns(CLOCK_MONOTONIC) - detail->start_ns);
	detail->failed = since(now.failed, start->failed);
	for (int i = 0; i < TOP_TIMES; i++) {
		sums[i] = since(now.sum_ns[i], start->sum_ns[i]);
		detail->times[i] = histogram_between(now.buckets[i], start->buckets[i], sums[i]);
	}
	detail->split = split_time(sums);
}

static void find_oldest(struct detail *detail, const struct driver_table *conns)
{
	detail->oldest_age = NAN;
	for (size_t i = 0; i < conns->count; i++) {
		const struct driver_row *row = &conns->rows[i];
		double age = live_seconds(row, O2IB_CONN_OLDEST_AGE);

		if (row->values[O2IB_CONN_PEER] != detail->nid || isnan(age) ||
		    age <= detail->oldest_age)
			continue;
		detail->oldest_age = age;
		detail->oldest_stage = row->values[O2IB_CONN_OLDEST_STAGE];
	}
}

/* A peer that has stopped altogether ends no message, and so is in no histogram. */
static bool is_stuck(const struct detail *detail)
{
	return detail->oldest_age >= fmax(STUCK_SECONDS,
					  STUCK_MEANS * detail->times[TOP_WHOLE].mean);
}

static struct text explain_silence(const struct report *report, const struct peer_state *state)
{
	if (!state->known)
		return format_text("No verdict: the driver knows no such peer. See --view peers.");
	if (*report->without_bpf.s)
		return format_text("No verdict: no message is stuck, and timing stages needs BPF.");
	return format_text("No verdict: no message to this peer has ended in %s.",
			   format_duration(report->detail.window).s);
}

static struct text judge_pace(struct detail *detail, const struct pace *pace)
{
	static const char *const advice[PLACES + 1] = {
		[PLACE_HERE] = "This node's CPUs are taken. See 'o2ibctl why'.",
		[PLACE_FABRIC] = "The path is slow, or loses packets. See 'o2ibctl why'.",
		[PLACE_MIXED] = "Packets are lost, or the peer stands still. Run 'o2ibctl why' there.",
	};

	split_heed(&detail->split, pace);
	detail->place = detail->split.most;
	detail->advice = advice[detail->place];
	if (detail->place == PLACE_MIXED)
		return format_text("Fabric or peer: %s.", pace_figures(pace).s);
	return format_text("The wait is %s: %s.", wording[detail->place].where, pace_figures(pace).s);
}

static bool receives_bulk(const struct traffic *peer)
{
	double counts[TOP_COUNTERS];

	for (int i = 0; i < TOP_COUNTERS; i++)
		counts[i] = (double)peer->totals[i];
	return traffic_is_inbound_bulk(counts);
}

static struct text judge(struct report *report)
{
	struct detail *detail = &report->detail;
	struct traffic peer = report_peer(report, detail->nid);
	struct peer_state state = peer.state;
	struct text mean = format_duration(detail->times[TOP_WHOLE].mean);

	if (state.pace.pace && !(is_stuck(detail) && state.silent >= PACE_SILENT))
		return judge_pace(detail, &state.pace);
	if (is_stuck(detail)) {
		detail->place = place_of_stage(detail->oldest_stage);
		return format_text("The wait is %s: a message %s old is still in stage '%s'.",
				   wording[detail->place].where,
				   format_duration(detail->oldest_age).s,
				   o2ib_stage_name(detail->oldest_stage));
	}
	if (state.waiting && !state.connections) {
		detail->place = PLACE_CONNECTING;
		return format_text("The wait is %s: none is open, with %llu queued.",
				   wording[detail->place].where, state.waiting);
	}
	detail->place = detail->split.most;
	if (detail->place == PLACE_UNKNOWN)
		return explain_silence(report, &state);
	if (detail->place == PLACE_MIXED)
		return format_text("The wait is spread: no place has half of the mean %s.", mean.s);
	if (detail->place == PLACE_PEER && receives_bulk(&peer)) {
		detail->place = PLACE_MIXED;
		detail->advice = "Run this at its end: if the time is in 'wire' there, it is the fabric.";
		return format_text("Fabric or peer: %.0f%% of the mean %s goes to the peer's bulk data.",
				   100 * detail->split.shares[PLACE_PEER], mean.s);
	}
	return format_text("The wait is %s: %.0f%% of the mean %s for a message.",
			   wording[detail->place].where, 100 * detail->split.shares[detail->place],
			   mean.s);
}

void detail_update(struct report *report, const struct top_stages *stages)
{
	struct detail *detail = &report->detail;

	measure(detail, stages);
	find_oldest(detail, &report->live.conn_rows);
	detail->advice = NULL;
	detail->verdict = judge(report);
	if (!detail->advice && detail->place < PLACES)
		detail->advice = wording[detail->place].advice;
}
