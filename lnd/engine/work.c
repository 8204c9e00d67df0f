// SPDX-License-Identifier: GPL-2.0
#include "device.h"
#include "listener.h"
#include "op.h"
#include "status.h"
#include "work.h"

struct workqueue_struct *o2ib_control_wq;
struct workqueue_struct *o2ib_linger_wq;
struct workqueue_struct *o2ib_reclaim_wq;

static void destroy_queues(void)
{
	if (o2ib_control_wq)
		destroy_workqueue(o2ib_control_wq);
	if (o2ib_linger_wq)
		destroy_workqueue(o2ib_linger_wq);
	if (o2ib_reclaim_wq)
		destroy_workqueue(o2ib_reclaim_wq);
}

int o2ib_engine_start(void)
{
	int err = -ENOMEM;

	o2ib_control_wq = alloc_workqueue("o2ib_control", WQ_UNBOUND, 0);
	o2ib_linger_wq = alloc_workqueue("o2ib_linger", WQ_UNBOUND, 0);
	o2ib_reclaim_wq = alloc_workqueue("o2ib_reclaim", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!o2ib_control_wq || !o2ib_linger_wq || !o2ib_reclaim_wq)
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
	err = o2ib_status_start();
	if (err)
		goto stop_listeners;
	return 0;

stop_listeners:
	o2ib_listeners_stop();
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
