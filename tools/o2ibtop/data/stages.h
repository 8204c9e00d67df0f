/* SPDX-License-Identifier: GPL-2.0 */
/* Where messages spend their time, and whose doing that is. */
#ifndef O2IBTOP_DATA_STAGES_H
#define O2IBTOP_DATA_STAGES_H

#include "diagnosis/pace.h"
#include "snapshot.h"

enum place {
	PLACE_HERE,
	PLACE_FABRIC,
	PLACE_PEER,
	PLACE_CONNECTING,
	PLACES,
	PLACE_MIXED = PLACES,	/* none has half of the time */
	PLACE_UNKNOWN,		/* nothing was timed */
};

struct split {
	enum place most;
	double shares[PLACES];	/* NAN if nothing was timed */
};

struct histogram {
	__u64 samples;
	__u64 sum_ns;
	double mean;		/* seconds; these are NAN without samples */
	double p50;
	double p99;
	__u64 buckets[TOP_BUCKETS];
};

const char *place_name(enum place place);
enum place place_of_stage(enum o2ib_stage stage);
struct split split_time(const __u64 stage_ns[O2IB_STAGE_COUNT]);
/* A bad pace decides, as it does for o2ibctl why. */
void split_heed(struct split *split, const struct pace *pace);

/* Of what @now has gained over @before; both have TOP_BUCKETS. */
struct histogram histogram_between(const __u64 *now, const __u64 *before, __u64 sum_ns);
/* In seconds. Each bucket ends where the next starts. */
double bucket_start(int bucket);

#endif
