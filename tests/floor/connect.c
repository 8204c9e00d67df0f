// SPDX-License-Identifier: GPL-2.0
/* One connection, for as long as the module is loaded. The server loads first. */
#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/rdma_cm.h>

#include "floor.h"

#define PORT		988
#define RESOLVE_MS	10000

static char *address = "";
static bool server;
module_param(address, charp, 0);
MODULE_PARM_DESC(address, "The server's, at both ends");
module_param(server, bool, 0);

static struct rdma_cm_id *listener, *connection;
static struct ib_pd *pd;
static struct ib_cq *cq;

static int make_queues(struct rdma_cm_id *id)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_REQ_WR };
	int err = floor_size_qp(&attr);

	if (err)
		return err;
	pd = ib_alloc_pd(id->device, 0);
	cq = ib_alloc_cq(id->device, NULL, (int)(attr.cap.max_send_wr + attr.cap.max_recv_wr), 0,
			 IB_POLL_SOFTIRQ);
	if (IS_ERR(pd) || IS_ERR(cq))
		return -ENOMEM;
	attr.send_cq = cq;
	attr.recv_cq = cq;
	return rdma_create_qp(id, pd, &attr) ?: floor_prepare(id->qp, server);
}

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .retry_count = 7, .rnr_retry_count = 7 };
	int err = 0;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = rdma_resolve_route(id, RESOLVE_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		err = make_queues(id) ?: rdma_connect_locked(id, &param);
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (connection)
			return -EBUSY;
		connection = id;
		err = make_queues(id) ?: rdma_accept(id, &param);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		floor_begin();
		break;
	default:
		err = event->status;
	}
	if (err)
		pr_err("o2ib_floor: %s: error %d\n", rdma_event_msg(event->event), err);
	return 0;
}

static int __init floor_init(void)
{
	struct sockaddr_in at = { AF_INET, htons(PORT), { in_aton(address) } };
	struct rdma_cm_id *id = rdma_create_id(&init_net, cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	int err;

	if (IS_ERR(id))
		return (int)PTR_ERR(id);
	if (server) {
		listener = id;
		err = rdma_bind_addr(id, (struct sockaddr *)&at) ?: rdma_listen(id, 1);
	} else {
		connection = id;
		err = rdma_resolve_addr(id, NULL, (struct sockaddr *)&at, RESOLVE_MS);
	}
	if (err)
		rdma_destroy_id(id);
	return err;
}

static void __exit floor_exit(void)
{
	if (listener)
		rdma_destroy_id(listener);
	if (!connection)
		return;
	if (connection->qp) {
		rdma_disconnect(connection);
		ib_drain_qp(connection->qp);
		rdma_destroy_qp(connection);
	}
	if (!IS_ERR_OR_NULL(cq))
		ib_free_cq(cq);
	floor_release();
	if (!IS_ERR_OR_NULL(pd))
		ib_dealloc_pd(pd);
	rdma_destroy_id(connection);
}

module_init(floor_init);
module_exit(floor_exit);
MODULE_DESCRIPTION("The o2ib benchmark's floor, on bare verbs");
MODULE_LICENSE("GPL");
