// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. A receive becomes its QP's when the provider completes it. */
#include "strict.h"

static LIST_HEAD(srqs);

struct strict_srq *strict_srq_of(const struct ib_srq *srq)
{
	struct strict_srq *ssrq;

	lockdep_assert_held(&strict_lock);
	list_for_each_entry(ssrq, &srqs, node)
		if (ssrq->srq == srq)
			return ssrq;
	return NULL;
}

static struct strict_request *posted_as(struct strict_srq *ssrq, const struct ib_cqe *cqe)
{
	u32 i;

	for (i = 0; i < ssrq->size; i++)
		if (ssrq->posted[i].cqe == cqe)
			return &ssrq->posted[i];
	return NULL;
}

static void withdraw(struct strict_request *request)
{
	if (request->cqe)
		strict_dma_release(request->held[0]);
	request->cqe = NULL;
}

static struct strict_request *admit(const struct ib_srq *srq, const struct ib_recv_wr *wr)
{
	struct strict_mapping *mapping;
	struct strict_request *request;
	struct strict_srq *ssrq;

	guard(spinlock_irqsave)(&strict_lock);
	ssrq = strict_srq_of(srq);
	request = posted_as(ssrq, NULL);
	if (wr->next || wr->num_sge != 1) {
		strict_violation("strict mode can follow only single shared receives");
		return NULL;
	}
	if (!request || posted_as(ssrq, wr->wr_cqe)) {
		strict_violation("a shared queue of %u entries overflows, or has a receive twice",
				 ssrq->size);
		return NULL;
	}
	mapping = strict_dma_check(wr->sg_list->addr, wr->sg_list->length, DMA_FROM_DEVICE);
	if (!mapping)
		return NULL;
	*request = (struct strict_request) {
		.cqe = wr->wr_cqe, .held = { strict_dma_hold(mapping) }, .signalled = true
	};
	return request;
}

int strict_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct strict_request *request = admit(srq, wr);
	int err;

	*bad = wr;
	if (!request)
		return -EINVAL;
	wr->sg_list->addr = strict_to_pointer(wr->sg_list->addr);
	err = strict_verbs_of(srq->device)->post_srq_recv(srq, wr, bad);
	wr->sg_list->addr = strict_to_dma(wr->sg_list->addr);
	if (err) {
		guard(spinlock_irqsave)(&strict_lock);
		withdraw(request);
	}
	return err;
}

/* If @wc is of a shared receive, move that to the end of its QP's queue. */
void strict_srq_claim(struct strict_qp *sqp, const struct ib_wc *wc)
{
	struct strict_request *request = sqp->shared ? posted_as(sqp->shared, wc->wr_cqe) : NULL;

	if (!request)
		return;
	*strict_request_at(&sqp->recv, sqp->recv.posted++) = *request;
	request->cqe = NULL;
}

struct ib_srq *strict_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr)
{
	u32 size = attr->attr.max_wr;
	struct strict_srq *ssrq;
	struct ib_srq *srq;

	if (!strict_on)
		return ib_create_srq(pd, attr);
	ssrq = kvzalloc(struct_size(ssrq, posted, size), GFP_KERNEL);
	srq = ssrq ? ib_create_srq(pd, attr) : ERR_PTR(-ENOMEM);
	if (IS_ERR(srq)) {
		kvfree(ssrq);
		return srq;
	}
	ssrq->srq = srq;
	ssrq->size = size;
	guard(spinlock_irqsave)(&strict_lock);
	list_add(&ssrq->node, &srqs);
	return srq;
}
EXPORT_SYMBOL_GPL(strict_create_srq);

void strict_destroy_srq(struct ib_srq *srq)
{
	struct strict_srq *ssrq;
	u32 i;

	scoped_guard(spinlock_irqsave, &strict_lock) {
		ssrq = strict_srq_of(srq);
		if (ssrq)
			list_del(&ssrq->node);
	}
	ib_destroy_srq(srq);
	scoped_guard(spinlock_irqsave, &strict_lock)
		for (i = 0; ssrq && i < ssrq->size; i++)
			withdraw(&ssrq->posted[i]);
	kvfree(ssrq);
}
EXPORT_SYMBOL_GPL(strict_destroy_srq);
