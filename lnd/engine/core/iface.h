/* SPDX-License-Identifier: GPL-2.0 */
/* A local interface: one NID, and its peers. */
#ifndef O2IB_IFACE_H
#define O2IB_IFACE_H

#include <linux/completion.h>
#include <linux/jiffies.h>
#include <linux/mutex.h>
#include <linux/percpu-refcount.h>
#include <linux/percpu.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>

#include "counters.h"
#include "lnd/engine/engine.h"
#include "sched.h"
#include "trace/o2ib_records.h"

struct o2ib_iface {
	struct o2ib_iface_config config;
	struct o2ib_end self;
	u32 id;
	struct o2ib_sched **scheds;	/* by partition; NULL where it has none */
	struct rhashtable table;	/* of peers; read under RCU */
	unsigned long last_heard;	/* from any peer, to within a second */
	struct o2ib_counters __percpu *counters;

	/* Written by listener.c */
	struct o2ib_listener *listener;
	struct list_head listener_node;
	struct device __rcu *dma_device;
	bool up;
	bool iwarp;

	/* Its owner, and its peers, connections, operations and senders */
	struct percpu_ref users;
	struct completion unused;

	struct delayed_work leave;	/* polls ->leaving() */
	bool leaving;

	/*
	 * Covers changes to @table, all below, and every peer. A message for a
	 * peer that is connected never takes it.
	 */
	struct mutex lock;
	struct list_head peers;
	u32 npeers;
	u32 aliases;			/* connections under a NID that is not the caller's */
	unsigned long last_peer_id;
	bool stopping;
	unsigned long stopped;

	/* For the operator. These are written under the lock of listener.c too. */
	enum o2ib_link link;
	unsigned long link_changed;
	u32 port;
	char device[O2IB_DEVICE_NAME_SIZE];
};

/* A reference to the first of @net's that has at least this id, even if it is stopping. */
struct o2ib_iface *o2ib_iface_next(struct net *net, unsigned long id);

struct o2ib_sched *o2ib_iface_sched(const struct o2ib_iface *iface, u64 nid);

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

/* Every CPU reads this line for every message, so it is seldom written. */
static inline void o2ib_iface_heard(struct o2ib_iface *iface)
{
	if (time_after(jiffies, READ_ONCE(iface->last_heard) + HZ))
		WRITE_ONCE(iface->last_heard, jiffies);
}

#endif
