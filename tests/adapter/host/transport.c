// SPDX-License-Identifier: GPL-2.0
/*
 * The reliable transport, and the management QP's datagrams. A message crosses
 * whole or not at all, and a QP's next one goes when it has been acknowledged.
 */
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>

#include "hca.h"

#define RNR_FOR_EVER	7
#define TID_MIN		(256 << 10)

/* What can come of a try, besides a status. */
enum { NO_ANSWER = -1, NOT_READY = -2 };

static struct spans source, sink;

static bool is_up(const struct node *node)
{
	return node && node->bar->port_up && !node->bar->dead && LOAD(node->bar->netdev_up);
}

static bool crosses(struct node *from, struct node *to)
{
	if (!is_up(from) || !is_up(to))
		return false;
	if (random() % 100 < from->settings.loss) {
		from->bar->counters.discards++;
		return false;
	}
	return random() % 100 >= to->settings.loss;
}

static void clear(struct spans *spans)
{
	spans->len = 0;
	spans->count = 0;
}

static bool gather(const struct qp *qp, const struct hca_wqe *wqe)
{
	__u32 at = entry_at(&qp->send) + sizeof(*wqe);

	clear(&source);
	for (__u32 i = 0; i < wqe->count; i++, at += sizeof(struct hca_sge))
		if (!spans_add(&source, qp, *(struct hca_sge *)buffer_at(&qp->is, at), 0))
			return false;
	return true;
}

static bool has_receive(const struct qp *qp)
{
	struct hca_bar *bar = qp->is.node->bar;

	return qp->srq ? qp->srq->recv.next != LOAD(bar->srq_head[qp->srq->is.id]) :
			 qp->recv.next != LOAD(bar->recv_head[qp->is.id]);
}

/* Put the source in the oldest receive, and return that one's status. */
static enum ibv_wc_status scatter(const struct qp *qp)
{
	const struct queue *queue = qp->srq ? &qp->srq->recv : &qp->recv;
	const struct object *owner = qp->srq ? &qp->srq->is : &qp->is;
	__u32 at = entry_at(queue) + (qp->srq ? sizeof(struct hca_sge) : 0);

	clear(&sink);
	for (__u32 i = 0; i < queue->layout.sges; i++, at += sizeof(struct hca_sge)) {
		const struct hca_sge *sge = buffer_at(owner, at);

		if (!sge->len)
			break;
		if (!spans_add(&sink, qp, *sge, IBV_ACCESS_LOCAL_WRITE))
			return IBV_WC_LOC_PROT_ERR;
	}
	if (source.len > sink.len)
		return IBV_WC_LOC_LEN_ERR;
	spans_copy(&sink, &source);
	return IBV_WC_SUCCESS;
}

static int refuse_access(struct qp *qp)
{
	node_event(qp->is.node, 0, HCA_EVENT(IBV_EVENT_QP_ACCESS_ERR, qp->is.id));
	qp_fail(qp);
	return IBV_WC_REM_ACCESS_ERR;
}

static int take_write(struct qp *qp, const struct hca_wqe *wqe)
{
	struct hca_sge target = { wqe->addr, source.len, wqe->key };
	struct hca_counters *counters = &qp->is.node->bar->counters;

	clear(&sink);
	if (!(qp->path.access & IBV_ACCESS_REMOTE_WRITE) ||
	    !spans_add(&sink, qp, target, IBV_ACCESS_REMOTE_WRITE))
		return refuse_access(qp);
	spans_copy(&sink, &source);

	counters->rx_write_requests++;
	counters->write_bytes += source.len;
	/* What hfi1 would move by its accelerated path. */
	if (source.len >= TID_MIN && !((source.len | wqe->addr) % HCA_PAGE))
		counters->tid_write_bytes += source.len;
	return IBV_WC_SUCCESS;
}

