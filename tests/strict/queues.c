// SPDX-License-Identifier: GPL-2.0
/* Checks each post. An entry stays taken until a completion that covers it is polled. */
#include "strict.h"

/* By its fourth send a connection is open and busy. */
#define BUSY_AFTER	4

LIST_HEAD(strict_qps);

struct strict_qp *strict_qp_of(const struct ib_qp *qp)
{
	struct strict_qp *sqp;

	lockdep_assert_held(&strict_lock);
	list_for_each_entry(sqp, &strict_qps, node)
		if (sqp->qp == qp)
			return sqp;
	return NULL;
}

static struct strict_qp *find(const struct ib_qp *qp)
{
	guard(spinlock_irqsave)(&strict_lock);
	return strict_qp_of(qp);
}

static void release(struct strict_request *request)
{
	int i;

	for (i = 0; i < STRICT_HELD_MAX && request->held[i]; i++)
		strict_dma_release(request->held[i]);
}

/* Free the entries before @end, for which @wc, if any, is being polled. */
void strict_retire(struct strict_queue *queue, u64 end, const struct ib_wc *wc)
{
	bool succeeded = wc && wc->status == IB_WC_SUCCESS;

	for (; queue->polled < end; queue->polled++) {
		struct strict_request *request = strict_request_at(queue, queue->polled);

		release(request);
		if (succeeded && request->invalidates)
			strict_region_dead(wc->qp->device, request->key);
	}
}

/* Forget the requests from @first on, which the provider has not taken. */
static void withdraw(struct strict_queue *queue, u64 first)
{
	guard(spinlock_irqsave)(&strict_lock);
	while (queue->posted > first)
		release(strict_request_at(queue, --queue->posted));
}

static struct strict_request *take_entry(struct strict_queue *queue, struct ib_cqe *cqe)
{
	struct strict_request *request = strict_request_at(queue, queue->posted);

	if (queue->posted - queue->polled == queue->size) {
		strict_violation("a queue of %u entries overflows", queue->size);
		return NULL;
	}
	queue->posted++;
	*request = (struct strict_request) { .cqe = cqe, .signalled = true };
	return request;
}

static bool check_memory(const struct strict_qp *sqp, struct strict_request *request,
			 const struct ib_sge *sge, int count, enum dma_data_direction dir)
{
	int held = 0;

	if (count > (dir == DMA_TO_DEVICE ? sqp->cap.max_send_sge : sqp->cap.max_recv_sge)) {
		strict_violation("a request has %d gather entries, too many for its queue", count);
		return false;
	}
	for (; count; count--, sge++) {
		struct strict_mapping *mapping = strict_dma_check(sge->addr, sge->length, dir);

		if (!mapping)
			return false;
		/* hfi1 acts on a LOCAL_INV at once, under whatever is still using the key. */
		if (sge->lkey != sqp->qp->pd->local_dma_lkey) {
			strict_violation("a request relies on a region's key outliving it");
			return false;
		}
		if (held < STRICT_HELD_MAX && (!held || request->held[held - 1] != mapping))
			request->held[held++] = strict_dma_hold(mapping);
	}
	return true;
}

/* The CPU copies these bytes during the post. */
static bool check_inline(const struct strict_qp *sqp, const struct ib_send_wr *wr)
{
	u32 len = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		if (!virt_addr_valid((void *)wr->sg_list[i].addr)) {
			strict_violation("a DMA address is used as a pointer");
			return false;
		}
		len += wr->sg_list[i].length;
	}
	if (len > sqp->cap.max_inline_data)
		strict_violation("%u bytes are too many to send inline", len);
	return len <= sqp->cap.max_inline_data;
}

