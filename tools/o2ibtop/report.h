/* SPDX-License-Identifier: GPL-2.0 */
/* What one update shows: the difference between two snapshots, in order. */
#ifndef O2IBTOP_REPORT_H
#define O2IBTOP_REPORT_H

#include <time.h>

#include "common/format.h"
#include "snapshot.h"

struct traffic {
	__u64 nid;			/* 0 for all peers together */
	__u64 totals[TOP_COUNTERS];	/* since the start */
	double rates[TOP_COUNTERS];	/* in this interval, per second */
	__u64 errors;			/* the error totals, added up */
	bool new_errors;
	__u64 latency_samples;		/* in this interval */
	double latency_mean;		/* seconds; NAN without samples */
	double latency_p99;
};

struct report {
	struct timespec time;		/* CLOCK_REALTIME */
	double elapsed;			/* seconds since the start */
	double interval;		/* and since the previous report */
	struct traffic overall;
	/* Holds the pools, by name, and the rejects, latest first. */
	const struct snapshot *now;
	/* Those with new errors, then the busiest. There are now->peer_count. */
	struct traffic peers[TOP_MAX_PEERS];
};

/* Sorts @now, and keeps a pointer to it. @before is the previous call's @now. */
void report_build(struct report *report, struct snapshot *now,
		  const struct snapshot *before, __u64 start_ns);

/* The device's name, safe to print. */
struct text report_device(const struct pool_entry *pool);
/* Seconds since the latest such reject. */
double report_age(const struct report *report, const struct reject_entry *reject);

#endif
