// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "device.h"
#include "events.h"
#include "lnd/params.h"
#include "pool.h"
#include "work.h"

/* Always kept, so that writeback can go on when nothing can be allocated. */
#define FLOOR		8U
#define GROW_MAX	64U
#define GROW_RETRY	(HZ / 10)

static struct o2ib_region *region_create(struct o2ib_dev *dev, bool gaps)
{
	struct o2ib_region *region = kzalloc(sizeof(*region), GFP_KERNEL);

	if (!region)
		return NULL;
	region->mr = ib_alloc_mr(dev->pd, gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG,
				 dev->regions.pages);
	if (IS_ERR(region->mr)) {
		kfree(region);
		return NULL;
	}
	return region;
}

/* Gaps are too rare for a pool. Return or discard it as any other region. */
struct o2ib_region *o2ib_region_for_gaps(struct o2ib_dev *dev)
{
	struct o2ib_region *region = region_create(dev, true);

	if (region)
		region->single_use = true;
	return region;
}

static void region_destroy(struct o2ib_region *region)
{
	/* A provider may allocate even here, and a connection's lock may be held. */
	unsigned int noio = memalloc_noio_save();

	ib_dereg_mr(region->mr);
	memalloc_noio_restore(noio);
	kfree(region);
}

static void wake_waiters(struct o2ib_pool *pool)
{
	struct o2ib_pool_waiter *waiter, *next;

	lockdep_assert_held(&pool->regions_lock);
	list_for_each_entry_safe(waiter, next, &pool->waiters, node) {
		list_del_init(&waiter->node);
		queue_work(o2ib_reclaim_wq, &waiter->work);
	}
}

static void shrink_later(struct o2ib_pool *pool)
{
	queue_delayed_work(o2ib_reclaim_wq, &pool->shrink,
			   (unsigned long)READ_ONCE(o2ib_params.pool_idle) * HZ);
}

static u32 shortfall(struct o2ib_pool *pool)
{
	lockdep_assert_held(&pool->regions_lock);
	if (pool->size < FLOOR)
		return FLOOR - pool->size;
	return list_empty(&pool->free) ? min(pool->size, GROW_MAX) : 0;
}

static void grow(struct work_struct *work)
{
	struct o2ib_pool *pool = container_of(work, struct o2ib_pool, grow.work);
	bool gaps = o2ib_params.use_fastreg_gaps && pool->dev->regions.gaps;
	unsigned int noio = memalloc_noio_save();
	u32 wanted, made;
	LIST_HEAD(fresh);

	spin_lock(&pool->regions_lock);
	wanted = shortfall(pool);
	spin_unlock(&pool->regions_lock);

	for (made = 0; made < wanted; made++) {
		struct o2ib_region *region = region_create(pool->dev, gaps);

		if (!region)
			break;
		list_add(&region->node, &fresh);
	}
	memalloc_noio_restore(noio);

	spin_lock(&pool->regions_lock);
	if (made) {
		list_splice_tail(&fresh, &pool->free);
		pool->size += made;
		atomic_long_add(made, &pool->history->grown);
		o2ib_trace_pool_grow(pool, made);
		wake_waiters(pool);
	}
	if (made < wanted) {
		atomic_long_inc(&pool->history->failures);
		o2ib_trace_pool_fail(pool, wanted - made);
	}
	if (pool->size > FLOOR)
		shrink_later(pool);
	if (!list_empty(&pool->waiters))
		queue_delayed_work(o2ib_reclaim_wq, &pool->grow, GROW_RETRY);
	spin_unlock(&pool->regions_lock);
}

static void shrink_to(struct o2ib_pool *pool, u32 size)
{
	struct o2ib_region *region, *next;
	LIST_HEAD(surplus);
	u32 count = 0;

	spin_lock(&pool->regions_lock);
	for (; pool->size > size && !list_empty(&pool->free); pool->size--, count++)
		list_move(pool->free.prev, &surplus);
	atomic_long_add(count, &pool->history->shrunk);
	if (count)
		o2ib_trace_pool_shrink(pool, count);
	spin_unlock(&pool->regions_lock);

	list_for_each_entry_safe(region, next, &surplus, node)
		region_destroy(region);
}

