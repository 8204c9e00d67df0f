/* SPDX-License-Identifier: GPL-2.0 */
/* The maps that o2ibtop's BPF programs fill and its user side reads. */
#ifndef O2IBTOP_H
#define O2IBTOP_H

#include "o2ib_records.h"

/* The room for peers and for different rejects, beyond the peers known at the start. */
#define TOP_SPARE_PEERS	16384
#define TOP_MAX_POOLS	1024

/* Bucket n ends at TOP_FIRST_BUCKET_NS << n. The last also takes the rest. */
#define TOP_BUCKETS		32
#define TOP_FIRST_BUCKET_NS	256ULL

enum top_counter {
	TOP_SENT_MESSAGES,
	TOP_RECEIVED_MESSAGES,
	TOP_SENT_BYTES,
	TOP_RECEIVED_BYTES,
	TOP_FAILED_COMPLETIONS,
	TOP_BAD_MESSAGES,
	TOP_REGISTRATION_FAILURES,
	TOP_ABNORMAL_CLOSES,
	TOP_COUNTERS,
	TOP_FIRST_ERROR = TOP_FAILED_COMPLETIONS,
};

/* Keyed by NID. Every field only grows, so a reader never has to reset one. */
struct top_peer {
	__u64 counters[TOP_COUNTERS];
	__u64 latency_sum_ns;
	__u64 latency[TOP_BUCKETS];
	__u64 stage_ns[O2IB_STAGE_COUNT];
};

/* After the stages comes the whole of a message's time. */
#define TOP_WHOLE	O2IB_STAGE_COUNT
#define TOP_TIMES	(TOP_WHOLE + 1)

/* Kept for one peer at a time: for all of them it would take 40 MB. */
struct top_stages {
	__u64 failed;
	__u64 sum_ns[TOP_TIMES];
	__u64 buckets[TOP_TIMES][TOP_BUCKETS];
};

struct top_pool_key {
	char device[O2IB_DEVICE_NAME_SIZE];
	__u32 partition;
};

struct top_pool {
	__u64 grown;		/* regions */
	__u64 shrunk;
	__u32 size;		/* these three as of the latest event */
	__u32 in_use;
	__u32 waits;
	__u32 unused;
};

/* Keys are hashed whole, so this has no padding. */
struct top_reject_key {
	__u64 peer;
	struct o2ib_rec_terms offered;
	struct o2ib_rec_terms allowed;
	__s32 cm_status;
	__u16 reason;
	__u8 fault;
	__u8 sent;
};

struct top_reject {
	__u64 count;
	__u64 last_ns;		/* CLOCK_MONOTONIC */
};

#endif
