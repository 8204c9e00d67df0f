// SPDX-License-Identifier: GPL-2.0
/* A node whose memory has run out, on which no worker can be started, or whose sender gets no CPU. */
#include "strict.h"

#include <linux/delay.h>

#define QUEUES_MAX	4

static bool no_memory;
module_param(no_memory, bool, 0644);
MODULE_PARM_DESC(no_memory, "An allocation fails unless it may use the kernel's emergency memory");

static bool no_workers;

static uint hold_post;
module_param(hold_post, uint, 0644);
MODULE_PARM_DESC(hold_post, "With 1 the next send sets it to 2, and stands still until it is 0");

static uint hold_destroy;
module_param(hold_destroy, uint, 0644);
MODULE_PARM_DESC(hold_destroy, "As hold_post, for the next rdma_destroy_id()");

/* The workqueues that have no rescuer. The test does not unload the driver while they stand still. */
static struct {
	struct workqueue_struct *wq;
	struct work_struct plug;
} queues[QUEUES_MAX];

bool strict_lacks_memory(void)
{
	return READ_ONCE(no_memory) && !(current->flags & PF_MEMALLOC);
}
EXPORT_SYMBOL_GPL(strict_lacks_memory);

static void hold(uint *wanted)
{
	if (cmpxchg(wanted, 1, 2) == 1)
		while (READ_ONCE(*wanted))
			msleep(50);
}

/* As if the sender had been preempted, with its connection locked. */
void strict_hold_post(void)
{
	hold(&hold_post);
}

void strict_destroy_id(struct rdma_cm_id *id)
{
	hold(&hold_destroy);
	rdma_destroy_id(id);
}
EXPORT_SYMBOL_GPL(strict_destroy_id);

static void plug_work(struct work_struct *work)
{
	while (READ_ONCE(no_workers))
		msleep(50);
}

static void replace(struct workqueue_struct *old, struct workqueue_struct *wq)
{
	int i;

	for (i = 0; i < QUEUES_MAX; i++) {
		if (queues[i].wq == old) {
			queues[i].wq = wq;
			return;
		}
	}
}

struct workqueue_struct *strict_workqueue_made(struct workqueue_struct *wq, unsigned int flags)
{
	if (!(flags & WQ_MEM_RECLAIM))
		replace(NULL, wq);
	return wq;
}
EXPORT_SYMBOL_GPL(strict_workqueue_made);

void strict_destroy_workqueue(struct workqueue_struct *wq)
{
	replace(wq, NULL);
	destroy_workqueue(wq);
}
EXPORT_SYMBOL_GPL(strict_destroy_workqueue);

static int set_no_workers(const char *text, const struct kernel_param *param)
{
	bool before = no_workers;
	int i, err = param_set_bool(text, param);

	for (i = 0; i < QUEUES_MAX && no_workers != before; i++) {
		if (!queues[i].wq)
			continue;
		workqueue_set_max_active(queues[i].wq, no_workers ? 1 : WQ_MAX_ACTIVE);
		if (no_workers) {
			INIT_WORK(&queues[i].plug, plug_work);
			queue_work(queues[i].wq, &queues[i].plug);
		} else {
			flush_work(&queues[i].plug);
		}
	}
	return err;
}

static const struct kernel_param_ops no_workers_ops = {
	.set = set_no_workers,
	.get = param_get_bool,
};
module_param_cb(no_workers, &no_workers_ops, &no_workers, 0644);
MODULE_PARM_DESC(no_workers, "The driver's workqueues stand still, but for those with a rescuer");
