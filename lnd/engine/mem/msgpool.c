// SPDX-License-Identifier: GPL-2.0
/* A taker holds its connection's lock, so buffers are made and mapped elsewhere, ahead of need. */
#include <linux/mm.h>

#include "msgpool.h"
#include "lnd/engine/core/reserve.h"
#include "lnd/engine/core/sched.h"
#include "lnd/params.h"

/* Always kept, for the start of a burst, and so that writeback can go on with no memory. */
#define RESERVE		128

#define GROW_MIN	16U
#define GROW_RETRY	(HZ / 10)

/* One that the pool does not count. Call it within memalloc_noio_save(). */
struct o2ib_msgbuf *o2ib_msgbuf_create(struct o2ib_msgpool *pool, size_t head_size)
{
	struct o2ib_msgbuf *buf = kzalloc_node(head_size, GFP_KERNEL, pool->numa_node);

	if (!buf)
		return NULL;
	if (o2ib_dma_msg_create(pool->dev, &buf->dma, pool->dir, pool->numa_node)) {
		kfree(buf);
		return NULL;
	}
	o2ib_dma_msg_to_cpu(pool->dev, &buf->dma, O2IB_MSG_SIZE);
	return buf;
}

/* It has been unmapped. */
void o2ib_msgbuf_free(struct o2ib_msgbuf *buf)
{
	o2ib_dma_msg_free(&buf->dma);
	kfree(buf);
}

static u32 floor_of(const struct o2ib_msgpool *pool)
{
	return min(pool->demand, pool->reserve);
}

/*
 * Whether it holds more than the node has left. Credits promise far more than a
 * large server may have, and a burst can be served with less, only more slowly.
 */
bool o2ib_msgpool_is_too_large(const struct o2ib_msgpool *pool)
{
	return (u64)READ_ONCE(pool->size) * O2IB_MSG_SIZE > (u64)si_mem_available() * PAGE_SIZE;
}

static u32 shortfall(const struct o2ib_msgpool *pool)
{
	lockdep_assert_held(&pool->buffers_lock);
	if (pool->size < floor_of(pool))
		return floor_of(pool) - pool->size;
	if (o2ib_msgpool_runs_low(pool))
		return min(max(pool->size / 4, GROW_MIN), pool->demand - pool->size);
	/* Some may be posted for connections that have gone. */
	return !o2ib_line_is_empty(&pool->line);
}

static void grow_if_short(struct o2ib_msgpool *pool)
{
	if (shortfall(pool))
		queue_delayed_work(o2ib_reclaim_wq, &pool->grow, 0);
}

static void shrink_later(struct o2ib_msgpool *pool)
{
	lockdep_assert_held(&pool->buffers_lock);
	if (pool->size > floor_of(pool))
		queue_delayed_work(o2ib_reclaim_wq, &pool->shrink,
				   (unsigned long)READ_ONCE(o2ib_params.pool_idle) * HZ);
}

void o2ib_msgpool_wake(struct o2ib_msgpool *pool)
{
	lockdep_assert_held(&pool->buffers_lock);
	o2ib_line_call(&pool->line, o2ib_msgpool_unused(pool));
}

static bool add_buffer(struct o2ib_msgpool *pool, size_t head_size)
{
	struct o2ib_msgbuf *buf = o2ib_msgbuf_create(pool, head_size);

	if (!buf)
		return false;
	spin_lock(&pool->buffers_lock);
	hlist_add_head(&buf->node, &pool->free);
	pool->size++;
	o2ib_msgpool_wake(pool);
	spin_unlock(&pool->buffers_lock);
	return true;
}

/* Receives are held back by their takers, since a new queue needs some whatever others hold. */
static bool may_grow(const struct o2ib_msgpool *pool)
{
	return pool->dir == DMA_FROM_DEVICE || !o2ib_msgpool_is_too_large(pool);
}

static void o2ib_msgpool_grow_work(struct work_struct *work)
{
	struct o2ib_msgpool *pool = container_of(work, struct o2ib_msgpool, grow.work);
	struct o2ib_alloc_scope scope;
	u32 wanted, head_size;
	bool lacking;

	spin_lock(&pool->buffers_lock);
	wanted = shortfall(pool);
	lacking = pool->size < floor_of(pool);
	head_size = pool->head_size;
	spin_unlock(&pool->buffers_lock);

	/* A new connection waits for the floor, which is small and fixed. */
	scope = o2ib_scope_enter(lacking && o2ib_memory_is_short());
	for (; wanted && (lacking || may_grow(pool)) && add_buffer(pool, head_size); wanted--)
		cond_resched();
	o2ib_scope_leave(scope);

	spin_lock(&pool->buffers_lock);
	if (wanted) {
		atomic_long_inc(&pool->history->failures);
		/* While this is pending, nobody else starts a try that would fail too. */
		mod_delayed_work(o2ib_reclaim_wq, &pool->grow, GROW_RETRY);
	} else {
		grow_if_short(pool);
	}
	shrink_later(pool);
	spin_unlock(&pool->buffers_lock);
}

