// SPDX-License-Identifier: GPL-2.0
/*
 * Stops the connection manager from reading its packets, as a storm of calls
 * does, from a call to its port until it is unloaded. The CM has one worker on
 * each CPU, so this needs a node with one.
 */
#include <linux/module.h>
#include <rdma/rdma_cm.h>

#define PORT	986

static bool held;
module_param(held, bool, 0444);
MODULE_PARM_DESC(held, "Whether the call has come");

static DECLARE_WAIT_QUEUE_HEAD(waiters);
static struct rdma_cm_id *listener;
static bool released;

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	WRITE_ONCE(held, true);
	wait_event_idle(waiters, READ_ONCE(released));
	return -ECONNREFUSED;
}

static int __init backlog_init(void)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int err;

	listener = rdma_create_id(&init_net, cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(listener))
		return (int)PTR_ERR(listener);
	err = rdma_bind_addr(listener, (struct sockaddr *)&at) ?: rdma_listen(listener, 1);
	if (err)
		rdma_destroy_id(listener);
	return err;
}

static void __exit backlog_exit(void)
{
	WRITE_ONCE(released, true);
	wake_up(&waiters);
	rdma_destroy_id(listener);
}

module_init(backlog_init);
module_exit(backlog_exit);

MODULE_DESCRIPTION("Holds up the RDMA connection manager, for tests");
MODULE_LICENSE("GPL");