static bool admit_send(struct strict_qp *sqp, const struct ib_send_wr *wr)
{
	struct strict_request *request;

	guard(spinlock_irqsave)(&strict_lock);
	request = take_entry(&sqp->send, wr->wr_cqe);
	if (!request)
		return false;
	if (sqp->send.posted == BUSY_AFTER)
		queue_work(system_unbound_wq, &sqp->opened);
	request->signalled = wr->send_flags & IB_SEND_SIGNALED;
	request->invalidates = wr->opcode == IB_WR_LOCAL_INV;
	request->drains = wr->opcode == IB_WR_RDMA_WRITE && !wr->num_sge;
	request->key = wr->ex.invalidate_rkey;

	if (wr->opcode == IB_WR_REG_MR)
		return strict_region_registering(reg_wr(wr)->mr, reg_wr(wr)->key);
	if (wr->send_flags & IB_SEND_INLINE)
		return check_inline(sqp, wr);
	return check_memory(sqp, request, wr->sg_list, wr->num_sge, DMA_TO_DEVICE);
}

static bool admit_recv(struct strict_qp *sqp, const struct ib_recv_wr *wr)
{
	struct strict_request *request;

	guard(spinlock_irqsave)(&strict_lock);
	request = take_entry(&sqp->recv, wr->wr_cqe);
	return request && check_memory(sqp, request, wr->sg_list, wr->num_sge, DMA_FROM_DEVICE);
}

static void translate(struct ib_sge *sge, int count, u64 (*change)(u64 addr))
{
	for (; count; count--, sge++)
		sge->addr = change(sge->addr);
}

static void translate_sends(const struct ib_send_wr *wr, u64 (*change)(u64 addr))
{
	for (; wr; wr = wr->next)
		if (!(wr->send_flags & IB_SEND_INLINE))
			translate(wr->sg_list, wr->num_sge, change);
}

static void translate_recvs(const struct ib_recv_wr *wr, u64 (*change)(u64 addr))
{
	for (; wr; wr = wr->next)
		translate(wr->sg_list, wr->num_sge, change);
}

int strict_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	const struct strict_verbs *real = strict_verbs_of(qp->device);
	struct strict_qp *sqp = find(qp);
	const struct ib_send_wr *each;
	int err = -EINVAL;
	u64 taken;

	if (!sqp)
		return real->post_send(qp, wr, bad);
	strict_hold_post();
	taken = sqp->send.posted;
	*bad = wr;
	for (each = wr; each && admit_send(sqp, each); each = each->next)
		;
	if (!each) {
		translate_sends(wr, strict_to_pointer);
		err = real->post_send(qp, wr, bad);
		translate_sends(wr, strict_to_dma);
	}
	for (each = wr; err && each && each != *bad; each = each->next)
		taken++;
	if (err)
		withdraw(&sqp->send, taken);
	return err;
}

int strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	const struct strict_verbs *real = strict_verbs_of(qp->device);
	struct strict_qp *sqp = find(qp);
	const struct ib_recv_wr *each;
	int err = -EINVAL;
	u64 taken;

	if (!sqp)
		return real->post_recv(qp, wr, bad);
	taken = sqp->recv.posted;
	*bad = wr;
	for (each = wr; each && admit_recv(sqp, each); each = each->next)
		;
	if (!each) {
		translate_recvs(wr, strict_to_pointer);
		err = real->post_recv(qp, wr, bad);
		translate_recvs(wr, strict_to_dma);
	}
	for (each = wr; err && each && each != *bad; each = each->next)
		taken++;
	if (err)
		withdraw(&sqp->recv, taken);
	return err;
}

struct ib_cq *strict_cq_made(struct ib_cq *cq, int asked)
{
	if (strict_on && !IS_ERR(cq))
		cq->cqe = asked;
	return cq;
}
EXPORT_SYMBOL_GPL(strict_cq_made);

static u32 entries_taken(const struct ib_cq *cq)
{
	const struct strict_qp *sqp;
	u32 entries = 0;

	list_for_each_entry(sqp, &strict_qps, node)
		if (sqp->qp->send_cq == cq)
			entries += sqp->send.size + sqp->cap.max_recv_wr;
	return entries;
}

