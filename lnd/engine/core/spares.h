/* SPDX-License-Identifier: GPL-2.0 */
/* Memory from kmalloc() that starts with a list node, kept for a partition's next messages. */
#ifndef O2IB_SPARES_H
#define O2IB_SPARES_H

#include <linux/llist.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* Those beyond it are freed once in each pool_idle. */
#define O2IB_SPARES_KEPT	1024

struct o2ib_spares {
	struct llist_head list;
	atomic_t count;
	spinlock_t lock;		/* for takers */
	struct delayed_work trim;
};

void o2ib_spares_init(struct o2ib_spares *spares);
void o2ib_spares_destroy(struct o2ib_spares *spares);
void o2ib_spares_trim_later(struct o2ib_spares *spares);

/* NULL if there is none. */
static __always_inline struct llist_node *o2ib_spares_take(struct o2ib_spares *spares)
{
	struct llist_node *node;

	spin_lock(&spares->lock);
	node = llist_del_first(&spares->list);
	spin_unlock(&spares->lock);
	if (likely(node))
		atomic_dec(&spares->count);
	return node;
}

static __always_inline void o2ib_spares_keep(struct o2ib_spares *spares, struct llist_node *node)
{
	/* One that was kept would hide a use after its end. */
	if (IS_ENABLED(CONFIG_KASAN)) {
		kfree(node);
		return;
	}
	if (unlikely(atomic_fetch_inc(&spares->count) == O2IB_SPARES_KEPT))
		o2ib_spares_trim_later(spares);
	llist_add(node, &spares->list);
}

#endif
