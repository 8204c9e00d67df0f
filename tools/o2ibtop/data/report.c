// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "report.h"

/* For each message, on average. Less takes a fabric no time to speak of. */
#define BULK_BYTES	8192

double traffic_messages(const struct traffic *traffic)
{
	return traffic->rates[TOP_SENT_MESSAGES] + traffic->rates[TOP_RECEIVED_MESSAGES];
}

double traffic_bytes(const struct traffic *traffic)
{
	return traffic->rates[TOP_SENT_BYTES] + traffic->rates[TOP_RECEIVED_BYTES];
}

static void measure_times(struct traffic *traffic, const struct top_peer *now,
			  const struct top_peer *before)
{
	__u64 sum_ns = since(now->latency_sum_ns, before->latency_sum_ns);
	struct histogram latency = histogram_between(now->latency, before->latency, sum_ns);
	__u64 stage_ns[O2IB_STAGE_COUNT];

	traffic->latency_samples = latency.samples;
	traffic->latency_mean = latency.mean;
	traffic->latency_p99 = latency.p99;
	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		stage_ns[stage] = since(now->stage_ns[stage], before->stage_ns[stage]);
	traffic->wait = split_time(stage_ns);
}

bool traffic_is_inbound_bulk(const double counts[TOP_COUNTERS])
{
	return counts[TOP_RECEIVED_BYTES] > counts[TOP_SENT_BYTES] &&
	       counts[TOP_RECEIVED_BYTES] >
		       BULK_BYTES * (counts[TOP_SENT_MESSAGES] + counts[TOP_RECEIVED_MESSAGES]);
}

static struct traffic measure(__u64 nid, const struct top_peer *now, const struct top_peer *before,
			      double interval)
{
	static const struct trends flat;
	struct traffic traffic = { .nid = nid, .trends = &flat };

	for (int i = 0; i < TOP_COUNTERS; i++) {
		__u64 added = since(now->counters[i], before->counters[i]);

		traffic.totals[i] = now->counters[i];
		traffic.rates[i] = added ? (double)added / interval : 0;
		if (i < TOP_FIRST_ERROR)
			continue;
		traffic.errors += traffic.totals[i];
		traffic.new_errors |= added != 0;
	}
	measure_times(&traffic, now, before);
	if (traffic.wait.most == PLACE_PEER && traffic_is_inbound_bulk(traffic.rates))
		traffic.wait.most = PLACE_MIXED;
	return traffic;
}

static const struct top_peer unseen;
static const struct peer_state no_state = { .silent = NAN, .close_age = NAN };

static struct traffic idle(__u64 nid)
{
	struct traffic traffic = measure(nid, &unseen, &unseen, 0);

	traffic.state = no_state;
	return traffic;
}

static void push(float *trend, double value)
{
	memmove(trend, trend + 1, (TREND_LENGTH - 1) * sizeof(*trend));
	trend[TREND_LENGTH - 1] = isnan(value) ? 0 : (float)value;
}

static void extend_trends(struct traffic *traffic, struct trends *trends)
{
	push(trends->messages, traffic_messages(traffic));
	push(trends->bytes, traffic_bytes(traffic));
	push(trends->latency, traffic->latency_mean);
	traffic->trends = trends;
}

static struct top_peer add_up(const struct snapshot *snapshot)
{
	struct top_peer sum = snapshot->unlisted;

	for (size_t n = 0; n < snapshot->peer_count; n++) {
		const struct top_peer *peer = &snapshot->peers[n].value;

		for (int i = 0; i < TOP_COUNTERS; i++)
			sum.counters[i] += peer->counters[i];
		for (int i = 0; i < TOP_BUCKETS; i++)
			sum.latency[i] += peer->latency[i];
		for (int i = 0; i < O2IB_STAGE_COUNT; i++)
			sum.stage_ns[i] += peer->stage_ns[i];
		sum.latency_sum_ns += peer->latency_sum_ns;
	}
	return sum;
}

