// SPDX-License-Identifier: GPL-2.0
/* Making and freeing what a connection holds on its device: QP and message buffers. */
#include "conn.h"
#include "cq.h"
#include "handshake.h"
#include "recv.h"
#include "send.h"
#include "source.h"
#include "srq.h"
#include "lnd/engine/mem/device.h"

/* May run in interrupt context. */
static void o2ib_qp_event(struct ib_event *event, void *context)
{
	struct o2ib_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		o2ib_conn_signal(conn, O2IB_SIGNAL_DATA);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		/* With no receives of its own to flush, this may be all that shows a QP's failure. */
		if (!o2ib_conn_cause(conn))
			o2ib_conn_signal(conn, O2IB_SIGNAL_FLUSHED);
		complete_all(&conn->cq_link.last_receive);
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
		.cap.max_send_sge = conn->queues.sge,
	};

	if (conn->rq.srq) {
		attr.srq = conn->rq.srq->ib;
	} else {
		attr.cap.max_recv_wr = conn->queues.recv;
		attr.cap.max_recv_sge = 1;
	}
	return rdma_create_qp(conn->cm_id, conn->dev->pd, &attr);
}

/* A device's limit is for its smallest entries, so it can refuse a queue within that. */
static int create_qp(struct o2ib_conn *conn)
{
	int err = o2ib_cq_join(conn);

	if (err)
		return err;
	if (conn->cq_link.cq->srq) {
		err = o2ib_srq_join(conn, conn->cq_link.cq->srq);
		if (err)
			return err;
		rdma_set_min_rnr_timer(conn->cm_id, O2IB_SRQ_RNR_TIMER);
	}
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

static int create_cookies(struct o2ib_conn *conn)
{
	conn->cookies.ops = kcalloc_node(conn->terms.depth, 2 * sizeof(struct o2ib_op *), GFP_KERNEL,
					 conn->sched->numa_node);
	return conn->cookies.ops ? 0 : -ENOMEM;
}

static int create_receives(struct o2ib_conn *conn)
{
	int err = 0;

	while (conn->rq.count < o2ib_receives_for(conn->terms.depth) && !err) {
		struct o2ib_msgbuf *buf = o2ib_msgbuf_create(&conn->pool->receives,
							     sizeof(struct o2ib_rx));
		struct o2ib_rx *rx = container_of(buf, struct o2ib_rx, buf);

		if (!buf)
			return -ENOMEM;
		hlist_add_head(&buf->node, &conn->rq.own);
		conn->rq.count++;
		o2ib_recv_init(rx, conn->dev, conn);
		err = o2ib_recv_post(conn, rx);
	}
	return err;
}

static int create(struct o2ib_conn *conn)
{
	const struct o2ib_iface_config *config = &conn->iface->config;
	struct o2ib_pool *pool = o2ib_dev_attach(conn->cm_id->device, conn->sched, &conn->dev_node);
	u32 slots;
	int err;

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
	conn->sq.slots_left = conn->queues.slots;
	err = o2ib_msgpool_expect(&pool->sends, conn->queues.slots, sizeof(struct o2ib_slot));
	if (err && !READ_ONCE(pool->sends.size))
		return err;

	/* With a shared queue it has all its receives already. */
	return create_qp(conn) ?: create_cookies(conn) ?: create_receives(conn);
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
	struct o2ib_msgbuf *buf;

	if (!conn->pool)
		return;
	if (conn->rq.srq)
		o2ib_srq_leave(conn);
	hlist_for_each_entry(buf, &conn->rq.own, node)
		o2ib_dma_msg_unmap(conn->dev, &buf->dma);
	o2ib_send_return_posted(conn);
	o2ib_msgpool_forget(&conn->pool->sends, conn->queues.slots);
	kfree(conn->cookies.ops);
}

/* Receives stay until the user has given the last one back. */
void o2ib_queues_free(struct o2ib_conn *conn)
{
	struct o2ib_msgbuf *buf;
	struct hlist_node *next;

	hlist_for_each_entry_safe(buf, next, &conn->rq.own, node)
		o2ib_msgbuf_free(buf);
}
