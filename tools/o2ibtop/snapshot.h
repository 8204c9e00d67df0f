/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that has been counted since the start, as of one moment. */
#ifndef O2IBTOP_SNAPSHOT_H
#define O2IBTOP_SNAPSHOT_H

#include "common/base.h"
#include "o2ibtop.h"

struct peer_entry {
	__u64 nid;
	struct top_peer value;
};

struct pool_entry {
	struct top_pool_key key;
	struct top_pool value;
};

struct reject_entry {
	struct top_reject_key key;
	struct top_reject value;
};

/* Events that are missing from the tables. */
struct lost_events {
	__u64 map_full;
	__u64 unreadable;	/* a record of another version */
	__u64 missed;		/* the kernel did not run the program */
};

/* Several megabytes, but only the pages that hold entries are ever touched. */
struct snapshot {
	__u64 time_ns;		/* CLOCK_MONOTONIC */
	struct lost_events lost;
	struct top_peer unlisted;
	size_t peer_count;
	size_t pool_count;
	size_t reject_count;
	struct peer_entry peers[TOP_MAX_PEERS];
	struct pool_entry pools[TOP_MAX_POOLS];
	struct reject_entry rejects[TOP_MAX_REJECTS];
};

#endif
