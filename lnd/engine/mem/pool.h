/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions for sinks, pooled for each device and CPU partition. */
#ifndef O2IB_POOL_H
#define O2IB_POOL_H

#include <rdma/ib_verbs.h>

#include "msgpool.h"
#include "scratch.h"

struct o2ib_dev;
struct o2ib_sched;

struct o2ib_region {
	struct list_head node;
	struct ib_mr *mr;
	bool for_gaps;			/* kept apart, and not counted in the pool's size */
};

/* What a partition's pools have counted, for as long as their device is there. */
struct o2ib_pool_history {
	u32 partition;
	u32 peak;
	atomic_long_t waits;
	atomic_long_t grown;
	atomic_long_t shrunk;
	atomic_long_t failures;
	struct o2ib_msgpool_history sends;
	struct o2ib_msgpool_history receives;
	atomic_long_t receive_shortages;

	/* Under the lock of device.c */
	struct list_head node;
	struct o2ib_pool *pool;		/* NULL while it has no connection */
};

/* The completion queues that a pool's connections share. conn/cq.c keeps them. */
struct o2ib_cqs {
	struct mutex lock;		/* covers all below, and each CQ's lists */
	struct list_head list;
	u32 count;
	u32 used;			/* entries, of them all */
	u32 next_vector;
};

struct o2ib_pool {
	struct o2ib_dev *dev;
	struct o2ib_pool_history *history;
	int numa_node;
	bool takes_gaps;		/* in any of its regions */
	struct delayed_work grow;
	struct delayed_work shrink;

	/* What else its connections share */
	struct o2ib_cqs cqs;
	struct o2ib_blocks blocks;
	struct o2ib_msgpool sends;
	struct o2ib_msgpool receives;

	u32 conns;			/* under the lock of device.c */

	spinlock_t regions_lock;	/* covers all below */
	struct list_head free;		/* each with no valid key */
	struct o2ib_line line;
	u32 size;
	u32 in_use;
	u32 peak;			/* of @in_use, since the last shrink */
	u32 waits;
	u32 reserve;			/* what its connections want to find ready */
	u32 demand;			/* what their credits let them use */
	bool ran_low;			/* since it last grew */

	struct list_head free_for_gaps;
	u32 size_for_gaps;
	bool had_gaps;			/* since the last shrink */
};

struct o2ib_pool *o2ib_pool_create(struct o2ib_dev *dev, struct o2ib_pool_history *history,
				   const struct o2ib_sched *sched);
void o2ib_pool_destroy(struct o2ib_pool *pool);
void o2ib_pool_expect(struct o2ib_pool *pool, u32 depth);
void o2ib_pool_forget(struct o2ib_pool *pool, u32 depth);

struct o2ib_region *o2ib_pool_take(struct o2ib_pool *pool, struct o2ib_waiter *waiter);
struct o2ib_region *o2ib_pool_take_for_gaps(struct o2ib_pool *pool);
void o2ib_pool_return(struct o2ib_pool *pool, struct o2ib_region *region);
void o2ib_pool_discard(struct o2ib_pool *pool, struct o2ib_region *region);
bool o2ib_pool_is_waiting(struct o2ib_pool *pool, struct o2ib_waiter *waiter);
void o2ib_pool_stop_waiting(struct o2ib_pool *pool, struct o2ib_waiter *waiter);

#endif
