// SPDX-License-Identifier: GPL-2.0
/* Posting work requests, and mlx5's own drain. */
#include "hca.h"

static bool is_full(const struct hca_queue *queue)
{
	/* Pairs with retire(). */
	return queue->head - smp_load_acquire(&queue->tail) == queue->layout.entries;
}

static u32 next_entry(const struct hca_queue *queue)
{
	return queue->layout.offset + queue->head % queue->layout.entries * queue->layout.stride;
}

/* Returns the offset behind them. Those of no length are left out. */
static u32 put_sges(const struct hca_buffer *buffer, u32 at, const struct ib_sge *sge, int count)
{
	for (; count; count--, sge++) {
		if (!sge->length)
			continue;
		*(struct hca_sge *)hca_at(buffer, at) =
			(struct hca_sge) { sge->addr, sge->length, sge->lkey };
		at += sizeof(struct hca_sge);
	}
	return at;
}

static int put_datagram(struct hca_wqe *wqe, const struct ib_send_wr *wr)
{
	const struct hca_ah *ah;

	if (wr->opcode != IB_WR_SEND)
		return -EINVAL;
	ah = to_ah(ud_wr(wr)->ah);
	wqe->opcode = HCA_SEND;
	wqe->qp = ud_wr(wr)->remote_qpn;
	wqe->node = ah->node;
	wqe->tos = ah->tos;
	wqe->from = ah->from;
	wqe->to = ah->to;
	return 0;
}

static void put_registration(struct hca_wqe *wqe, const struct ib_reg_wr *wr)
{
	wqe->opcode = HCA_REG_MR;
	wqe->count = to_mr(wr->mr)->count;
	wqe->key = wr->key;
	wqe->access = wr->access;
	wqe->addr = wr->mr->iova;
	wqe->len = wr->mr->length;
	wqe->page_size = wr->mr->page_size;
}

static int put_request(struct hca_wqe *wqe, const struct ib_send_wr *wr)
{
	wqe->key = wr->ex.invalidate_rkey;
	switch (wr->opcode) {
	case IB_WR_SEND:
		wqe->opcode = HCA_SEND;
		return 0;
	case IB_WR_SEND_WITH_INV:
		wqe->opcode = HCA_SEND_INV;
		return 0;
	case IB_WR_RDMA_WRITE:
		wqe->opcode = HCA_WRITE;
		wqe->key = rdma_wr(wr)->rkey;
		wqe->addr = rdma_wr(wr)->remote_addr;
		return 0;
	case IB_WR_REG_MR:
		put_registration(wqe, reg_wr(wr));
		return 0;
	case IB_WR_LOCAL_INV:
		wqe->opcode = HCA_LOCAL_INV;
		return 0;
	default:
		return -EINVAL;
	}
}

/* rdmavt ends the key within the post, and queues nothing unless a completion is wanted. */
static bool ends_in_post(struct hca *hca, const struct ib_send_wr *wr)
{
	u32 index = HCA_KEY_INDEX(wr->ex.invalidate_rkey);

	if (!hca->model.invalidates_in_post || wr->opcode != IB_WR_LOCAL_INV ||
	    (wr->send_flags & IB_SEND_FENCE) || index >= HCA_OBJECTS)
		return false;
	WRITE_ONCE(hca->bar->killed[index], wr->ex.invalidate_rkey);
	return !(wr->send_flags & IB_SEND_SIGNALED);
}

static int put_send(struct hca *hca, struct hca_qp *qp, const struct ib_send_wr *wr)
{
	struct hca_queue *queue = &qp->send;
	struct hca_wqe *wqe;
	u32 at;
	int err;

	if (wr->num_sge > queue->layout.sges || (wr->send_flags & IB_SEND_INLINE))
		return -EINVAL;
	if (ends_in_post(hca, wr))
		return 0;
	if (is_full(queue))
		return -ENOMEM;

	wqe = hca_at(&qp->buffer, next_entry(queue));
	at = next_entry(queue) + sizeof(*wqe);
	wqe->signalled = !!(wr->send_flags & IB_SEND_SIGNALED);
	wqe->count = (put_sges(&qp->buffer, at, wr->sg_list, wr->num_sge) - at) /
		     sizeof(struct hca_sge);
	err = qp->id == HCA_GSI ? put_datagram(wqe, wr) : put_request(wqe, wr);
	if (!err)
		queue->ids[queue->head++ % queue->layout.entries] = wr->wr_id;
	return err;
}

static void ring_for(struct hca *hca, struct hca_qp *qp)
{
	WRITE_ONCE(hca->bar->rung[qp->id], 1);
	hca_ring(hca);
}

