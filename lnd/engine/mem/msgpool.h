/* SPDX-License-Identifier: GPL-2.0 */
/* Mapped message buffers, of one direction, that a partition's connections share on a device. */
#ifndef O2IB_MSGPOOL_H
#define O2IB_MSGPOOL_H

#include <linux/workqueue.h>

#include "dma.h"
#include "line.h"

/* The start of a send slot or a receive. A free one is the CPU's. */
struct o2ib_msgbuf {
	struct hlist_node node;		/* in the pool's list, or its taker's */
	struct o2ib_dma_msg dma;
};

/* It outlives the pool. */
struct o2ib_msgpool_history {
	atomic_long_t waits;
	atomic_long_t failures;
};

struct o2ib_msgpool {
	struct o2ib_dev *dev;
	struct o2ib_msgpool_history *history;
	int numa_node;
	enum dma_data_direction dir;
	struct delayed_work grow;
	struct delayed_work shrink;

	spinlock_t buffers_lock;	/* covers all below */
	struct hlist_head free;
	struct o2ib_line line;
	u32 head_size;			/* of what each buffer is the start of */
	u32 size;
	u32 in_use;
	u32 peak;			/* of @in_use, since the last shrink */
	u32 demand;			/* what its connections could use at once */
	u32 reserve;			/* that is always kept, as far as @demand goes */
};

struct o2ib_msgbuf *o2ib_msgbuf_create(struct o2ib_msgpool *pool, size_t head_size);
void o2ib_msgbuf_free(struct o2ib_msgbuf *buf);

void o2ib_msgpool_init(struct o2ib_msgpool *pool, struct o2ib_dev *dev, int numa_node,
		       enum dma_data_direction dir, struct o2ib_msgpool_history *history);
void o2ib_msgpool_destroy(struct o2ib_msgpool *pool);
void o2ib_msgpool_reserve(struct o2ib_msgpool *pool, int change);
int o2ib_msgpool_expect(struct o2ib_msgpool *pool, u32 count, size_t head_size);
void o2ib_msgpool_forget(struct o2ib_msgpool *pool, u32 count);

bool o2ib_msgpool_is_too_large(const struct o2ib_msgpool *pool);
void o2ib_msgpool_disown(struct o2ib_msgpool *pool);
void o2ib_msgpool_pass_on(struct o2ib_msgpool *pool, struct o2ib_waiter *waiter);
bool o2ib_msgpool_stop_waiting(struct o2ib_msgpool *pool, struct o2ib_waiter *waiter);

/* These five need the pool's lock. */
void o2ib_msgpool_ran_low(struct o2ib_msgpool *pool, struct o2ib_waiter *waiter);
void o2ib_msgpool_wake(struct o2ib_msgpool *pool);

static inline u32 o2ib_msgpool_unused(const struct o2ib_msgpool *pool)
{
	return pool->size - pool->in_use;
}

static inline bool o2ib_msgpool_runs_low(const struct o2ib_msgpool *pool)
{
	return pool->size < pool->demand && 8 * pool->in_use > 7 * pool->size;
}

static inline struct o2ib_msgbuf *o2ib_msgpool_pop(struct o2ib_msgpool *pool)
{
	struct o2ib_msgbuf *buf = hlist_entry_safe(pool->free.first, struct o2ib_msgbuf, node);

	if (buf)
		__hlist_del(&buf->node);
	return buf;
}

/* If the pool is empty, @waiter is told when to try again. */
static __always_inline struct o2ib_msgbuf *o2ib_msgpool_take(struct o2ib_msgpool *pool,
							     struct o2ib_waiter *waiter)
{
	struct o2ib_msgbuf *buf = NULL;

	spin_lock(&pool->buffers_lock);
	if (o2ib_line_may_take(&pool->line, waiter, o2ib_msgpool_unused(pool)))
		buf = o2ib_msgpool_pop(pool);
	if (buf && ++pool->in_use > pool->peak)
		pool->peak = pool->in_use;
	if (unlikely(!buf || o2ib_msgpool_runs_low(pool)))
		o2ib_msgpool_ran_low(pool, buf ? NULL : waiter);
	spin_unlock(&pool->buffers_lock);
	return buf;
}

static __always_inline void o2ib_msgpool_return(struct o2ib_msgpool *pool, struct o2ib_msgbuf *buf)
{
	spin_lock(&pool->buffers_lock);
	hlist_add_head(&buf->node, &pool->free);
	pool->in_use--;
	if (unlikely(!o2ib_line_is_empty(&pool->line)))
		o2ib_msgpool_wake(pool);
	spin_unlock(&pool->buffers_lock);
}

#endif