static int take_send(struct qp *qp, const struct hca_wqe *wqe)
{
	struct hca_cqe cqe = { .len = source.len, .key = wqe->key };
	struct node *node = qp->is.node;

	if (!has_receive(qp)) {
		node->bar->counters.out_of_buffer++;
		return NOT_READY;
	}
	cqe.invalidated = wqe->opcode == HCA_SEND_INV;
	if (cqe.invalidated && !region_invalidate(qp, wqe->key, true))
		return refuse_access(qp);
	cqe.status = node->settings.recv_status ?: scatter(qp);
	node->settings.recv_status = 0;
	complete_recv(qp, cqe);
	if (cqe.status == IBV_WC_LOC_LEN_ERR)
		return IBV_WC_REM_INV_REQ_ERR;
	return cqe.status ? IBV_WC_REM_OP_ERR : IBV_WC_SUCCESS;
}

static bool can_receive(const struct qp *qp)
{
	return qp && (qp->path.state == IBV_QPS_RTR || qp->path.state == IBV_QPS_RTS);
}

static void count_crossing(struct node *from, struct node *to)
{
	from->bar->counters.xmit_messages++;
	from->bar->counters.xmit_bytes += source.len;
	to->bar->counters.rcv_messages++;
	to->bar->counters.rcv_bytes += source.len;
}

static int respond(struct qp *qp, const struct qp *from, const struct hca_wqe *wqe)
{
	int answer;

	if (!can_receive(qp) || qp->path.node != from->is.node->number ||
	    qp->path.qp != from->is.id)
		return NO_ANSWER;
	if (from->path.send_psn + 1 == qp->path.recv_psn) {
		qp->is.node->bar->counters.duplicate_request++;
		return IBV_WC_SUCCESS;
	}
	if (from->path.send_psn != qp->path.recv_psn)
		return NO_ANSWER;
	if (qp->path.state == IBV_QPS_RTR && !qp->heard)
		node_event(qp->is.node, 0, HCA_EVENT(IBV_EVENT_COMM_EST, qp->is.id));
	qp->heard = true;

	answer = wqe->opcode == HCA_WRITE ? take_write(qp, wqe) : take_send(qp, wqe);
	qp->path.recv_psn += answer == IBV_WC_SUCCESS;
	return answer;
}

/* In units of 10 us, the codes from 1 stand for 1, 2, 3, 4, 6, 8, 12 and so on. 0 is the longest. */
static __u64 rnr_wait(unsigned int code)
{
	code = code ?: 32;
	return 10 * USEC * (code == 1 ? 1 : (2ULL + code % 2) << (code / 2 - 1));
}

static void run(struct object *object);

/* Returns the status, or a negative number if it will be tried again. */
static int request(struct qp *qp, const struct hca_wqe *wqe)
{
	struct node *node = qp->is.node, *peer = node_at(qp->path.node);
	struct qp *responder = peer ? object_at(peer, QP, qp->path.qp) : NULL;
	int answer = NO_ANSWER;

	if (responder && crosses(node, peer)) {
		count_crossing(node, peer);
		answer = respond(responder, qp, wqe);
		if (!crosses(peer, node))
			answer = NO_ANSWER;
	}
	/* It shares a broken CQ with its responder, or is that itself. */
	if (qp->path.state == IBV_QPS_ERR)
		return NO_ANSWER;

	if (answer == NO_ANSWER) {
		node->bar->counters.local_ack_timeout_err++;
		qp->tries++;
		/* A timeout of 0 is none. */
		timer_start(&qp->is, 4096ULL << (qp->path.timeout ?: 40), run);
	} else if (answer == NOT_READY) {
		node->bar->counters.rnr_nak_retry_err++;
		if (qp->path.rnr_retries != RNR_FOR_EVER && qp->rnr_tries++ == qp->path.rnr_retries)
			return IBV_WC_RNR_RETRY_EXC_ERR;
		qp->tries = 0;
		timer_start(&qp->is, rnr_wait(responder->path.rnr_timer), run);
	} else {
		qp->path.send_psn++;
	}
	return answer;
}

