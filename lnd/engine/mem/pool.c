// SPDX-License-Identifier: GPL-2.0
/* Making a region is a firmware command on most adapters, so it is done ahead of need. */
#include <linux/sched/mm.h>

#include "device.h"
#include "pool.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/reserve.h"
#include "lnd/engine/core/sched.h"
#include "lnd/params.h"

/* Always kept, for the start of a burst, and so that writeback can go on with no memory. */
#define RESERVE_EACH	32U
#define RESERVE_MAX	256U

#define GROW_MAX	64U
#define GROW_RETRY	(HZ / 10)

static void trace_pool(void (*trace)(const struct o2ib_rec_pool *rec),
		       const struct o2ib_pool *pool, u32 count)
{
	struct o2ib_rec_pool rec = {
		.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.partition = pool->history->partition,
		.count = count,
		.size = pool->size,
		.in_use = pool->in_use,
		.waits = pool->waits,
	};

	strscpy(rec.device, pool->dev->ib->name, sizeof(rec.device));
	trace(&rec);
}

static void trace_use(const struct o2ib_pool *pool)
{
	if (trace_o2ib_mr_pool_use_enabled())
		trace_pool(trace_o2ib_mr_pool_use, pool, 0);
}

static struct o2ib_region *region_create(struct o2ib_pool *pool, bool gaps)
{
	struct o2ib_region *region = kzalloc_node(sizeof(*region), GFP_KERNEL, pool->numa_node);

	if (!region)
		return NULL;
	region->mr = ib_alloc_mr(pool->dev->pd, gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG,
				 pool->dev->regions.pages);
	if (IS_ERR(region->mr)) {
		kfree(region);
		return NULL;
	}
	return region;
}

static void region_destroy(struct o2ib_region *region)
{
	/* A provider may allocate even here. */
	unsigned int noio = memalloc_noio_save();

	ib_dereg_mr(region->mr);
	memalloc_noio_restore(noio);
	kfree(region);
}

static u32 floor_of(const struct o2ib_pool *pool)
{
	return min(pool->reserve, RESERVE_MAX);
}

static u32 shortfall(const struct o2ib_pool *pool)
{
	u32 step = min(pool->size, GROW_MAX);

	lockdep_assert_held(&pool->regions_lock);
	if (pool->size < floor_of(pool))
		return floor_of(pool) - pool->size;
	if (pool->size < pool->demand && 4 * pool->in_use > 3 * pool->size)
		return min(step, pool->demand - pool->size);
	/* A credit comes back before its region, if the key is invalidated here. */
	return o2ib_line_is_empty(&pool->line) ? 0 : step;
}

static void grow_if_short(struct o2ib_pool *pool)
{
	if (!shortfall(pool))
		return;
	pool->ran_low = true;
	queue_delayed_work(o2ib_reclaim_wq, &pool->grow, 0);
}

static void shrink_later(struct o2ib_pool *pool)
{
	lockdep_assert_held(&pool->regions_lock);
	if (pool->size > floor_of(pool) || pool->size_for_gaps)
		queue_delayed_work(o2ib_reclaim_wq, &pool->shrink,
				   (unsigned long)READ_ONCE(o2ib_params.pool_idle) * HZ);
}

static u32 unused(const struct o2ib_pool *pool)
{
	lockdep_assert_held(&pool->regions_lock);
	return pool->size - pool->in_use;
}

static bool add_region(struct o2ib_pool *pool)
{
	struct o2ib_region *region = region_create(pool, pool->takes_gaps);

	if (!region)
		return false;
	spin_lock(&pool->regions_lock);
	list_add_tail(&region->node, &pool->free);
	pool->size++;
	atomic_long_inc(&pool->history->grown);
	o2ib_line_call(&pool->line, unused(pool));
	spin_unlock(&pool->regions_lock);
	return true;
}

