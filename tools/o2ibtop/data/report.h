/* SPDX-License-Identifier: GPL-2.0 */
/* What one update shows: the difference between two snapshots, and the driver's state. */
#ifndef O2IBTOP_DATA_REPORT_H
#define O2IBTOP_DATA_REPORT_H

#include <time.h>

#include "detail.h"
#include "diagnosis/pace.h"
#include "live.h"

#define TREND_LENGTH 60

/* One figure for each of the latest updates, the newest last. */
struct trends {
	float messages[TREND_LENGTH];	/* per second, both ways */
	float bytes[TREND_LENGTH];
	float latency[TREND_LENGTH];	/* the mean */
};

/* The driver's rows for one peer, taken together. */
struct peer_state {
	bool known;
	__u64 connections;
	__u64 waiting;			/* messages without a connection */
	double silent;			/* seconds; NAN if it has never been heard */
	double close_age;		/* NAN if nothing has closed */
	enum o2ib_cause last_close;
	struct pace pace;		/* the worst that is current */
};

struct traffic {
	__u64 nid;			/* 0 for all peers together */
	__u64 totals[TOP_COUNTERS];	/* since the start */
	double rates[TOP_COUNTERS];	/* in this interval, per second */
	__u64 errors;			/* the error totals, added up */
	bool new_errors;
	__u64 latency_samples;		/* in this interval */
	double latency_mean;		/* seconds; NAN without samples */
	double latency_p99;
	struct split wait;		/* in this interval */
	const struct trends *trends;
	struct peer_state state;	/* only with LIVE_PEERS */
};

struct report {
	struct timespec time;		/* CLOCK_REALTIME */
	double elapsed;			/* seconds since the start */
	double interval;		/* and since the previous report */
	struct text without_bpf;	/* why; empty if BPF is in use */
	bool driver_loaded;
	struct traffic overall;
	struct trends overall_trends;
	const struct snapshot *now;
	/* Those of @now, in its order; then, with LIVE_PEERS, the idle ones. */
	struct traffic *peers;
	size_t peer_count;
	struct live live;
	struct detail detail;
};

/* Takes a new pair of snapshots. Sorts @now, and keeps a pointer to it. */
void report_build(struct report *report, struct snapshot *now,
		  const struct snapshot *before, __u64 start_ns);
/* Joins the peers of @report->live to the others, in place of any joined before. */
void report_join(struct report *report);

/* An idle peer if there is no such. */
struct traffic report_peer(const struct report *report, __u64 nid);
double traffic_messages(const struct traffic *traffic);
double traffic_bytes(const struct traffic *traffic);
/* Whether it is mostly bulk data coming in, whose way here counts as the peer's time. */
bool traffic_is_inbound_bulk(const double counts[TOP_COUNTERS]);

/* The device's name, safe to print. */
struct text report_device(const struct pool_entry *pool);
/* Seconds since the latest such reject. */
double report_age(const struct report *report, const struct reject_entry *reject);

#endif
