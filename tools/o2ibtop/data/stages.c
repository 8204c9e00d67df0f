// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "stages.h"

/*
 * Messages queue for a credit or a send slot behind those that are under way,
 * so a slow fabric shows in those stages too. Queueing up to this many times as
 * long as being under way is put down to whatever holds up the messages ahead.
 */
#define QUEUE_ROUNDS 16

const char *place_name(enum place place)
{
	static const char *const names[] = {
		[PLACE_HERE] = "here", [PLACE_FABRIC] = "fabric", [PLACE_PEER] = "peer",
		[PLACE_CONNECTING] = "connecting", [PLACE_MIXED] = "mixed",
		[PLACE_UNKNOWN] = "unknown",
	};

	return names[place];
}

enum place place_of_stage(enum o2ib_stage stage)
{
	switch (stage) {
	case O2IB_STAGE_CONNECTION:
		return PLACE_CONNECTING;
	case O2IB_STAGE_WIRE:
		return PLACE_FABRIC;
	case O2IB_STAGE_CREDIT:
	case O2IB_STAGE_PEER:
		return PLACE_PEER;
	default:
		return PLACE_HERE;
	}
}

static void pass_on_queueing(double time[O2IB_STAGE_COUNT])
{
	double queued = time[O2IB_STAGE_CREDIT] + time[O2IB_STAGE_SEND_QUEUE];
	double under_way = time[O2IB_STAGE_WIRE] + time[O2IB_STAGE_PEER];
	double passed = fmin(queued, QUEUE_ROUNDS * under_way);

	if (!passed)
		return;
	time[O2IB_STAGE_CREDIT] *= 1 - passed / queued;
	time[O2IB_STAGE_SEND_QUEUE] *= 1 - passed / queued;
	time[O2IB_STAGE_WIRE] *= 1 + passed / under_way;
	time[O2IB_STAGE_PEER] *= 1 + passed / under_way;
}

struct split split_time(const __u64 stage_ns[O2IB_STAGE_COUNT])
{
	struct split split = { .most = PLACE_MIXED };
	double time[O2IB_STAGE_COUNT], whole = 0;

	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++) {
		time[stage] = (double)stage_ns[stage];
		whole += time[stage];
	}
	if (!whole)
		return (struct split) { PLACE_UNKNOWN, { NAN, NAN, NAN, NAN } };

	pass_on_queueing(time);
	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		split.shares[place_of_stage(stage)] += time[stage] / whole;
	for (int place = 0; place < PLACES; place++)
		if (split.shares[place] > 0.5)
			split.most = place;
	return split;
}

void split_heed(struct split *split, const struct pace *pace)
{
	__u64 causes = pace_causes(pace);

	/* A node that stands still charges that to whatever stage its messages are in. */
	if (causes & FITS(STARVED))
		*split = (struct split) { PLACE_HERE, { NAN, NAN, NAN, NAN } };
	else if (causes)
		split->most = causes & FITS(PEER_SLOW) ? PLACE_MIXED : PLACE_FABRIC;
}

double bucket_start(int bucket)
{
	return bucket ? seconds(TOP_FIRST_BUCKET_NS << (bucket - 1)) : 0;
}

/* Takes the samples in a bucket to be evenly spread across it. */
static double percentile(const struct histogram *histogram, double fraction)
{
	double rank = (double)histogram->samples * fraction;

	for (int i = 0; i < TOP_BUCKETS; i++) {
		double count = (double)histogram->buckets[i];

		if (rank <= count)
			return bucket_start(i) +
			       (bucket_start(i + 1) - bucket_start(i)) * rank / count;
		rank -= count;
	}
	return bucket_start(TOP_BUCKETS);
}

struct histogram histogram_between(const __u64 *now, const __u64 *before, __u64 sum_ns)
{
	struct histogram histogram = { .sum_ns = sum_ns, .mean = NAN, .p50 = NAN, .p99 = NAN };

	for (int i = 0; i < TOP_BUCKETS; i++) {
		histogram.buckets[i] = since(now[i], before[i]);
		histogram.samples += histogram.buckets[i];
	}
	if (histogram.samples) {
		histogram.mean = seconds(sum_ns) / (double)histogram.samples;
		histogram.p50 = percentile(&histogram, 0.5);
		histogram.p99 = percentile(&histogram, 0.99);
	}
	return histogram;
}
