/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions for sinks, pooled for each device and CPU partition. */
#ifndef O2IB_POOL_H
#define O2IB_POOL_H

#include <rdma/ib_verbs.h>

struct o2ib_dev;

struct o2ib_region {
	struct list_head node;
	struct ib_mr *mr;
	bool single_use;		/* it belongs to no pool */
};

/* @work is queued when a pool that was empty has regions again. */
struct o2ib_pool_waiter {
	struct list_head node;
	struct work_struct work;
};

/* What a partition's pools have counted, for as long as their device is there. */
struct o2ib_pool_history {
	u32 partition;
	u32 peak;
	atomic_long_t waits;
	atomic_long_t grown;
	atomic_long_t shrunk;
	atomic_long_t failures;

	/* Under the lock of device.c */
	struct list_head node;
	struct o2ib_pool *pool;		/* NULL while it has no connection */
};

struct o2ib_pool {
	struct o2ib_dev *dev;
	struct o2ib_pool_history *history;
	atomic_t turn;			/* spreads its connections over CPUs */
	struct delayed_work grow;
	struct delayed_work shrink;

	u32 conns;			/* under the lock of device.c */

	spinlock_t regions_lock;	/* covers all below */
	struct list_head free;		/* each with no valid key */
	struct list_head waiters;
	u32 size;
	u32 in_use;
	u32 peak;			/* of @in_use, since the last shrink */
	u32 waits;
};

struct o2ib_region *o2ib_region_for_gaps(struct o2ib_dev *dev);

struct o2ib_pool *o2ib_pool_create(struct o2ib_dev *dev, struct o2ib_pool_history *history);
void o2ib_pool_destroy(struct o2ib_pool *pool);

struct o2ib_region *o2ib_pool_take(struct o2ib_pool *pool, struct o2ib_pool_waiter *waiter);
void o2ib_pool_return(struct o2ib_pool *pool, struct o2ib_region *region);
void o2ib_pool_discard(struct o2ib_pool *pool, struct o2ib_region *region);
bool o2ib_pool_is_waiting(struct o2ib_pool *pool, struct o2ib_pool_waiter *waiter);
void o2ib_pool_stop_waiting(struct o2ib_pool *pool, struct o2ib_pool_waiter *waiter);

#endif