static u32 receives_for(const struct ib_qp_init_attr *attr)
{
	return attr->srq ? strict_srq_of(attr->srq)->size : attr->cap.max_recv_wr;
}

static bool may_create(const struct ib_device *ib, const struct ib_qp_init_attr *attr)
{
	guard(spinlock_irqsave)(&strict_lock);
	if (attr->send_cq != attr->recv_cq)
		strict_violation("strict mode can follow only a QP with one CQ");
	else if (attr->cap.max_send_sge > ib->attrs.max_send_sge)
		strict_violation("%u gather entries are beyond the adapter", attr->cap.max_send_sge);
	else if (entries_taken(attr->send_cq) + attr->cap.max_send_wr + receives_for(attr) >
		 attr->send_cq->cqe)
		strict_violation("a flush would overflow the CQ");
	else
		return true;
	return false;
}

static void opened(struct work_struct *work)
{
	strict_reached(container_of(work, struct strict_qp, opened)->id, STRICT_OPEN);
}

static bool init_queue(struct strict_queue *queue, u32 size)
{
	queue->size = size;
	queue->ring = kvcalloc(size, sizeof(*queue->ring), GFP_KERNEL);
	return queue->ring;
}

static void free_qp(struct strict_qp *sqp)
{
	kvfree(sqp->send.ring);
	kvfree(sqp->recv.ring);
	kfree(sqp);
}

int strict_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	struct strict_qp *sqp;
	int err = -ENOMEM;

	if (!strict_on)
		return rdma_create_qp(id, pd, attr);
	if (!may_create(id->device, attr))
		return -EINVAL;
	sqp = kzalloc(sizeof(*sqp), GFP_KERNEL);
	if (!sqp)
		return -ENOMEM;
	sqp->cap = attr->cap;
	scoped_guard(spinlock_irqsave, &strict_lock)
		sqp->shared = strict_srq_of(attr->srq);
	if (init_queue(&sqp->send, attr->cap.max_send_wr) &&
	    init_queue(&sqp->recv, sqp->shared ? sqp->shared->size : attr->cap.max_recv_wr))
		err = rdma_create_qp(id, pd, attr);
	if (err) {
		free_qp(sqp);
		return err;
	}

	/* Soft-RoCE offers more of each than was asked for, and hardware need not. */
	sqp->cap.max_inline_data = min(attr->cap.max_inline_data, strict_inline_limit());
	attr->cap = sqp->cap;
	id->qp->max_write_sge = sqp->cap.max_send_sge;
	sqp->id = id;
	sqp->qp = id->qp;
	timer_setup(&sqp->timer, strict_completions_due, 0);
	INIT_WORK(&sqp->opened, opened);
	scoped_guard(spinlock_irqsave, &strict_lock)
		list_add(&sqp->node, &strict_qps);
	strict_reached(id, STRICT_QUEUES);
	return 0;
}
EXPORT_SYMBOL_GPL(strict_create_qp);

/* Completions that were held back are lost, as mlx5 removes a QP's from its CQ. */
void strict_destroy_qp(struct rdma_cm_id *id)
{
	struct strict_qp *sqp = find(id->qp);

	if (!sqp) {
		rdma_destroy_qp(id);
		return;
	}
	strict_reached(id, STRICT_DRAINED);
	/* If it was not drained, completions can still be polled, and are no longer followed. */
	scoped_guard(spinlock_irqsave, &strict_lock) {
		list_del(&sqp->node);
		strict_retire(&sqp->send, sqp->send.posted, NULL);
		strict_retire(&sqp->recv, sqp->recv.posted, NULL);
	}
	cancel_work_sync(&sqp->opened);
	timer_shutdown_sync(&sqp->timer);
	rdma_destroy_qp(id);
	free_qp(sqp);
}
EXPORT_SYMBOL_GPL(strict_destroy_qp);
