/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Those who wait at an empty pool, under its lock. What comes free is kept for
 * the first of them, or a busy taker would have it again before that one ran.
 */
#ifndef O2IB_LINE_H
#define O2IB_LINE_H

#include <linux/list.h>

/* @wake is called under the pool's lock. The waiter must then take, or leave the line. */
struct o2ib_waiter {
	struct list_head node;
	void (*wake)(struct o2ib_waiter *waiter);
	bool called;			/* one is kept for it; also read without the lock */
};

struct o2ib_line {
	struct list_head waiters;	/* that have not been called */
	u32 called;
};

static inline void o2ib_waiter_init(struct o2ib_waiter *waiter,
				    void (*wake)(struct o2ib_waiter *waiter))
{
	INIT_LIST_HEAD(&waiter->node);
	waiter->wake = wake;
}

/* Without the pool's lock, only a hint. */
static inline bool o2ib_waiter_waits(const struct o2ib_waiter *waiter)
{
	return !list_empty(&waiter->node);
}

static inline void o2ib_line_init(struct o2ib_line *line)
{
	INIT_LIST_HEAD(&line->waiters);
}

static inline bool o2ib_line_is_empty(const struct o2ib_line *line)
{
	return list_empty(&line->waiters);
}

/* @free counts those that are kept too. */
static __always_inline bool o2ib_line_may_take(struct o2ib_line *line, struct o2ib_waiter *waiter,
					       u32 free)
{
	if (likely(!line->called))
		return true;
	if (!waiter->called)
		return free > line->called;
	WRITE_ONCE(waiter->called, false);
	line->called--;
	return true;
}

/* Returns false if it was there already. */
static inline bool o2ib_line_join(struct o2ib_line *line, struct o2ib_waiter *waiter)
{
	if (o2ib_waiter_waits(waiter))
		return false;
	list_add_tail(&waiter->node, &line->waiters);
	return true;
}

/* After each that comes free, or is no longer kept. */
static inline void o2ib_line_call(struct o2ib_line *line, u32 free)
{
	struct o2ib_waiter *waiter;

	waiter = list_first_entry_or_null(&line->waiters, struct o2ib_waiter, node);
	if (!waiter || free <= line->called)
		return;
	list_del_init(&waiter->node);
	WRITE_ONCE(waiter->called, true);
	line->called++;
	waiter->wake(waiter);
}

/* What was kept for @waiter is the next one's. */
static inline void o2ib_line_leave(struct o2ib_line *line, struct o2ib_waiter *waiter, u32 free)
{
	list_del_init(&waiter->node);
	line->called -= waiter->called;
	WRITE_ONCE(waiter->called, false);
	o2ib_line_call(line, free);
}

#endif
