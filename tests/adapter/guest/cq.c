// SPDX-License-Identifier: GPL-2.0
/* Completion queues. Only a poll frees the entries of a send or receive queue. */
#include "hca.h"

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *bundle)
{
	size_t size = roundup_pow_of_two(attr->cqe + 1) * sizeof(struct hca_cqe);
	struct hca *hca = to_hca(ib->device);
	u32 vectors = hca->ib.num_comp_vectors;
	struct hca_cq *cq = to_cq(ib);
	int err;

	if (!attr->cqe || attr->cqe > hca->ib.attrs.max_cqe || attr->comp_vector >= vectors)
		return -EINVAL;
	/* The first is the management QP's. */
	if (hca->model.cq_bytes && size > hca->model.cq_bytes && !xa_empty(&hca->cqs))
		return -ENOMEM;
	spin_lock_init(&cq->lock);
	ib->cqe = attr->cqe;
	cq->vector = hca->model.ignores_vector ? atomic_inc_return(&hca->turn) % vectors :
						 attr->comp_vector;
	err = xa_alloc(&hca->cqs, &cq->id, ib, HCA_IDS, GFP_KERNEL);
	if (err)
		return err;

	hca->bar->cq_tail[cq->id] = 0;
	err = hca_buffer_create(hca, &cq->buffer, size) ?:
	      hca_command(hca, (struct hca_command) {
		      HCA_CREATE_CQ, cq->id, .entries = attr->cqe, .vector = cq->vector
	      }, &cq->buffer);
	if (err) {
		hca_forget(hca, &hca->cqs, cq->id, 1 + cq->vector);
		hca_buffer_free(hca, &cq->buffer);
	}
	return err;
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct hca *hca = to_hca(ib->device);
	struct hca_cq *cq = to_cq(ib);

	hca_command(hca, (struct hca_command) { HCA_DESTROY_CQ, cq->id }, NULL);
	hca_forget(hca, &hca->cqs, cq->id, 1 + cq->vector);
	hca_buffer_free(hca, &cq->buffer);
	return 0;
}

static int modify_cq(struct ib_cq *ib, u16 count, u16 usec)
{
	return hca_command(to_hca(ib->device), (struct hca_command) {
		HCA_MODERATE_CQ, to_cq(ib)->id, .count = count, .usec = usec
	}, NULL);
}

static u64 retire(struct hca_queue *queue, u32 index)
{
	u64 id = queue->ids[index % queue->layout.entries];

	/* Pairs with is_full(). */
	smp_store_release(&queue->tail, index + 1);
	return id;
}

static u64 retire_shared(struct hca_srq *srq, u32 index)
{
	u64 id = srq->recv.ids[index];

	guard(spinlock)(&srq->recv.lock);
	srq->recv.ids[index] = srq->free;
	srq->free = index;
	return id;
}

static void describe(struct hca_qp *qp, const struct hca_cqe *cqe, struct ib_wc *wc)
{
	static const enum ib_wc_opcode opcodes[] = {
		[HCA_SEND] = IB_WC_SEND, [HCA_SEND_INV] = IB_WC_SEND,
		[HCA_WRITE] = IB_WC_RDMA_WRITE, [HCA_REG_MR] = IB_WC_REG_MR,
		[HCA_LOCAL_INV] = IB_WC_LOCAL_INV, [HCA_RECV] = IB_WC_RECV,
	};

	*wc = (struct ib_wc) { .qp = &qp->ib, .status = cqe->status, .port_num = 1 };
	if (cqe->opcode != HCA_RECV)
		wc->wr_id = retire(&qp->send, cqe->index);
	else if (qp->ib.srq)
		wc->wr_id = retire_shared(to_srq(qp->ib.srq), cqe->index);
	else
		wc->wr_id = retire(&qp->recv, cqe->index);

	/* Of a failed completion, the rest means nothing. */
	wc->opcode = cqe->status ? IB_WC_LSO : opcodes[cqe->opcode];
	wc->byte_len = cqe->status ? U32_MAX : cqe->len;
	if (cqe->invalidated) {
		wc->wc_flags = IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = to_hca(qp->ib.device)->model.swaps_invalidated_key ?
					 swab32(cqe->key) : cqe->key;
	} else if (qp->id == HCA_GSI && cqe->opcode == HCA_RECV) {
		wc->wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = RDMA_NETWORK_IPV4;
		wc->src_qp = cqe->key;
	}
}

/* Those of a QP that has been destroyed are dropped. */
static int poll_cq(struct ib_cq *ib, int most, struct ib_wc *wc)
{
	struct hca *hca = to_hca(ib->device);
	struct hca_cq *cq = to_cq(ib);
	u32 size = cq->buffer.count * HCA_PAGE;
	int count = 0;

	guard(spinlock_irqsave)(&cq->lock);
	while (count < most) {
		const struct hca_cqe *cqe = hca_at(&cq->buffer, cq->tail * sizeof(*cqe) & (size - 1));
		struct ib_qp *qp;

		if (READ_ONCE(cqe->serial) != cq->tail + 1)
			break;
		dma_rmb();
		qp = xa_load(&hca->qps, cqe->qp);
		if (qp)
			describe(to_qp(qp), cqe, &wc[count++]);
		WRITE_ONCE(hca->bar->cq_tail[cq->id], ++cq->tail);
	}
	return count;
}

/* As on mlx5, a completion that is already there raises the interrupt too. */
static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct hca *hca = to_hca(ib->device);

	WRITE_ONCE(hca->bar->armed[to_cq(ib)->id], 1);
	hca_ring(hca);
	return 0;
}

const struct ib_device_ops hca_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, hca_cq, ib),
};

const struct ib_device_ops hca_moderation_ops = { .modify_cq = modify_cq };