static void o2ib_pool_grow_work(struct work_struct *work)
{
	struct o2ib_pool *pool = container_of(work, struct o2ib_pool, grow.work);
	struct o2ib_alloc_scope scope;
	u32 wanted, made = 0;
	bool asked, lacking;

	spin_lock(&pool->regions_lock);
	wanted = shortfall(pool);
	lacking = pool->size < floor_of(pool);
	asked = pool->ran_low;
	pool->ran_low = false;
	spin_unlock(&pool->regions_lock);

	/* A new connection waits for the floor, which is small and fixed. */
	scope = o2ib_scope_enter(lacking && o2ib_memory_is_short());
	while (made < wanted && add_region(pool))
		made++;
	o2ib_scope_leave(scope);

	spin_lock(&pool->regions_lock);
	if (made)
		trace_pool(trace_o2ib_mr_pool_grow, pool, made);
	if (made < wanted) {
		atomic_long_inc(&pool->history->failures);
		trace_pool(trace_o2ib_mr_pool_fail, pool, wanted - made);
	}
	/* While this is pending, nobody else starts a try that would fail too. */
	if (made < wanted && (asked || !o2ib_line_is_empty(&pool->line)))
		mod_delayed_work(o2ib_reclaim_wq, &pool->grow, GROW_RETRY);
	else if (made == wanted)
		grow_if_short(pool);
	shrink_later(pool);
	spin_unlock(&pool->regions_lock);
}

static void shrink_to(struct o2ib_pool *pool, u32 size)
{
	struct o2ib_region *region, *next;
	LIST_HEAD(surplus);
	u32 count = 0;

	spin_lock(&pool->regions_lock);
	size = max3(size, floor_of(pool), pool->in_use + pool->line.called);
	for (; pool->size > size && !list_empty(&pool->free); pool->size--, count++)
		list_move(pool->free.prev, &surplus);
	atomic_long_add(count, &pool->history->shrunk);
	if (count)
		trace_pool(trace_o2ib_mr_pool_shrink, pool, count);
	for (; !pool->had_gaps && !list_empty(&pool->free_for_gaps); pool->size_for_gaps--)
		list_move(pool->free_for_gaps.next, &surplus);
	pool->had_gaps = false;
	spin_unlock(&pool->regions_lock);

	list_for_each_entry_safe(region, next, &surplus, node)
		region_destroy(region);
}

/* Give back what was not needed in the last period, short of where the pool would grow. */
static void o2ib_pool_shrink_work(struct work_struct *work)
{
	struct o2ib_pool *pool = container_of(work, struct o2ib_pool, shrink.work);
	u32 needed;

	spin_lock(&pool->regions_lock);
	needed = DIV_ROUND_UP(4 * pool->peak, 3);
	pool->peak = pool->in_use;
	spin_unlock(&pool->regions_lock);

	shrink_to(pool, needed);
	spin_lock(&pool->regions_lock);
	shrink_later(pool);
	spin_unlock(&pool->regions_lock);
}

struct o2ib_pool *o2ib_pool_create(struct o2ib_dev *dev, struct o2ib_pool_history *history,
				   const struct o2ib_sched *sched)
{
	struct o2ib_pool *pool = kzalloc_node(sizeof(*pool), GFP_NOIO, sched->numa_node);

	if (!pool)
		return NULL;
	pool->dev = dev;
	pool->history = history;
	pool->numa_node = sched->numa_node;
	pool->takes_gaps = o2ib_params.use_fastreg_gaps && dev->regions.gaps;
	mutex_init(&pool->cqs.lock);
	INIT_LIST_HEAD(&pool->cqs.list);
	/* Many drivers give vector n to CPU n, so that is the first guess. */
	pool->cqs.next_vector = cpumask_first(sched->cpus);
	o2ib_blocks_init(&pool->blocks, sched->numa_node);
	o2ib_msgpool_init(&pool->sends, dev, sched->numa_node, DMA_TO_DEVICE, &history->sends);
	o2ib_msgpool_init(&pool->receives, dev, sched->numa_node, DMA_FROM_DEVICE,
			  &history->receives);
	spin_lock_init(&pool->regions_lock);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->free_for_gaps);
	o2ib_line_init(&pool->line);
	INIT_DELAYED_WORK(&pool->grow, o2ib_pool_grow_work);
	INIT_DELAYED_WORK(&pool->shrink, o2ib_pool_shrink_work);
	return pool;
}

void o2ib_pool_destroy(struct o2ib_pool *pool)
{
	cancel_delayed_work_sync(&pool->grow);
	cancel_delayed_work_sync(&pool->shrink);
	pool->had_gaps = false;
	shrink_to(pool, 0);
	WARN_ON_ONCE(pool->size || pool->size_for_gaps);
	o2ib_blocks_free(&pool->blocks);
	o2ib_msgpool_destroy(&pool->sends);
	o2ib_msgpool_destroy(&pool->receives);
	kfree(pool);
}

