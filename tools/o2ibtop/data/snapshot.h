/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that has been counted since the start, as of one moment. */
#ifndef O2IBTOP_DATA_SNAPSHOT_H
#define O2IBTOP_DATA_SNAPSHOT_H

#include "common/base.h"
#include "common/driver.h"
#include "common/format.h"
#include "o2ibtop.h"

struct peer_entry {
	__u64 nid;
	struct top_peer value;
	struct trends *trends;	/* handed on from one snapshot to the next */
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
	__u64 time_ns;		/* CLOCK_MONOTONIC, the clock of the BPF programs */
	struct lost_events lost;
	struct top_peer unlisted;
	size_t room;		/* for peers, and for rejects */
	size_t peer_count;
	size_t pool_count;
	size_t reject_count;
	__u64 pool_changes;	/* the BPF programs' counts when these were read */
	__u64 reject_changes;
	__u64 additions;
	struct peer_entry *peers;	/* by NID */
	struct reject_entry *rejects;
	struct pool_entry pools[TOP_MAX_POOLS];
};

/* One for the probe is allocated whole. One for the counters grows, by snapshot_reserve(). */
void snapshot_init(struct snapshot *snapshot, size_t room, bool for_probe);
void snapshot_reserve(struct snapshot *snapshot, size_t peers);
void snapshot_sort(struct snapshot *snapshot);
/* NULL if it has no such peer. */
struct peer_entry *snapshot_find(const struct snapshot *snapshot, __u64 nid);

/* The counters are read while they move, so two moments can seem swapped. */
static inline __u64 since(__u64 now, __u64 before)
{
	return now > before ? now - before : 0;
}

static inline double seconds(__u64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

/* Runs the BPF programs and reads their maps. */

struct o2ibtop_bpf;

/*
 * With @room for that many peers. Returns 0; -ENOENT if the driver's tracepoints
 * are missing; or another negative errno, which @why explains.
 */
int probe_start(struct o2ibtop_bpf **probe, size_t room, struct text *why);
void probe_stop(struct o2ibtop_bpf *probe);

/* Brings an earlier snapshot up to date. Returns 0 or a negative errno. */
int probe_read(struct o2ibtop_bpf *probe, struct snapshot *snapshot);

/* From now on the histograms are those of @nid. They are never cleared. */
void probe_watch(struct o2ibtop_bpf *probe, __u64 nid);
const struct top_stages *probe_stages(const struct o2ibtop_bpf *probe);

/* Snapshots made from the driver's own counters, for where BPF cannot be used. */

/* The previous reading, from which the next one's changes are taken. */
struct counters {
	struct driver_table ifaces;
	struct peer_counts *peers;	/* by NID */
	size_t peer_count;
	struct driver_table pools;
};

/* These return 0 or an error of driver_read(). */
int counters_start(struct counters *counters);
/* Makes @now from @before and what has changed. It is whole even after an error. */
int counters_read(struct counters *counters, struct snapshot *now, const struct snapshot *before);

#endif
