// SPDX-License-Identifier: GPL-2.0
/* Making and freeing what a connection holds on its device: QP and message buffers. */
#include "conn.h"
#include "cq.h"
#include "handshake.h"
#include "recv.h"
#include "send.h"
#include "source.h"
#include "lnd/engine/mem/device.h"

/* May run in interrupt context. */
static void o2ib_qp_event(struct ib_event *event, void *context)
{
	struct o2ib_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		o2ib_conn_signal(conn, O2IB_SIGNAL_DATA);
		break;
	case IB_EVENT_QP_FATAL:
		o2ib_cq_doubt(conn);
		o2ib_conn_end(conn, conn->dev->quirks.qp_fatal_is_local ? O2IB_CAUSE_LOCAL_ERROR :
			      O2IB_CAUSE_TRANSPORT, -EIO);
		break;
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		o2ib_conn_end(conn, O2IB_CAUSE_TRANSPORT, -EIO);
		break;
	default:
		break;
	}
}

static int try_qp(struct o2ib_conn *conn)
{
	struct ib_qp_init_attr attr = {
		.event_handler = o2ib_qp_event,
		.qp_context = conn,
		.send_cq = conn->cq_link.cq->ib,
		.recv_cq = conn->cq_link.cq->ib,
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = conn->queues.send,
		.cap.max_recv_wr = conn->queues.recv,
		.cap.max_send_sge = conn->queues.sge,
		.cap.max_recv_sge = 1,
	};

	return rdma_create_qp(conn->cm_id, conn->dev->pd, &attr);
}

/* A device's limit is for its smallest entries, so it can refuse a queue within that. */
static int create_qp(struct o2ib_conn *conn)
{
	int err = o2ib_cq_join(conn, conn->queues.cq);

	if (err)
		return err;
	do {
		err = try_qp(conn);
	} while ((err == -ENOMEM || err == -EINVAL) && o2ib_plan_smaller(&conn->queues));
	if (err)
		return err;

	conn->qp = conn->cm_id->qp;
	conn->path.qp_num = conn->qp->qp_num;
	conn->sq.room = conn->queues.send - 1;	/* one is the drain's */
	o2ib_source_init(conn);
	return 0;
}

static void *alloc_array(const struct o2ib_conn *conn, size_t count, size_t size)
{
	return kvzalloc_node(array_size(count, size), GFP_KERNEL, conn->sched->numa_node);
}

static int create_slots(struct o2ib_conn *conn)
{
	u32 i;

	conn->sq.slots = alloc_array(conn, conn->queues.slots, sizeof(*conn->sq.slots));
	conn->cookies.ops = alloc_array(conn, conn->terms.depth, 2 * sizeof(struct o2ib_op *));
	if (!conn->sq.slots || !conn->cookies.ops)
		return -ENOMEM;

	for (i = 0; i < conn->queues.slots; i++) {
		struct o2ib_slot *slot = &conn->sq.slots[i];

		if (o2ib_dma_msg_create(conn->dev, &slot->dma, DMA_TO_DEVICE, conn->sched->numa_node))
			return -ENOMEM;
		o2ib_dma_msg_to_cpu(conn->dev, &slot->dma, O2IB_MSG_SIZE);
		o2ib_done_init(&slot->done, conn, o2ib_send_done);
		slot->next_free = conn->sq.free_slot;
		conn->sq.free_slot = slot;
	}
	return 0;
}

static int create_receives(struct o2ib_conn *conn)
{
	u32 count = o2ib_receives_for(conn->terms.depth);
	int err = 0;

	conn->rq.rx = alloc_array(conn, count, sizeof(*conn->rq.rx));
	if (!conn->rq.rx)
		return -ENOMEM;

	while (conn->rq.count < count && !err) {
		struct o2ib_rx *rx = &conn->rq.rx[conn->rq.count++];

		o2ib_recv_init(rx, conn);
		err = o2ib_dma_msg_create(conn->dev, &rx->dma, DMA_FROM_DEVICE, conn->sched->numa_node);
		if (!err)
			err = o2ib_recv_post(rx);
	}
	return err;
}

static int create(struct o2ib_conn *conn)
{
	const struct o2ib_iface_config *config = &conn->iface->config;
	struct o2ib_pool *pool = o2ib_dev_attach(conn->cm_id->device, conn->sched, &conn->dev_node);
	u32 slots;

	if (IS_ERR(pool))
		return (int)PTR_ERR(pool);
	conn->pool = pool;
	conn->dev = pool->dev;
	conn->terms.depth = min_t(u32, conn->terms.depth, conn->dev->max_depth);
	slots = DIV_ROUND_UP(config->concurrent_sends * conn->terms.depth, config->depth);
	o2ib_plan_queues(&conn->dev->limits, conn->terms.depth, slots, &conn->queues);
	o2ib_cm_note_path(conn);
	conn->pool_depth = conn->terms.depth;
	o2ib_pool_expect(conn->pool, conn->pool_depth);

	return create_qp(conn) ?: create_slots(conn) ?: create_receives(conn);
}

/* On failure it ends @conn, and teardown undoes whatever had been made. */
bool o2ib_queues_create(struct o2ib_conn *conn)
{
	int err = create(conn);

	if (err == -ENODEV)
		o2ib_conn_end(conn, O2IB_CAUSE_DEVICE_GONE, err);
	else if (err)
		o2ib_conn_end(conn, err == -EIO ? O2IB_CAUSE_LOCAL_ERROR : O2IB_CAUSE_NO_RESOURCES, err);
	return !err;
}

/* The QP is gone, and its last completion has been handled. */
void o2ib_queues_destroy(struct o2ib_conn *conn)
{
	u32 i;

	for (i = 0; i < conn->rq.count; i++)
		o2ib_dma_msg_unmap(conn->dev, &conn->rq.rx[i].dma);
	for (i = 0; conn->sq.slots && i < conn->queues.slots; i++) {
		o2ib_dma_msg_unmap(conn->dev, &conn->sq.slots[i].dma);
		o2ib_dma_msg_free(&conn->sq.slots[i].dma);
	}
	kvfree(conn->sq.slots);
	kvfree(conn->cookies.ops);
}

/* Receives stay until the user has given the last one back. */
void o2ib_queues_free(struct o2ib_conn *conn)
{
	u32 i;

	for (i = 0; i < conn->rq.count; i++)
		o2ib_dma_msg_free(&conn->rq.rx[i].dma);
	kvfree(conn->rq.rx);
}
