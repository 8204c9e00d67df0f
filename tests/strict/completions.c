// SPDX-License-Identifier: GPL-2.0
/*
 * Holds completions back. Each queue keeps its order, and nothing orders one
 * against the other: a reply can be seen before the send that asked for it.
 */
#include "strict.h"

#define DELAY_ONE_IN	8
#define DELAY_MAX_MS	30
#define OVERTAKE_MS	200

/* Whatever the machine's speed, some sends wait for the next receive to pass them. */
static void delay(struct strict_qp *sqp, struct strict_request *request, bool is_send)
{
	request->due = jiffies;
	if (strict_below(DELAY_ONE_IN))
		return;
	request->due += msecs_to_jiffies(is_send ? OVERTAKE_MS : 1 + strict_below(DELAY_MAX_MS));
	request->receives = is_send ? sqp->recv.polled + 1 : 0;
}

static bool is_due(const struct strict_qp *sqp, const struct strict_request *request)
{
	if (request->drains && sqp->recv.polled < sqp->recv.completed)
		return false;
	return time_after_eq(jiffies, request->due) ||
	       (request->receives && sqp->recv.polled >= request->receives);
}

/* A success covers the unsignalled requests before it. A failure can be anyone's. */
static bool match(struct strict_qp *sqp, struct strict_queue *queue, const struct ib_wc *wc)
{
	u64 index;

	for (index = queue->completed; index < queue->posted; index++) {
		struct strict_request *request = strict_request_at(queue, index);

		if (request->cqe == wc->wr_cqe && (request->signalled || wc->status)) {
			request->completed = true;
			request->wc = *wc;
			delay(sqp, request, queue == &sqp->send);
			queue->completed = index + 1;
			return true;
		}
	}
	return false;
}

/* The queue's oldest completion that the driver has not seen, and its place. */
static struct strict_request *oldest(const struct strict_queue *queue, u64 *index)
{
	for (*index = queue->polled; *index < queue->completed; ++*index)
		if (strict_request_at(queue, *index)->completed)
			return strict_request_at(queue, *index);
	return NULL;
}

static bool hand_out(const struct strict_qp *sqp, struct strict_queue *queue, struct ib_wc *wc)
{
	u64 index;
	struct strict_request *request = oldest(queue, &index);

	if (!request || !is_due(sqp, request))
		return false;
	*wc = request->wc;
	strict_retire(queue, index + 1, wc);
	if (!wc->status && (wc->opcode & IB_WC_RECV) && (wc->wc_flags & IB_WC_WITH_INVALIDATE))
		strict_region_dead(wc->qp->device, wc->ex.invalidate_rkey);

	/* Of a failed completion, these mean nothing. */
	if (wc->status) {
		wc->opcode = IB_WC_LSO;
		wc->byte_len = U32_MAX;
		wc->wc_flags = ~0;
	}
	return true;
}

static bool is_followed(const struct ib_cq *cq)
{
	const struct strict_qp *sqp;

	list_for_each_entry(sqp, &strict_qps, node)
		if (sqp->qp->send_cq == cq)
			return true;
	return false;
}

static int hand_out_all(struct strict_qp *sqp, int most, struct ib_wc *wc)
{
	int count;

	for (count = 0; count < most; count++) {
		struct strict_queue *first = &sqp->send, *second = &sqp->recv;

		if (strict_below(2))
			swap(first, second);
		if (!hand_out(sqp, first, &wc[count]) && !hand_out(sqp, second, &wc[count]))
			break;
	}
	return count;
}

int strict_poll_cq(struct ib_cq *cq, int most, struct ib_wc *wc)
{
	const struct strict_verbs *real = strict_verbs_of(cq->device);
	struct strict_qp *sqp;
	struct ib_wc fresh;
	int count = 0;

	guard(spinlock_irqsave)(&strict_lock);
	if (!is_followed(cq))
		return real->poll_cq(cq, most, wc);
	while (real->poll_cq(cq, 1, &fresh) > 0) {
		sqp = strict_qp_of(fresh.qp);
		if (sqp)
			strict_srq_claim(sqp, &fresh);
		if (sqp && !match(sqp, &sqp->recv, &fresh) && !match(sqp, &sqp->send, &fresh))
			strict_violation("a completion belongs to no request");
	}

	list_for_each_entry(sqp, &strict_qps, node)
		if (sqp->qp->send_cq == cq)
			count += hand_out_all(sqp, most - count, wc + count);
	return count;
}

static void wake_for(struct strict_qp *sqp, const struct strict_queue *queue)
{
	u64 index;
	const struct strict_request *request = oldest(queue, &index);

	if (request)
		timer_reduce(&sqp->timer, is_due(sqp, request) ? jiffies : request->due);
}

int strict_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	int missed = strict_verbs_of(cq->device)->req_notify_cq(cq, flags);
	struct strict_qp *sqp;

	guard(spinlock_irqsave)(&strict_lock);
	list_for_each_entry(sqp, &strict_qps, node) {
		if (sqp->qp->send_cq != cq)
			continue;
		wake_for(sqp, &sqp->send);
		wake_for(sqp, &sqp->recv);
	}
	return missed;
}

void strict_completions_due(struct timer_list *timer)
{
	struct ib_cq *cq = container_of(timer, struct strict_qp, timer)->qp->send_cq;

	cq->comp_handler(cq, cq->cq_context);
}