static int queue_sends(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct hca *hca = to_hca(ib->device);
	struct hca_qp *qp = to_qp(ib);
	int err = 0;
	u32 head;

	guard(spinlock_irqsave)(&qp->send.lock);
	for (head = qp->send.head; wr && !err; wr = wr->next) {
		*bad = wr;
		err = put_send(hca, qp, wr);
	}
	if (head != qp->send.head) {
		dma_wmb();
		WRITE_ONCE(hca->bar->send_head[qp->id], qp->send.head);
		ring_for(hca, qp);
	}
	return err;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	*bad = wr;
	if (READ_ONCE(to_hca(ib->device)->bar->dead))
		return -EIO;
	return to_qp(ib)->path.state < IB_QPS_RTS ? -EINVAL : queue_sends(ib, wr, bad);
}

static void put_scatter(const struct hca_buffer *buffer, const struct hca_queue *queue, u32 at,
			const struct ib_recv_wr *wr)
{
	u32 end = put_sges(buffer, at, wr->sg_list, wr->num_sge);

	if (end - at < queue->layout.sges * sizeof(struct hca_sge))
		((struct hca_sge *)hca_at(buffer, end))->len = 0;
}

static int queue_recvs(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct hca *hca = to_hca(ib->device);
	struct hca_qp *qp = to_qp(ib);
	struct hca_queue *queue = &qp->recv;

	guard(spinlock_irqsave)(&queue->lock);
	for (; wr; wr = wr->next) {
		*bad = wr;
		if (wr->num_sge > queue->layout.sges)
			return -EINVAL;
		if (is_full(queue))
			return -ENOMEM;
		put_scatter(&qp->buffer, queue, next_entry(queue), wr);
		queue->ids[queue->head++ % queue->layout.entries] = wr->wr_id;
		dma_wmb();
		WRITE_ONCE(hca->bar->recv_head[qp->id], queue->head);
		if (qp->path.state == IB_QPS_ERR)
			ring_for(hca, qp);
	}
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	*bad = wr;
	if (READ_ONCE(to_hca(ib->device)->bar->dead))
		return -EIO;
	return ib->srq || to_qp(ib)->path.state == IB_QPS_RESET ? -EINVAL : queue_recvs(ib, wr, bad);
}

static int post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct hca *hca = to_hca(ib->device);
	struct hca_srq *srq = to_srq(ib);
	struct hca_queue *queue = &srq->recv;

	guard(spinlock_irqsave)(&queue->lock);
	for (; wr; wr = wr->next) {
		u32 at = next_entry(queue), index = srq->free;

		*bad = wr;
		if (READ_ONCE(hca->bar->dead))
			return -EIO;
		if (wr->num_sge > queue->layout.sges)
			return -EINVAL;
		if (index == queue->layout.entries)
			return -ENOMEM;
		srq->free = queue->ids[index];
		queue->ids[index] = wr->wr_id;
		((struct hca_sge *)hca_at(&srq->buffer, at))->key = index;
		put_scatter(&srq->buffer, queue, at + sizeof(struct hca_sge), wr);
		dma_wmb();
		WRITE_ONCE(hca->bar->srq_head[srq->id], ++queue->head);
	}
	return 0;
}

const struct ib_device_ops hca_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
};

struct marker {
	struct ib_cqe cqe;
	struct completion flushed;
};

static void marker_flushed(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct marker, cqe)->flushed);
}

/* Unlike the core's, it works on an adapter that has died. */
static void drain(struct ib_qp *qp, bool send)
{
	struct marker marker = { .cqe.done = marker_flushed };
	struct ib_rdma_wr write = { .wr = { .wr_cqe = &marker.cqe, .opcode = IB_WR_RDMA_WRITE } };
	struct ib_recv_wr recv = { .wr_cqe = &marker.cqe };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_cq *cq = send ? qp->send_cq : qp->recv_cq;
	const struct ib_send_wr *bad_send;
	const struct ib_recv_wr *bad_recv;
	int err = ib_modify_qp(qp, &attr, IB_QP_STATE);

	init_completion(&marker.flushed);
	if (!err || READ_ONCE(to_hca(qp->device)->bar->dead))
		err = send ? queue_sends(qp, &write.wr, &bad_send) : queue_recvs(qp, &recv, &bad_recv);
	if (WARN(err, "a marker was refused: %d\n", err))
		return;
	while (cq->poll_ctx == IB_POLL_DIRECT && !wait_for_completion_timeout(&marker.flushed, HZ / 10))
		ib_process_cq_direct(cq, -1);
	if (cq->poll_ctx != IB_POLL_DIRECT)
		wait_for_completion(&marker.flushed);
}

static void drain_sq(struct ib_qp *qp)
{
	drain(qp, true);
}

static void drain_rq(struct ib_qp *qp)
{
	drain(qp, false);
}

const struct ib_device_ops hca_drain_ops = { .drain_sq = drain_sq, .drain_rq = drain_rq };
