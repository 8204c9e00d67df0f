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

#include "engine.h"
#include "lnd/o2ib_netlink.h"

struct o2ib_counters {
	unsigned long values[O2IB_COUNTERS];
};

struct o2ib_iface {
	struct o2ib_iface_config config;
	struct o2ib_end self;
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

	/*
	 * Covers changes to @table, all below, and every peer. A message for a
	 * peer that is connected never takes it.
	 */
	struct mutex lock;
	struct list_head peers;
	bool stopping;
};

static inline void o2ib_iface_get(struct o2ib_iface *iface)
{
	percpu_ref_get(&iface->users);
}

static inline void o2ib_iface_put(struct o2ib_iface *iface)
{
	percpu_ref_put(&iface->users);
}

static inline void o2ib_count(const struct o2ib_iface *iface, enum o2ib_counter counter, u32 n)
{
	this_cpu_add(iface->counters->values[counter], n);
}

/* Every CPU reads this line for every message, so it is seldom written. */
static inline void o2ib_iface_heard(struct o2ib_iface *iface)
{
	if (time_after(jiffies, READ_ONCE(iface->last_heard) + HZ))
		WRITE_ONCE(iface->last_heard, jiffies);
}

#endif