/* Give back what was not needed at any time in the last period. */
static void shrink(struct work_struct *work)
{
	struct o2ib_pool *pool = container_of(work, struct o2ib_pool, shrink.work);
	u32 needed;

	spin_lock(&pool->regions_lock);
	needed = max(pool->peak, FLOOR);
	pool->peak = pool->in_use;
	spin_unlock(&pool->regions_lock);

	shrink_to(pool, needed);
	if (needed > FLOOR)
		shrink_later(pool);
}

struct o2ib_pool *o2ib_pool_create(struct o2ib_dev *dev, struct o2ib_pool_history *history)
{
	struct o2ib_pool *pool = kzalloc(sizeof(*pool), GFP_NOIO);

	if (!pool)
		return NULL;
	pool->dev = dev;
	pool->history = history;
	spin_lock_init(&pool->regions_lock);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->waiters);
	INIT_DELAYED_WORK(&pool->grow, grow);
	INIT_DELAYED_WORK(&pool->shrink, shrink);
	queue_delayed_work(o2ib_reclaim_wq, &pool->grow, 0);
	return pool;
}

void o2ib_pool_destroy(struct o2ib_pool *pool)
{
	cancel_delayed_work_sync(&pool->grow);
	cancel_delayed_work_sync(&pool->shrink);
	shrink_to(pool, 0);
	WARN_ON_ONCE(pool->size);
	kfree(pool);
}

/* If the pool is empty it starts to grow, and @waiter is told when to retry. */
struct o2ib_region *o2ib_pool_take(struct o2ib_pool *pool, struct o2ib_pool_waiter *waiter)
{
	struct o2ib_region *region;

	spin_lock(&pool->regions_lock);
	region = list_first_entry_or_null(&pool->free, struct o2ib_region, node);
	if (region) {
		list_del(&region->node);
		pool->in_use++;
		pool->peak = max(pool->peak, pool->in_use);
		if (pool->in_use > READ_ONCE(pool->history->peak))
			WRITE_ONCE(pool->history->peak, pool->in_use);
		o2ib_trace_pool_use(pool);
	} else if (list_empty(&waiter->node)) {
		list_add_tail(&waiter->node, &pool->waiters);
		pool->waits++;
		atomic_long_inc(&pool->history->waits);
		queue_delayed_work(o2ib_reclaim_wq, &pool->grow, 0);
	}
	spin_unlock(&pool->regions_lock);
	return region;
}

/* For a region whose key is known to be dead. */
void o2ib_pool_return(struct o2ib_pool *pool, struct o2ib_region *region)
{
	if (region->single_use) {
		region_destroy(region);
		return;
	}

	spin_lock(&pool->regions_lock);
	list_add(&region->node, &pool->free);
	pool->in_use--;
	o2ib_trace_pool_use(pool);
	wake_waiters(pool);
	spin_unlock(&pool->regions_lock);
}

/* After a flush nobody knows which key the device holds, so the region goes. */
void o2ib_pool_discard(struct o2ib_pool *pool, struct o2ib_region *region)
{
	bool pooled = !region->single_use;

	region_destroy(region);
	if (!pooled)
		return;

	spin_lock(&pool->regions_lock);
	pool->in_use--;
	pool->size--;
	atomic_long_inc(&pool->history->shrunk);
	o2ib_trace_pool_shrink(pool, 1);
	if (pool->size < FLOOR)
		queue_delayed_work(o2ib_reclaim_wq, &pool->grow, 0);
	spin_unlock(&pool->regions_lock);
}

bool o2ib_pool_is_waiting(struct o2ib_pool *pool, struct o2ib_pool_waiter *waiter)
{
	bool waiting;

	spin_lock(&pool->regions_lock);
	waiting = !list_empty(&waiter->node);
	spin_unlock(&pool->regions_lock);
	return waiting;
}

/* The caller must not take again with this waiter. */
void o2ib_pool_stop_waiting(struct o2ib_pool *pool, struct o2ib_pool_waiter *waiter)
{
	spin_lock(&pool->regions_lock);
	list_del_init(&waiter->node);
	spin_unlock(&pool->regions_lock);
	cancel_work_sync(&waiter->work);
}