/* A connection has a depth of its own GETs, and one of the peer's PUTs. Waits for its reserve. */
void o2ib_pool_expect(struct o2ib_pool *pool, u32 depth)
{
	bool lacking;

	spin_lock(&pool->regions_lock);
	pool->demand += 2 * depth;
	pool->reserve += min(2 * depth, RESERVE_EACH);
	lacking = pool->size < floor_of(pool);
	grow_if_short(pool);
	spin_unlock(&pool->regions_lock);
	if (lacking)
		flush_delayed_work(&pool->grow);
}

void o2ib_pool_forget(struct o2ib_pool *pool, u32 depth)
{
	spin_lock(&pool->regions_lock);
	pool->demand -= 2 * depth;
	pool->reserve -= min(2 * depth, RESERVE_EACH);
	shrink_later(pool);
	spin_unlock(&pool->regions_lock);
}

/* If the pool is empty, @waiter is told when to try again. */
struct o2ib_region *o2ib_pool_take(struct o2ib_pool *pool, struct o2ib_waiter *waiter)
{
	struct o2ib_region *region = NULL;

	spin_lock(&pool->regions_lock);
	if (o2ib_line_may_take(&pool->line, waiter, unused(pool)))
		region = list_first_entry_or_null(&pool->free, struct o2ib_region, node);
	if (region) {
		list_del(&region->node);
		pool->in_use++;
		pool->peak = max(pool->peak, pool->in_use);
		if (pool->in_use > READ_ONCE(pool->history->peak))
			WRITE_ONCE(pool->history->peak, pool->in_use);
		trace_use(pool);
	} else if (o2ib_line_join(&pool->line, waiter)) {
		pool->waits++;
		atomic_long_inc(&pool->history->waits);
	}
	grow_if_short(pool);
	spin_unlock(&pool->regions_lock);
	return region;
}

/* Gaps are rare, so the first of these are made on demand. Call it with no lock held. */
struct o2ib_region *o2ib_pool_take_for_gaps(struct o2ib_pool *pool)
{
	struct o2ib_region *region;

	spin_lock(&pool->regions_lock);
	pool->had_gaps = true;
	region = list_first_entry_or_null(&pool->free_for_gaps, struct o2ib_region, node);
	if (region)
		list_del(&region->node);
	spin_unlock(&pool->regions_lock);
	if (region)
		return region;

	region = region_create(pool, true);
	if (!region)
		return NULL;
	region->for_gaps = true;
	spin_lock(&pool->regions_lock);
	pool->size_for_gaps++;
	shrink_later(pool);
	spin_unlock(&pool->regions_lock);
	return region;
}

/* For a region whose key is known to be dead. */
void o2ib_pool_return(struct o2ib_pool *pool, struct o2ib_region *region)
{
	spin_lock(&pool->regions_lock);
	if (region->for_gaps) {
		list_add(&region->node, &pool->free_for_gaps);
	} else {
		list_add(&region->node, &pool->free);
		pool->in_use--;
		trace_use(pool);
		o2ib_line_call(&pool->line, unused(pool));
	}
	spin_unlock(&pool->regions_lock);
}

/* After a flush nobody knows which key the device holds, so the region goes. */
void o2ib_pool_discard(struct o2ib_pool *pool, struct o2ib_region *region)
{
	bool for_gaps = region->for_gaps;

	region_destroy(region);
	spin_lock(&pool->regions_lock);
	if (for_gaps) {
		pool->size_for_gaps--;
	} else {
		pool->in_use--;
		pool->size--;
		atomic_long_inc(&pool->history->shrunk);
		trace_pool(trace_o2ib_mr_pool_shrink, pool, 1);
		grow_if_short(pool);
	}
	spin_unlock(&pool->regions_lock);
}

bool o2ib_pool_is_waiting(struct o2ib_pool *pool, struct o2ib_waiter *waiter)
{
	bool waiting;

	spin_lock(&pool->regions_lock);
	waiting = o2ib_waiter_waits(waiter);
	spin_unlock(&pool->regions_lock);
	return waiting;
}

/* It waits again only if it is used to take again. */
void o2ib_pool_stop_waiting(struct o2ib_pool *pool, struct o2ib_waiter *waiter)
{
	spin_lock(&pool->regions_lock);
	o2ib_line_leave(&pool->line, waiter, unused(pool));
	spin_unlock(&pool->regions_lock);
}
