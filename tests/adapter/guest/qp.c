// SPDX-License-Identifier: GPL-2.0
/*
 * Queue pairs and shared receive queues. Each takes the memory that mlx5's
 * would, and yet holds only as many requests as were asked for.
 */
#include "hca.h"

/*
 * Of mlx5's send queue: the unit, what an entry needs besides its gather list,
 * and the bytes that its driver keeps for each unit.
 */
#define BLOCK		64
#define RC_OVERHEAD	132
#define BLOCK_SHADOW	20

static int queue_create(struct hca_queue *queue, struct hca_layout layout, size_t shadow)
{
	spin_lock_init(&queue->lock);
	queue->layout = layout;
	queue->ids = kvzalloc(shadow, GFP_KERNEL);
	return queue->ids ? 0 : -ENOMEM;
}

static int size_qp(struct hca *hca, struct hca_qp *qp, const struct ib_qp_init_attr *attr)
{
	const struct ib_qp_cap *cap = &attr->cap;
	u32 receives = attr->srq ? 0 : cap->max_recv_wr;
	struct hca_layout send = {
		0, cap->max_send_wr,
		ALIGN(RC_OVERHEAD + cap->max_send_sge * sizeof(struct hca_sge), BLOCK),
		cap->max_send_sge
	};
	struct hca_layout recv = {
		roundup_pow_of_two(max(send.entries, 1U) * send.stride), receives,
		roundup_pow_of_two(max(cap->max_recv_sge, 1U) * sizeof(struct hca_sge)),
		cap->max_recv_sge
	};
	u32 rounded = receives ? roundup_pow_of_two(receives) : 0;

	if (qp->id != HCA_GSI && recv.offset > (hca->model.send_queue_bytes ?: U32_MAX))
		return -ENOMEM;
	return queue_create(&qp->send, send, recv.offset / BLOCK * BLOCK_SHADOW) ?:
	       queue_create(&qp->recv, recv, rounded * sizeof(u64)) ?:
	       hca_buffer_create(hca, &qp->buffer, recv.offset + rounded * recv.stride);
}

static void await_poll(struct ib_cq *cq)
{
	spin_lock_irq(&to_cq(cq)->lock);
	spin_unlock_irq(&to_cq(cq)->lock);
}

static void free_qp(struct hca *hca, struct hca_qp *qp)
{
	hca_forget(hca, &hca->qps, qp->id, 0);
	await_poll(qp->ib.send_cq);
	await_poll(qp->ib.recv_cq);
	hca_buffer_free(hca, &qp->buffer);
	kvfree(qp->send.ids);
	kvfree(qp->recv.ids);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &attr->cap;
	struct hca *hca = to_hca(ib->device);
	struct hca_qp *qp = to_qp(ib);
	int err;

	if (udata || attr->create_flags || (attr->qp_type != IB_QPT_RC && attr->qp_type != IB_QPT_GSI))
		return -EOPNOTSUPP;
	if (max(cap->max_send_wr, cap->max_recv_wr) > hca->model.queue_entries ||
	    max(cap->max_send_sge, cap->max_recv_sge) > hca->model.sges || cap->max_inline_data)
		return -EINVAL;

	qp->id = HCA_GSI;
	if (attr->qp_type == IB_QPT_GSI)
		err = xa_insert(&hca->qps, qp->id, ib, GFP_KERNEL);
	else
		err = xa_alloc_cyclic(&hca->qps, &qp->id, ib, HCA_IDS, &hca->next_qp, GFP_KERNEL);
	if (err < 0)
		return err;
	ib->qp_num = qp->id;
	hca->bar->send_head[qp->id] = 0;
	hca->bar->recv_head[qp->id] = 0;

	err = size_qp(hca, qp, attr) ?: hca_command(hca, (struct hca_command) {
		HCA_CREATE_QP, qp->id,
		.flags = attr->sq_sig_type == IB_SIGNAL_ALL_WR ? HCA_SIGNALS_ALL : 0,
		.pd = to_pd(ib->pd)->id,
		.send_cq = to_cq(attr->send_cq)->id,
		.recv_cq = to_cq(attr->recv_cq)->id,
		.srq = attr->srq ? to_srq(attr->srq)->id : 0,
		.send = qp->send.layout,
		.recv = qp->recv.layout,
	}, &qp->buffer);
	if (err)
		free_qp(hca, qp);
	return err;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct hca *hca = to_hca(ib->device);

	hca_command(hca, (struct hca_command) { HCA_DESTROY_QP, to_qp(ib)->id }, NULL);
	free_qp(hca, to_qp(ib));
	return 0;
}

