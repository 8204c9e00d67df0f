/* SPDX-License-Identifier: GPL-2.0 */
/* A local interface: one NID, and its peers. */
#ifndef O2IB_IFACE_H
#define O2IB_IFACE_H

#include <linux/completion.h>
#include <linux/jiffies.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/rhashtable-types.h>

#include "engine.h"

struct o2ib_iface {
	struct o2ib_iface_config config;
	struct o2ib_end self;
	struct rhashtable table;	/* of peers; read under RCU */
	unsigned long last_heard;	/* from any peer, to within a second */

	/* Written by listener.c */
	struct o2ib_listener *listener;
	struct list_head listener_node;
	bool up;
	bool iwarp;

	refcount_t users;		/* its owner, its peers, its connections */
	struct completion unused;

	/*
	 * Covers changes to @table, all below, and every peer. A message for a
	 * peer that is connected never takes it.
	 */
	struct mutex lock;
	struct list_head peers;
	bool stopping;
};

void o2ib_iface_put(struct o2ib_iface *iface);

/* Every CPU reads this line for every message, so it is seldom written. */
static inline void o2ib_iface_heard(struct o2ib_iface *iface)
{
	if (time_after(jiffies, READ_ONCE(iface->last_heard) + HZ))
		WRITE_ONCE(iface->last_heard, jiffies);
}

#endif
