// SPDX-License-Identifier: GPL-2.0
#include "lnd/engine/mem/device.h"
#include "lnd/engine/peer/listener.h"
#include "lnd/engine/conn/op.h"
#include "lnd/engine/status/netlink.h"
#include "work.h"

struct workqueue_struct *o2ib_control_wq;
struct workqueue_struct *o2ib_linger_wq;
struct workqueue_struct *o2ib_reclaim_wq;
struct workqueue_struct *o2ib_spare_wq[O2IB_JOB_KINDS];

#define BOUND	(WQ_PERCPU | WQ_MEM_RECLAIM)
#define UNBOUND	(WQ_UNBOUND | WQ_MEM_RECLAIM)

static const struct {
	struct workqueue_struct **wq;
	const char *name;
	unsigned int flags;
} queues[] = {
	{ &o2ib_control_wq, "control", WQ_UNBOUND },
	{ &o2ib_linger_wq, "linger", WQ_UNBOUND },
	{ &o2ib_reclaim_wq, "reclaim", UNBOUND },
	{ &o2ib_spare_wq[O2IB_JOB_SERVE], "serve", BOUND },
	{ &o2ib_spare_wq[O2IB_JOB_MAP], "map", BOUND },
	{ &o2ib_spare_wq[O2IB_JOB_ARRIVAL], "arrival", BOUND },
	{ &o2ib_spare_wq[O2IB_JOB_REPORT], "report", BOUND },
};

static bool create_queues(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(queues); i++) {
		*queues[i].wq = alloc_workqueue("o2ib_%s", queues[i].flags, WQ_MAX_ACTIVE,
						queues[i].name);
		if (!*queues[i].wq)
			return false;
	}
	return true;
}

static void destroy_queues(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(queues) && *queues[i].wq; i++)
		destroy_workqueue(*queues[i].wq);
}

int o2ib_engine_start(void)
{
	int err = -ENOMEM;

	if (!create_queues())
		goto free_queues;
	err = o2ib_ops_start();
	if (err)
		goto free_queues;
	err = o2ib_devices_start();
	if (err)
		goto stop_ops;
	err = o2ib_listeners_start();
	if (err)
		goto stop_devices;
	o2ib_status_start();
	return 0;

stop_devices:
	o2ib_devices_stop();
stop_ops:
	o2ib_ops_stop();
free_queues:
	destroy_queues();
	return err;
}

/* Every interface has been destroyed. */
void o2ib_engine_stop(void)
{
	o2ib_status_stop();
	o2ib_listeners_stop();
	o2ib_devices_stop();
	destroy_queues();
	o2ib_ops_stop();
}
