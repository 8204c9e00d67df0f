// SPDX-License-Identifier: GPL-2.0
#include "cm.h"
#include "conn.h"
#include "device.h"
#include "iface.h"
#include "lnd/params.h"
#include "queues.h"
#include "recv.h"
#include "send.h"
#include "source.h"
#include "work.h"

/* May run in interrupt context. */
static void qp_event(struct ib_event *event, void *context)
{
	struct o2ib_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		o2ib_conn_signal(conn, O2IB_SIGNAL_DATA);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		o2ib_conn_end(conn, O2IB_CAUSE_TRANSPORT, -EIO);
		break;
	default:
		break;
	}
}

/*
 * Drivers give vector n to CPU n, as far as the vectors go. Connections take
 * the partition's CPUs in turn, so several to one peer get different vectors.
 */
static u32 pick_vector(const struct o2ib_conn *conn, const struct cpumask *cpus)
{
	u32 vectors = max(conn->dev->ib->num_comp_vectors, 1);
	u32 turn = atomic_inc_return(&conn->pool->turn);
	u32 count = cpumask_weight(cpus);
	u32 skip = count ? turn % count : 0;
	unsigned int cpu;

	for_each_cpu(cpu, cpus)
		if (!skip--)
			return cpu % vectors;
	return turn % vectors;
}

/*
 * Soft-RoCE has no interrupt. Its completions come from a worker, which one of
 * higher priority would preempt in the middle of every packet.
 */
static const struct o2ib_workers *pick_workers(const struct ib_device *ib)
{
	int wanted = READ_ONCE(o2ib_params.workers);

	if (wanted == O2IB_WORKERS_AUTO)
		return ib->ops.driver_id == RDMA_DRIVER_RXE ? &o2ib_unbound : &o2ib_bound;
	return wanted == O2IB_WORKERS_UNBOUND ? &o2ib_unbound : &o2ib_bound;
}

/* In interrupt context. */
static void cq_woken(struct ib_cq *cq, void *context)
{
	struct o2ib_conn *conn = cq->cq_context;

	o2ib_wakeups_woken(&conn->wakeups, cq);
}

static int create_qp(struct o2ib_conn *conn)
{
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = conn,
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = conn->queues.send,
		.cap.max_recv_wr = conn->queues.recv,
		.cap.max_send_sge = conn->queues.sge,
		.cap.max_recv_sge = 1,
	};
	struct ib_cq *cq;
	int err;

	/* Private, because its handlers sleep on the connection's lock. */
	cq = ib_alloc_cq(conn->dev->ib, conn, (int)conn->queues.cq, (int)conn->vector,
			 IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return (int)PTR_ERR(cq);
	conn->cq = cq;
	/* The core tells no user when a CQ was woken. It has no QP yet, so it is quiet. */
	conn->wakeups.schedule = cq->comp_handler;
	cq->comp_handler = cq_woken;
	/* Its own unbound queue has high priority too. */
	cq->comp_wq = conn->workers->poll ?: cq->comp_wq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	err = rdma_create_qp(conn->cm_id, conn->dev->pd, &attr);
	if (err)
		return err;
	conn->qp = conn->cm_id->qp;
	conn->path.qp_num = conn->qp->qp_num;
	conn->sq_free = conn->queues.send - 1;	/* one is the drain's */
	conn->write_cqe.done = o2ib_source_write_done;
	return 0;
}

static int create_slots(struct o2ib_conn *conn)
{
	u32 i;

	conn->slots = kvcalloc(conn->queues.slots, sizeof(*conn->slots), GFP_KERNEL);
	conn->cookies = kcalloc(conn->terms.depth, 2 * sizeof(struct o2ib_op *), GFP_KERNEL);
	if (!conn->slots || !conn->cookies)
		return -ENOMEM;

	for (i = 0; i < conn->queues.slots; i++) {
		struct o2ib_slot *slot = &conn->slots[i];

		if (o2ib_dma_msg_create(conn->dev, &slot->dma, DMA_TO_DEVICE))
			return -ENOMEM;
		o2ib_dma_msg_to_cpu(conn->dev, &slot->dma, O2IB_MSG_SIZE);
		slot->cqe.done = o2ib_send_done;
		slot->next_free = conn->free_slot;
		conn->free_slot = slot;
	}
	return 0;
}

static int create_receives(struct o2ib_conn *conn)
{
	u32 count = o2ib_receives_for(conn->terms.depth);
	int err = 0;

	conn->rx = kvcalloc(count, sizeof(*conn->rx), GFP_KERNEL);
	if (!conn->rx)
		return -ENOMEM;

	while (conn->nrx < count && !err) {
		struct o2ib_rx *rx = &conn->rx[conn->nrx++];

		rx->conn = conn;
		rx->cqe.done = o2ib_recv_done;
		err = o2ib_dma_msg_create(conn->dev, &rx->dma, DMA_FROM_DEVICE);
		if (!err)
			err = o2ib_recv_post(rx);
	}
	return err;
}

static int create(struct o2ib_conn *conn)
{
	const struct o2ib_iface_config *config = &conn->iface->config;
	const struct cpumask *cpus = cpu_online_mask;
	u32 slots;
	int err;

	if (config->ops->partition)
		conn->partition = config->ops->partition(config->owner, conn->remote.nid, &cpus);
	err = o2ib_dev_attach(conn, conn->partition);
	if (err)
		return err;

	conn->vector = pick_vector(conn, cpus);
	conn->workers = pick_workers(conn->dev->ib);
	conn->terms.depth = min_t(u32, conn->terms.depth, conn->dev->max_depth);
	slots = DIV_ROUND_UP(config->concurrent_sends * conn->terms.depth, config->depth);
	o2ib_plan_queues(&conn->dev->limits, conn->terms.depth, slots, &conn->queues);
	o2ib_cm_note_path(conn);

	return create_qp(conn) ?: create_slots(conn) ?: create_receives(conn);
}

/* On failure it ends @conn, and teardown undoes whatever had been made. */
bool o2ib_queues_create(struct o2ib_conn *conn)
{
	int err = create(conn);

	if (err)
		o2ib_conn_end(conn, err == -ENODEV ? O2IB_CAUSE_DEVICE_GONE :
			      O2IB_CAUSE_NO_RESOURCES, err);
	return !err;
}

/* Afterwards no completion and no QP event is running, or can come. */
void o2ib_queues_destroy(struct o2ib_conn *conn)
{
	u32 i;

	if (conn->qp)
		rdma_destroy_qp(conn->cm_id);
	if (conn->cq)
		ib_free_cq(conn->cq);

	for (i = 0; i < conn->nrx; i++)
		o2ib_dma_msg_unmap(conn->dev, &conn->rx[i].dma);
	for (i = 0; conn->slots && i < conn->queues.slots; i++) {
		o2ib_dma_msg_unmap(conn->dev, &conn->slots[i].dma);
		o2ib_dma_msg_free(&conn->slots[i].dma);
	}
	kvfree(conn->slots);
	kfree(conn->cookies);
}

/* Receives stay until the user has given the last one back. */
void o2ib_queues_free(struct o2ib_conn *conn)
{
	u32 i;

	for (i = 0; i < conn->nrx; i++)
		o2ib_dma_msg_free(&conn->rx[i].dma);
	kvfree(conn->rx);
}
