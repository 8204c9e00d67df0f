/* SPDX-License-Identifier: GPL-2.0 */
/* A local interface: one NID, its counters and its peers. peer/iface.c makes and ends it. */
#ifndef O2IB_IFACE_H
#define O2IB_IFACE_H

#include <linux/atomic.h>
#include <linux/completion.h>
#include <linux/jiffies.h>
#include <linux/mutex.h>
#include <linux/percpu-refcount.h>
#include <linux/percpu.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>

#include "sched.h"
#include "lnd/engine/engine.h"
#include "lnd/o2ib_netlink.h"
#include "lnd/proto/pace.h"
#include "trace/o2ib_records.h"

struct o2ib_flow {
	unsigned long messages;
	unsigned long bytes;
};

/* Each bucket ends at four times the last. They go on past those that are reported, to any time. */
struct o2ib_histogram {
	unsigned long sum_ns;
	unsigned long buckets[(64 - O2IB_LATENCY_FIRST_BITS) / 2 + 1];
};

/* An interface's counters are per CPU; a peer or a connection has a tally. */
struct o2ib_counters {
	unsigned long values[O2IB_COUNTERS];
	struct o2ib_flow services[O2IB_SERVICE_COUNT][2];	/* received, sent */
	struct o2ib_histogram latencies[O2IB_STAGE_COUNT + 1];	/* the last is of the whole */
};

struct o2ib_tally {
	atomic_long_t values[O2IB_COUNTERS];
};

/* The callers that are being accepted. For conn/handshake.c. */
struct o2ib_turns {
	spinlock_t lock;		/* covers all below, and each connection's turn */
	u32 taken;
	struct list_head callers;	/* that wait for one, the oldest first */
};

struct o2ib_iface {
	struct o2ib_iface_config config;
	struct o2ib_end self;
	u32 id;
	struct o2ib_sched **scheds;	/* by partition; NULL where it has none */
	struct rhashtable table;	/* of peers; read under RCU */
	unsigned long last_heard;	/* from any peer, to within a second */
	struct o2ib_counters __percpu *counters;

	/* Written by peer/listener.c */
	struct o2ib_listener *listener;
	struct list_head listener_node;
	struct device __rcu *dma_device;
	bool up;
	bool iwarp;
	u32 port_mtu;			/* 0 if not known */

	/* Its owner, and its peers, connections, operations and senders */
	struct percpu_ref users;
	struct completion unused;

	/* For core/pace.c. Each connection takes it once a second, and at a stall. */
	spinlock_t census_lock;
	struct o2ib_census census;
	u32 ration_began;
	u32 ration_used[2];

	struct o2ib_turns turns;

	struct delayed_work leave;	/* polls ->leaving() */
	bool leaving;

	/*
	 * Covers changes to @table, all below, and every peer. A message for a
	 * peer that is connected never takes it.
	 */
	struct mutex lock;
	struct list_head peers;
	u32 npeers;
	u32 npeers_met;
	u32 aliases;			/* connections under a NID that is not the caller's */
	unsigned long last_peer_id;
	bool stopping;
	unsigned long stopped;

	/* For the operator. These are written under the lock of peer/listener.c too. */
	enum o2ib_link link;
	unsigned long link_changed;
	u32 port;
	char device[O2IB_DEVICE_NAME_SIZE];
};

/* The threads that serve @nid. */
static inline struct o2ib_sched *o2ib_iface_sched(const struct o2ib_iface *iface, u64 nid)
{
	const struct o2ib_iface_config *config = &iface->config;

	return iface->scheds[config->ops->partition ? config->ops->partition(config->owner, nid) : 0];
}

static inline void o2ib_iface_get(struct o2ib_iface *iface)
{
	percpu_ref_get(&iface->users);
}

static inline void o2ib_iface_put(struct o2ib_iface *iface)
{
	percpu_ref_put(&iface->users);
}

/* Count for the interface, and for a peer's or a connection's @tally if there is one. */
static inline void o2ib_count(const struct o2ib_iface *iface, struct o2ib_tally *tally,
			      enum o2ib_counter counter, unsigned long n)
{
	this_cpu_add(iface->counters->values[counter], n);
	if (tally)
		atomic_long_add((long)n, &tally->values[counter]);
}

/* No time is no sample. Returns @ns. */
static __always_inline u64 o2ib_count_latency(struct o2ib_histogram __percpu *histogram, u64 ns)
{
	BUILD_BUG_ON(O2IB_LATENCY_FIRST_BITS % 2 || BITS_PER_LONG < 64);
	if (ns) {
		unsigned long bit = __fls((ns - 1) | BIT(O2IB_LATENCY_FIRST_BITS - 1));

		this_cpu_add(histogram->sum_ns, ns);
		this_cpu_inc(histogram->buckets[bit / 2 - (O2IB_LATENCY_FIRST_BITS / 2 - 1)]);
	}
	return ns;
}

static inline void o2ib_tally_read(const struct o2ib_tally *tally, u64 *sums)
{
	int i;

	for (i = 0; i < O2IB_COUNTERS; i++)
		sums[i] += atomic_long_read(&tally->values[i]);
}

static inline void o2ib_tally_merge(struct o2ib_tally *to, const struct o2ib_tally *from)
{
	int i;

	for (i = 0; i < O2IB_COUNTERS; i++)
		atomic_long_add(atomic_long_read(&from->values[i]), &to->values[i]);
}

/* Every CPU reads this line for every message, so it is seldom written. */
static inline void o2ib_iface_heard(struct o2ib_iface *iface)
{
	if (jiffies - READ_ONCE(iface->last_heard) > HZ)
		WRITE_ONCE(iface->last_heard, jiffies);
}

#endif
