// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "sched.h"
#include "spares.h"
#include "lnd/params.h"

void o2ib_spares_trim_later(struct o2ib_spares *spares)
{
	queue_delayed_work(o2ib_reclaim_wq, &spares->trim,
			   (unsigned long)READ_ONCE(o2ib_params.pool_idle) * HZ);
}

static void o2ib_spares_trim_work(struct work_struct *work)
{
	struct o2ib_spares *spares = container_of(work, struct o2ib_spares, trim.work);
	int surplus = atomic_read(&spares->count) - O2IB_SPARES_KEPT;

	for (; surplus > 0; surplus--) {
		kfree(o2ib_spares_take(spares));
		cond_resched();
	}
	if (atomic_read(&spares->count) > O2IB_SPARES_KEPT)
		o2ib_spares_trim_later(spares);
}

void o2ib_spares_init(struct o2ib_spares *spares)
{
	spin_lock_init(&spares->lock);
	INIT_DELAYED_WORK(&spares->trim, o2ib_spares_trim_work);
}

/* No message is left. */
void o2ib_spares_destroy(struct o2ib_spares *spares)
{
	struct llist_node *node, *next;

	cancel_delayed_work_sync(&spares->trim);
	llist_for_each_safe(node, next, llist_del_all(&spares->list))
		kfree(node);
}