static void make_room(struct report *report, size_t count)
{
	report->peers = cli_need(reallocarray(report->peers, count + 1, sizeof(*report->peers)));
}

static void measure_peers(struct report *report, struct snapshot *now,
			  const struct snapshot *before)
{
	make_room(report, now->peer_count + report->live.peers.count);
	report->peer_count = now->peer_count;
	for (size_t i = 0; i < now->peer_count; i++) {
		struct peer_entry *peer = &now->peers[i];
		const struct peer_entry *old = snapshot_find(before, peer->nid);

		peer->trends = old ? old->trends : cli_need(calloc(1, sizeof(*peer->trends)));
		report->peers[i] = measure(peer->nid, &peer->value, old ? &old->value : &unseen,
					   report->interval);
		extend_trends(&report->peers[i], peer->trends);
	}
}

void report_build(struct report *report, struct snapshot *now,
		  const struct snapshot *before, __u64 start_ns)
{
	struct top_peer all_now = add_up(now), all_before = add_up(before);

	snapshot_sort(now);
	clock_gettime(CLOCK_REALTIME, &report->time);
	report->now = now;
	report->elapsed = seconds(now->time_ns - start_ns);
	report->interval = seconds(now->time_ns - before->time_ns);
	report->overall = measure(0, &all_now, &all_before, report->interval);
	extend_trends(&report->overall, &report->overall_trends);
	measure_peers(report, now, before);
}

static void add_state(struct peer_state *state, const struct driver_row *row)
{
	double close_age = live_seconds(row, O2IB_PEER_CLOSE_AGE);
	struct pace pace = pace_of_row(row);

	if (!pace.pace || pace_is_trouble(&pace))
		state->pace = pace.pace >= state->pace.pace ? pace : state->pace;
	state->known = true;
	state->connections += row->values[O2IB_PEER_OPEN];
	state->waiting += row->values[O2IB_PEER_WAITING];
	state->silent = fmin(state->silent, live_seconds(row, O2IB_PEER_SILENT));
	state->close_age = fmin(state->close_age, close_age);
	if (state->close_age == close_age)
		state->last_close = row->values[O2IB_PEER_LAST_CAUSE];
}

static int by_peer(const void *left, const void *right)
{
	const struct driver_row *a = left, *b = right;

	return COMPARE(a->values[O2IB_PEER_NID], b->values[O2IB_PEER_NID]);
}

/* The rows come by NID, so an idle peer that is there already is the last. */
static struct traffic *find_or_add(struct report *report, __u64 nid)
{
	const struct peer_entry *seen = snapshot_find(report->now, nid);

	if (seen)
		return &report->peers[seen - report->now->peers];
	if (!report->peer_count || report->peers[report->peer_count - 1].nid != nid)
		report->peers[report->peer_count++] = idle(nid);
	return &report->peers[report->peer_count - 1];
}

void report_join(struct report *report)
{
	struct driver_table *table = &report->live.peers;

	report->peer_count = report->now->peer_count;
	for (size_t i = 0; i < report->peer_count; i++)
		report->peers[i].state = no_state;
	if (!table->count)
		return;
	make_room(report, report->peer_count + table->count);
	qsort(table->rows, table->count, sizeof(*table->rows), by_peer);
	for (const struct driver_row *row = table->rows; row < table->rows + table->count; row++) {
		struct traffic *peer = find_or_add(report, row->values[O2IB_PEER_NID]);

		add_state(&peer->state, row);
		split_heed(&peer->wait, &peer->state.pace);
	}
}

struct traffic report_peer(const struct report *report, __u64 nid)
{
	for (size_t i = 0; i < report->peer_count; i++)
		if (report->peers[i].nid == nid)
			return report->peers[i];
	return idle(nid);
}

struct text report_device(const struct pool_entry *pool)
{
	struct text name = format_text("%.*s", O2IB_DEVICE_NAME_SIZE, pool->key.device);

	make_printable(name.s);
	return name;
}

double report_age(const struct report *report, const struct reject_entry *reject)
{
	return seconds(since(report->now->time_ns, reject->value.last_ns));
}