/* A resend is the same bytes again. Losing those is how a slower connection manager looks. */
static bool is_lost_handshake(struct node *node)
{
	char bytes[sizeof(node->lost)] = {};
	size_t len = 0;

	if (!node->settings.lose_handshake || source.len > sizeof(bytes))
		return false;
	for (unsigned int i = 0; i < source.count; len += source.list[i++].iov_len)
		memcpy(bytes + len, source.list[i].iov_base, source.list[i].iov_len);
	if (!node->losing_until) {
		node->losing_until = now() + node->settings.lose_handshake * 1000 * MSEC;
		memcpy(node->lost, bytes, sizeof(bytes));
	}
	return now() < node->losing_until && !memcmp(node->lost, bytes, sizeof(bytes));
}

/* The receiver gets RoCE's IPv4 header in the second half of the room for a GRH. */
static void send_datagram(struct qp *qp, const struct hca_wqe *wqe)
{
	struct iphdr grh[2] = { {}, {
		.version = 4, .ihl = 5, .tos = wqe->tos, .ttl = 64, .protocol = IPPROTO_UDP,
		.saddr = wqe->from, .daddr = wqe->to,
	} };
	struct node *node = qp->is.node, *peer = node_at(wqe->node);
	struct qp *to = peer && wqe->qp == HCA_GSI ? object_at(peer, QP, HCA_GSI) : NULL;

	if (is_lost_handshake(node) || !can_receive(to) || !crosses(node, peer) || !has_receive(to))
		return;
	count_crossing(node, peer);
	memmove(source.list + 1, source.list, source.count++ * sizeof(*source.list));
	source.list[0] = (struct iovec) { grh, HCA_GRH_SIZE };
	source.len += HCA_GRH_SIZE;
	complete_recv(to, (struct hca_cqe) {
		.len = source.len, .key = qp->is.id, .status = scatter(to)
	});
}

static int execute(struct qp *qp, const struct hca_wqe *wqe)
{
	if (wqe->opcode == HCA_REG_MR)
		return region_register(qp, wqe) ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR;
	if (wqe->opcode == HCA_LOCAL_INV)
		return region_invalidate(qp, wqe->key, false) ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR;
	/* The last try has had its time. */
	if (qp->tries > qp->path.retries)
		return IBV_WC_RETRY_EXC_ERR;
	if (!gather(qp, wqe))
		return IBV_WC_LOC_PROT_ERR;
	if (qp->is.id != HCA_GSI)
		return request(qp, wqe);
	send_datagram(qp, wqe);
	return IBV_WC_SUCCESS;
}

/* What has been posted sets out together. Returns false if it is now on its way. */
static bool set_out(struct qp *qp, __u32 head)
{
	const struct hca_wqe *wqe = buffer_at(&qp->is, entry_at(&qp->send));
	struct node *peer = node_at(qp->is.id == HCA_GSI ? wqe->node : qp->path.node);
	unsigned int delay = qp->is.node->settings.delay + (peer ? peer->settings.delay : 0);

	qp->arrived = head;
	if (delay)
		timer_start(&qp->is, delay * MSEC, run);
	return !delay;
}

static void run(struct object *object)
{
	struct node *node = object->node;
	struct qp *qp = (struct qp *)object;
	__u32 head = LOAD(node->bar->send_head[object->id]);

	while (qp->path.state == IBV_QPS_RTS && qp->send.next != head) {
		const struct hca_wqe *wqe = buffer_at(object, entry_at(&qp->send));
		int status;

		if (qp->send.next == qp->arrived && !set_out(qp, head))
			return;
		/* hfi1 sends nothing behind it until all before it has been acknowledged. */
		if ((node->flags & HCA_LOCAL_OPS_STALL) && wqe->opcode >= HCA_REG_MR && wqe->signalled) {
			node->bar->counters.stalls++;
			qp->arrived = qp->send.next + 1;
		}
		status = execute(qp, wqe);
		if (status < 0)
			return;
		complete_send(qp, status);
	}
}

void qp_ring(struct qp *qp)
{
	qp->is.node->bar->counters.doorbells++;
	if (qp->path.state == IBV_QPS_ERR)
		qp_flush(&qp->is);
	else if (!qp->is.timer.due)
		run(&qp->is);
}
