// SPDX-License-Identifier: GPL-2.0
/* Completion queues and their interrupts, and the flush of a QP that has failed. */
#include "hca.h"

/* A receive rings no doorbell, so a failed QP is looked at this often. */
#define FLUSH_PERIOD	(20 * MSEC)

static __u32 unpolled(const struct cq *cq)
{
	return cq->head - LOAD(cq->is.node->bar->cq_tail[cq->is.id]);
}

static void notify(struct object *object)
{
	struct cq *cq = (struct cq *)object;

	timer_stop(object);
	cq->armed = false;
	node_event(object->node, 1 + cq->vector, object->id);
}

static void moderate(struct cq *cq)
{
	__u32 waiting = unpolled(cq);

	if (!cq->armed || !waiting)
		return;
	if (!cq->usec || waiting >= cq->count)
		notify(&cq->is);
	else if (!cq->is.timer.due)
		timer_start(&cq->is, cq->usec * USEC, notify);
}

void cq_arm(struct cq *cq)
{
	cq->armed = true;
	moderate(cq);
}

void cq_break(struct cq *cq)
{
	if (!cq->broken)
		node_event(cq->is.node, 0, HCA_EVENT(IBV_EVENT_CQ_ERR, cq->is.id));
	cq->broken = true;
}

/* A CQ in error takes nothing more, and fails each QP that tries to use it. */
static void complete(struct qp *qp, struct cq *cq, struct hca_cqe cqe)
{
	struct node *node = qp->is.node;
	struct hca_cqe *entry;

	if (node->bar->dead && !(node->flags & HCA_FLUSHES_WHEN_DEAD) && qp->is.id != HCA_GSI)
		return;
	if (unpolled(cq) >= cq->entries)
		cq_break(cq);
	if (cq->broken) {
		if (qp->path.state != IBV_QPS_ERR) {
			node_event(node, 0, HCA_EVENT(IBV_EVENT_QP_FATAL, qp->is.id));
			qp_fail(qp);
		}
		return;
	}

	entry = buffer_at(&cq->is, cq->head * sizeof(cqe) % cq->is.size);
	cqe.qp = qp->is.id;
	*entry = cqe;
	STORE(entry->serial, ++cq->head);
	node->bar->counters.completions++;
	moderate(cq);
}

static bool is_failure(enum ibv_wc_status status)
{
	return status != IBV_WC_SUCCESS && status != IBV_WC_WR_FLUSH_ERR;
}

/* Of the oldest send. One in error completes even if it is not signalled. */
void complete_send(struct qp *qp, enum ibv_wc_status status)
{
	const struct hca_wqe *wqe = buffer_at(&qp->is, entry_at(&qp->send));
	struct hca_cqe cqe = { .index = qp->send.next++, .opcode = wqe->opcode, .status = status };
	struct hca_counters *counters = &qp->is.node->bar->counters;

	qp->tries = 0;
	qp->rnr_tries = 0;
	counters->work_requests++;
	if (status || wqe->signalled || qp->signals_all)
		complete(qp, qp->send_cq, cqe);
	if (is_failure(status)) {
		counters->req_cqe_error++;
		counters->req_remote_access_errors += status == IBV_WC_REM_ACCESS_ERR;
		qp_fail(qp);
	}
}

/* Of the oldest receive, on the QP's own queue or its shared one. */
void complete_recv(struct qp *qp, struct hca_cqe cqe)
{
	struct node *node = qp->is.node;
	struct srq *srq = qp->srq;

	cqe.opcode = HCA_RECV;
	if (srq) {
		cqe.index = ((struct hca_sge *)buffer_at(&srq->is, entry_at(&srq->recv)))->key;
		if (LOAD(node->bar->srq_head[srq->is.id]) - ++srq->recv.next < srq->limit) {
			srq->limit = 0;
			node_event(node, 0, HCA_EVENT(IBV_EVENT_SRQ_LIMIT_REACHED, srq->is.id));
		}
	} else {
		cqe.index = qp->recv.next++;
	}
	complete(qp, qp->recv_cq, cqe);
	if (is_failure(cqe.status)) {
		node->bar->counters.resp_cqe_error++;
		qp_fail(qp);
	}
}

void qp_flush(struct object *object)
{
	struct hca_bar *bar = object->node->bar;
	struct qp *qp = (struct qp *)object;

	while (qp->send.next != LOAD(bar->send_head[object->id]))
		complete_send(qp, IBV_WC_WR_FLUSH_ERR);
	while (!qp->srq && qp->recv.next != LOAD(bar->recv_head[object->id]))
		complete_recv(qp, (struct hca_cqe) { .status = IBV_WC_WR_FLUSH_ERR });
	timer_start(object, FLUSH_PERIOD, qp_flush);
}

void qp_fail(struct qp *qp)
{
	if (qp->path.state == IBV_QPS_ERR)
		return;
	qp->path.state = IBV_QPS_ERR;
	qp_flush(&qp->is);
	if (qp->srq)
		node_event(qp->is.node, 0, HCA_EVENT(IBV_EVENT_QP_LAST_WQE_REACHED, qp->is.id));
}
