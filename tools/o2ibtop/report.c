// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

/* The counters are read while they move, so two moments can seem swapped. */
static __u64 since(__u64 now, __u64 before)
{
	return now > before ? now - before : 0;
}

static double seconds(__u64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

/* Takes the samples in a bucket to be evenly spread across it. */
static double percentile(const __u64 *buckets, __u64 samples, double fraction)
{
	double rank = (double)samples * fraction;
	double low = 0, high = seconds(TOP_FIRST_BUCKET_NS);

	for (int i = 0; i < TOP_BUCKETS; i++) {
		if (rank <= (double)buckets[i])
			return low + (high - low) * rank / (double)buckets[i];
		rank -= (double)buckets[i];
		low = high;
		high *= 2;
	}
	return low;
}

static void measure_latency(struct traffic *traffic, const struct top_peer *now,
			    const struct top_peer *before)
{
	double sum = seconds(since(now->latency_sum_ns, before->latency_sum_ns));
	__u64 buckets[TOP_BUCKETS], samples = 0;

	for (int i = 0; i < TOP_BUCKETS; i++) {
		buckets[i] = since(now->latency[i], before->latency[i]);
		samples += buckets[i];
	}
	traffic->latency_samples = samples;
	traffic->latency_mean = samples ? sum / (double)samples : NAN;
	traffic->latency_p99 = samples ? percentile(buckets, samples, 0.99) : NAN;
}

static struct traffic measure(const struct peer_entry *now, const struct peer_entry *before,
			      double interval)
{
	struct traffic traffic = { .nid = now->nid };

	for (int i = 0; i < TOP_COUNTERS; i++) {
		__u64 added = since(now->value.counters[i], before->value.counters[i]);

		traffic.totals[i] = now->value.counters[i];
		traffic.rates[i] = added ? (double)added / interval : 0;
		if (i < TOP_FIRST_ERROR)
			continue;
		traffic.errors += traffic.totals[i];
		traffic.new_errors |= added != 0;
	}
	measure_latency(&traffic, &now->value, &before->value);
	return traffic;
}

static struct peer_entry add_up(const struct snapshot *snapshot)
{
	struct top_peer sum = snapshot->unlisted;

	for (size_t n = 0; n < snapshot->peer_count; n++) {
		const struct top_peer *peer = &snapshot->peers[n].value;

		for (int i = 0; i < TOP_COUNTERS; i++)
			sum.counters[i] += peer->counters[i];
		for (int i = 0; i < TOP_BUCKETS; i++)
			sum.latency[i] += peer->latency[i];
		sum.latency_sum_ns += peer->latency_sum_ns;
	}
	return (struct peer_entry) { .value = sum };
}

static int ascending(__u64 a, __u64 b)
{
	return (a > b) - (a < b);
}

static int by_nid(const void *left, const void *right)
{
	const struct peer_entry *a = left, *b = right;

	return ascending(a->nid, b->nid);
}

static __u64 byte_rate(const struct traffic *traffic)
{
	return (__u64)(traffic->rates[TOP_SENT_BYTES] + traffic->rates[TOP_RECEIVED_BYTES]);
}

static __u64 message_rate(const struct traffic *traffic)
{
	return (__u64)(traffic->rates[TOP_SENT_MESSAGES] + traffic->rates[TOP_RECEIVED_MESSAGES]);
}

static int by_interest(const void *left, const void *right)
{
	const struct traffic *a = left, *b = right;

	return ascending(b->new_errors, a->new_errors) ?:
	       ascending(byte_rate(b), byte_rate(a)) ?:
	       ascending(message_rate(b), message_rate(a)) ?:
	       ascending(b->errors, a->errors) ?:
	       ascending(a->nid, b->nid);
}

static int by_device(const void *left, const void *right)
{
	const struct pool_entry *a = left, *b = right;

	return strncmp(a->key.device, b->key.device, sizeof(a->key.device)) ?:
	       ascending(a->key.partition, b->key.partition);
}

static int latest_first(const void *left, const void *right)
{
	const struct reject_entry *a = left, *b = right;

	return ascending(b->value.last_ns, a->value.last_ns);
}

static void measure_peers(struct report *report, const struct snapshot *before)
{
	static const struct peer_entry unseen;
	const struct snapshot *now = report->now;

	for (size_t i = 0; i < now->peer_count; i++) {
		const struct peer_entry *peer = &now->peers[i];
		const struct peer_entry *old = bsearch(peer, before->peers, before->peer_count,
						       sizeof(*peer), by_nid);

		report->peers[i] = measure(peer, old ?: &unseen, report->interval);
	}
	qsort(report->peers, now->peer_count, sizeof(*report->peers), by_interest);
}

void report_build(struct report *report, struct snapshot *now,
		  const struct snapshot *before, __u64 start_ns)
{
	struct peer_entry all_now = add_up(now), all_before = add_up(before);

	qsort(now->peers, now->peer_count, sizeof(*now->peers), by_nid);
	qsort(now->pools, now->pool_count, sizeof(*now->pools), by_device);
	qsort(now->rejects, now->reject_count, sizeof(*now->rejects), latest_first);

	clock_gettime(CLOCK_REALTIME, &report->time);
	report->now = now;
	report->elapsed = seconds(now->time_ns - start_ns);
	report->interval = seconds(now->time_ns - before->time_ns);
	report->overall = measure(&all_now, &all_before, report->interval);
	measure_peers(report, before);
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