static struct hca_path amended(const struct hca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct hca_path path = qp->path;

	if (mask & IB_QP_STATE)
		path.state = attr->qp_state;
	if (mask & IB_QP_ACCESS_FLAGS)
		path.access = attr->qp_access_flags;
	if (mask & IB_QP_AV)
		path.node = hca_node_of(&attr->ah_attr);
	if (mask & IB_QP_DEST_QPN)
		path.qp = attr->dest_qp_num;
	if (mask & IB_QP_SQ_PSN)
		path.send_psn = attr->sq_psn & 0xffffff;
	if (mask & IB_QP_RQ_PSN)
		path.recv_psn = attr->rq_psn & 0xffffff;
	if (mask & IB_QP_TIMEOUT)
		path.timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		path.retries = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		path.rnr_retries = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		path.rnr_timer = attr->min_rnr_timer;
	return path;
}

/* A QP is used once: it does not go back to RESET, and its send queue is never paused. */
static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct hca_qp *qp = to_qp(ib);
	struct hca_path path = amended(qp, attr, mask);
	int err;

	if (!ib_modify_qp_is_ok(qp->path.state, path.state, ib->qp_type, mask))
		return -EINVAL;
	if (path.state == IB_QPS_RESET || path.state == IB_QPS_SQD)
		return -EOPNOTSUPP;
	err = hca_command(to_hca(ib->device),
			  (struct hca_command) { HCA_MODIFY_QP, qp->id, .path = path }, NULL);
	if (!err)
		qp->path = path;
	return err;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	const struct hca_path *path = &to_qp(ib)->path;

	*init = (struct ib_qp_init_attr) { .qp_type = ib->qp_type };
	*attr = (struct ib_qp_attr) {
		.qp_state = path->state,
		.dest_qp_num = path->qp,
		.sq_psn = path->send_psn,
		.rq_psn = path->recv_psn,
		.port_num = 1,
	};
	return 0;
}

const struct ib_device_ops hca_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, hca_qp, ib),
};

static void free_srq(struct hca *hca, struct hca_srq *srq)
{
	hca_forget(hca, &hca->srqs, srq->id, 0);
	hca_buffer_free(hca, &srq->buffer);
	kvfree(srq->recv.ids);
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct hca *hca = to_hca(ib->device);
	const struct ib_srq_attr *attr = &init->attr;
	struct hca_layout layout = {
		0, attr->max_wr, roundup_pow_of_two((1 + attr->max_sge) * sizeof(struct hca_sge)),
		attr->max_sge
	};
	u32 i, rounded = roundup_pow_of_two(attr->max_wr + 1);
	struct hca_srq *srq = to_srq(ib);
	int err;

	if (init->srq_type != IB_SRQT_BASIC || !attr->max_wr ||
	    attr->max_wr > hca->ib.attrs.max_srq_wr || attr->max_sge > hca->ib.attrs.max_srq_sge)
		return -EINVAL;
	err = xa_alloc(&hca->srqs, &srq->id, ib, HCA_IDS, GFP_KERNEL);
	if (err)
		return err;

	hca->bar->srq_head[srq->id] = 0;
	err = queue_create(&srq->recv, layout, rounded * sizeof(u64)) ?:
	      hca_buffer_create(hca, &srq->buffer, rounded * layout.stride) ?:
	      hca_command(hca, (struct hca_command) {
		      HCA_CREATE_SRQ, srq->id, .pd = to_pd(ib->pd)->id, .recv = layout
	      }, &srq->buffer);
	if (err) {
		free_srq(hca, srq);
		return err;
	}
	for (i = 0; i < layout.entries; i++)
		srq->recv.ids[i] = i + 1;
	return 0;
}

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct hca *hca = to_hca(ib->device);

	hca_command(hca, (struct hca_command) { HCA_DESTROY_SRQ, to_srq(ib)->id }, NULL);
	free_srq(hca, to_srq(ib));
	return 0;
}

static int modify_srq(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	if (mask != IB_SRQ_LIMIT || attr->srq_limit > to_srq(ib)->recv.layout.entries)
		return -EINVAL;
	return hca_command(to_hca(ib->device), (struct hca_command) {
		HCA_ARM_SRQ, to_srq(ib)->id, .count = attr->srq_limit
	}, NULL);
}

const struct ib_device_ops hca_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, hca_srq, ib),
};