static bool drop_one(struct o2ib_msgpool *pool, u32 needed)
{
	struct o2ib_msgbuf *buf = NULL;

	spin_lock(&pool->buffers_lock);
	if (pool->size > max3(needed, floor_of(pool), pool->in_use + pool->line.called))
		buf = o2ib_msgpool_pop(pool);
	pool->size -= !!buf;
	spin_unlock(&pool->buffers_lock);
	if (!buf)
		return false;

	o2ib_dma_msg_unmap(pool->dev, &buf->dma);
	o2ib_msgbuf_free(buf);
	cond_resched();
	return true;
}

/* Give back what was not needed in the last period, short of where the pool would grow. */
static void o2ib_msgpool_shrink_work(struct work_struct *work)
{
	struct o2ib_msgpool *pool = container_of(work, struct o2ib_msgpool, shrink.work);
	u32 needed;

	spin_lock(&pool->buffers_lock);
	needed = min(DIV_ROUND_UP(8 * pool->peak, 7), pool->demand);
	pool->peak = pool->in_use;
	spin_unlock(&pool->buffers_lock);

	while (drop_one(pool, needed))
		;
	spin_lock(&pool->buffers_lock);
	grow_if_short(pool);
	shrink_later(pool);
	spin_unlock(&pool->buffers_lock);
}

void o2ib_msgpool_init(struct o2ib_msgpool *pool, struct o2ib_dev *dev, int numa_node,
		       enum dma_data_direction dir, struct o2ib_msgpool_history *history)
{
	pool->dev = dev;
	pool->history = history;
	pool->numa_node = numa_node;
	pool->dir = dir;
	pool->reserve = RESERVE;
	spin_lock_init(&pool->buffers_lock);
	o2ib_line_init(&pool->line);
	INIT_DELAYED_WORK(&pool->grow, o2ib_msgpool_grow_work);
	INIT_DELAYED_WORK(&pool->shrink, o2ib_msgpool_shrink_work);
}

/* It has no demand and no waiter, so the shrink's work can no longer start the other. */
void o2ib_msgpool_destroy(struct o2ib_msgpool *pool)
{
	cancel_delayed_work_sync(&pool->grow);
	cancel_delayed_work_sync(&pool->shrink);
	while (drop_one(pool, 0))
		;
	WARN_ON_ONCE(pool->size);
}

void o2ib_msgpool_reserve(struct o2ib_msgpool *pool, int change)
{
	spin_lock(&pool->buffers_lock);
	pool->reserve += change;
	shrink_later(pool);
	spin_unlock(&pool->buffers_lock);
}

/*
 * A connection may use @count at once. Waits for the reserve, and returns -ENOMEM
 * if a try at that has failed. Either way @count must be forgotten later.
 */
int o2ib_msgpool_expect(struct o2ib_msgpool *pool, u32 count, size_t head_size)
{
	long failures = atomic_long_read(&pool->history->failures);
	bool lacking;

	spin_lock(&pool->buffers_lock);
	pool->head_size = head_size;
	pool->demand += count;
	lacking = pool->size < floor_of(pool);
	grow_if_short(pool);
	spin_unlock(&pool->buffers_lock);
	if (lacking)
		flush_delayed_work(&pool->grow);
	return atomic_long_read(&pool->history->failures) == failures ? 0 : -ENOMEM;
}

void o2ib_msgpool_forget(struct o2ib_msgpool *pool, u32 count)
{
	spin_lock(&pool->buffers_lock);
	pool->demand -= count;
	shrink_later(pool);
	spin_unlock(&pool->buffers_lock);
}

/* Under the pool's lock, for a taker that found it low; with the @waiter if it was empty. */
void o2ib_msgpool_ran_low(struct o2ib_msgpool *pool, struct o2ib_waiter *waiter)
{
	if (waiter && o2ib_line_join(&pool->line, waiter))
		atomic_long_inc(&pool->history->waits);
	grow_if_short(pool);
}

/* One that was taken will not come back. Its taker unmaps and frees it. */
void o2ib_msgpool_disown(struct o2ib_msgpool *pool)
{
	spin_lock(&pool->buffers_lock);
	pool->in_use--;
	pool->size--;
	grow_if_short(pool);
	spin_unlock(&pool->buffers_lock);
}

/* If @waiter has left what was kept for it. One that was called just now will run again. */
void o2ib_msgpool_pass_on(struct o2ib_msgpool *pool, struct o2ib_waiter *waiter)
{
	spin_lock(&pool->buffers_lock);
	if (waiter->called)
		o2ib_line_leave(&pool->line, waiter, o2ib_msgpool_unused(pool));
	grow_if_short(pool);
	spin_unlock(&pool->buffers_lock);
}

/* Returns whether it was waiting. It waits again only if it is used to take again. */
bool o2ib_msgpool_stop_waiting(struct o2ib_msgpool *pool, struct o2ib_waiter *waiter)
{
	bool waited;

	spin_lock(&pool->buffers_lock);
	waited = o2ib_waiter_waits(waiter);
	o2ib_line_leave(&pool->line, waiter, o2ib_msgpool_unused(pool));
	spin_unlock(&pool->buffers_lock);
	return waited;
}
