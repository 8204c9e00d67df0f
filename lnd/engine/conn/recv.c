// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "op.h"
#include "recv.h"
#include "send.h"
#include "source.h"
#include "srq.h"
#include "lnd/engine/mem/buffer.h"
#include "lnd/engine/mem/device.h"
#include "lnd/proto/decode.h"

void o2ib_rq_init(struct o2ib_rq *rq)
{
	rq->last_heard = jiffies;
	INIT_LIST_HEAD(&rq->mapping);
}

void o2ib_trace_bad_message(const struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len)
{
	struct o2ib_rec_bad_message rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.length = len,
		.fault = fault,
		.type = type,
	};

	trace_o2ib_bad_message(&rec);
}

void o2ib_refuse_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len)
{
	o2ib_conn_count(conn, O2IB_COUNT_BAD_MESSAGES, 1);
	o2ib_trace_bad_message(conn, fault, type, len);
	pr_warn_ratelimited("%s: bad message from %s: %s, type 0x%02x, %u bytes\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), O2IB_NID_TEXT(conn->remote.nid),
			    o2ib_fault_name(fault), type, len);
	o2ib_conn_end(conn, O2IB_CAUSE_BAD_MESSAGE, -EPROTO);
}

/* To the connection's own queue. */
int o2ib_recv_post(struct o2ib_conn *conn, struct o2ib_rx *rx)
{
	struct ib_recv_wr wr = o2ib_recv_request(rx);

	o2ib_dma_msg_to_device(conn->dev, &rx->buf.dma, O2IB_MSG_SIZE);
	return ib_post_recv(conn->qp, &wr, NULL);
}

/* Others need a shared receive, whatever has become of this connection. */
static __always_inline void drop(struct o2ib_conn *conn, struct o2ib_rx *rx)
{
	if (!conn->rq.srq)
		return;
	conn->rq.borrowed--;
	o2ib_srq_give_back(conn->rq.srq, rx);
}

/* A credit promises a receive, so it is counted only afterwards. @rx may then be another's. */
static __always_inline void repost(struct o2ib_conn *conn, struct o2ib_rx *rx, u8 type)
{
	int err = 0;

	lockdep_assert_held(&conn->lock);
	if (conn->rq.srq)
		drop(conn, rx);
	else if (o2ib_conn_usable(conn))
		err = o2ib_recv_post(conn, rx);
	if (err)
		o2ib_conn_post_failed(conn, err);
	else if (o2ib_conn_usable(conn))
		o2ib_credits_reposted(&conn->credits, type);
}

/* The message that a @type answers; O2IB_MSG_NONE if it is no answer. */
static __always_inline u8 question_of(u8 type)
{
	switch (type) {
	case O2IB_MSG_PUT_ACK:
	case O2IB_MSG_PUT_NAK:
		return O2IB_MSG_PUT_REQ;
	case O2IB_MSG_PUT_DONE:
		return O2IB_MSG_PUT_ACK;
	case O2IB_MSG_GET_DONE:
		return O2IB_MSG_GET_REQ;
	default:
		return O2IB_MSG_NONE;
	}
}

/* The sink's descriptor says how much of the payload it wants. */
static void o2ib_put_map_job(struct o2ib_job *job)
{
	struct o2ib_op *op = container_of(job, struct o2ib_op, job);
	struct o2ib_rx *rx = op->ack;
	struct o2ib_conn *conn = op->conn;

	if (o2ib_conn_usable(conn))
		o2ib_source_map(conn, op, &rx->msg.desc, rx->msg.desc.total);
	mutex_lock(&conn->lock);
	list_del_init(&op->node);
	repost(conn, rx, O2IB_MSG_PUT_ACK);
	o2ib_send(conn, op);
	o2ib_conn_post_and_unlock(conn);
	o2ib_conn_unpin(conn);
}

/* The mapping is a job, so that it holds up no completion. @rx is kept for that. */
static __always_inline void put_acked(struct o2ib_conn *conn, struct o2ib_op *op, struct o2ib_rx *rx)
{
	op->peer_cookie = rx->msg.sink_cookie;
	if (!o2ib_conn_pin_usable(conn)) {
		o2ib_send_queue(conn, op, O2IB_MSG_PUT_DONE);
		return;
	}
	op->type = O2IB_MSG_PUT_DONE;
	op->deadline = o2ib_timer_deadline(conn);
	o2ib_stage_enter(conn, op, O2IB_STAGE_SEND_QUEUE);
	list_add(&op->node, &conn->rq.mapping);
	op->ack = rx;
	op->job.run = o2ib_put_map_job;
	op->job.kind = O2IB_JOB_MAP;
	o2ib_jobs_add(&conn->ready, &op->job);
}

static __always_inline void answered(struct o2ib_conn *conn, struct o2ib_op *op,
				     const struct o2ib_rx *rx, u8 type)
{
	const struct o2ib_msg *msg = &rx->msg;

	op->answered = true;
	if (msg->status < 0)
		o2ib_op_fail(op, msg->status < -MAX_ERRNO ? -EPROTO : msg->status,
			     O2IB_BLAME_PEER_ERROR);
	else if (type == O2IB_MSG_PUT_DONE && msg->status < op->buf.len)
		o2ib_op_fail(op, -EPROTO, O2IB_BLAME_PEER_ERROR);
	else if (op->sink.region)
		op->result.len = msg->status;

	if (rx->killed)
		o2ib_sink_release(conn, op, O2IB_COUNT_INVALIDATED_BY_PEER);
	else if (op->sink.region)
		o2ib_send_queue_invalidate(conn, op);
}

static __always_inline void note_received(struct o2ib_conn *conn, u8 type, u32 payload,
					  u64 since_ns)
{
	if (o2ib_starts_message(type))
		o2ib_conn_count(conn, O2IB_COUNT_RECEIVED, 1);
	if (payload)
		o2ib_conn_count(conn, O2IB_COUNT_RECEIVED_BYTES, payload);
	o2ib_trace_completion(conn, NULL, O2IB_OP_RECV, type, payload, since_ns);
}

/* The peer speaks after a while. Its silence counts from when its adapter had a question. */
static noinline void end_silence(struct o2ib_conn *conn, u32 bytes)
{
	const struct o2ib_op *op = list_first_entry_or_null(&conn->ops, struct o2ib_op, conn_node);
	u64 called = conn->serve.needed_ns;
	u32 now = jiffies, since;

	/* The wait for a thread is this node's, and is counted as that. */
	if ((called && o2ib_conn_clock(conn) > called + NSEC_PER_SEC / 10) || !op)
		return;
	if (op->awaiting && !op->completions)
		since = op->acked;
	else if (op->progress.stage == O2IB_STAGE_CREDIT && hlist_empty(&conn->sq.posted))
		since = now - min_t(u32, now - conn->timing.pacer.last_ack, now - op->born);
	else
		return;
	since = now - min_t(u32, now - since, now - conn->rq.last_heard);
	o2ib_timing_silence(&conn->timing, since, bytes);
}

static __always_inline void note_heard(struct o2ib_conn *conn, const struct o2ib_op *op)
{
	u32 bytes = op && op->sink.region ? op->buf.len : 0;

	if (unlikely(jiffies - conn->rq.last_heard > HZ / 10))
		end_silence(conn, bytes);
	else
		o2ib_pace_brisk(&conn->timing.pacer, O2IB_STALL_ANSWER, bytes);
	conn->rq.last_heard = jiffies;
	o2ib_iface_heard(conn->iface);
}

/* An answer that has been judged sound. */
static __always_inline void take_answer(struct o2ib_conn *conn, struct o2ib_op *op,
					struct o2ib_rx *rx, u8 type)
{
	note_heard(conn, op);
	o2ib_cookie_retire(&conn->cookies, op);
	if (type == O2IB_MSG_PUT_ACK) {
		note_received(conn, type, 0, op->posted_ns);
		put_acked(conn, op, rx);
		return;
	}
	answered(conn, op, rx, type);
	note_received(conn, type, op->result.len, op->posted_ns);
	o2ib_op_settle(conn, op);
	repost(conn, rx, type);
}

static noinline bool refuse(struct o2ib_conn *conn, struct o2ib_rx *rx, enum o2ib_fault fault)
{
	note_received(conn, O2IB_MSG_NONE, 0, 0);
	o2ib_refuse_message(conn, fault, rx->msg.type, rx->len);
	drop(conn, rx);
	return false;
}

/* Act on @rx, which was decoded with @fault. Returns true if it is for the user. */
static __always_inline bool act(struct o2ib_conn *conn, struct o2ib_rx *rx, u8 type,
				enum o2ib_fault fault)
{
	const struct o2ib_msg *msg = &rx->msg;

	fault = fault ?: o2ib_credits_received(&conn->credits, type, msg->credits);
	if (unlikely(fault))
		return refuse(conn, rx, fault);

	if (question_of(type)) {
		struct o2ib_op *op = o2ib_cookie_find(&conn->cookies, msg->cookie);

		if (!op || op->type != question_of(type))
			return refuse(conn, rx, O2IB_FAULT_COOKIE);
		if (type != O2IB_MSG_PUT_ACK && op->sink.region && msg->status > (s32)op->buf.len)
			return refuse(conn, rx, O2IB_FAULT_COUNT);
		if (rx->killed && !o2ib_sink_has_key(&op->sink, rx->killed_key))
			return refuse(conn, rx, O2IB_FAULT_KEY);
		take_answer(conn, op, rx, type);
		return false;
	}

	if (unlikely(rx->killed))
		return refuse(conn, rx, O2IB_FAULT_KEY);
	note_heard(conn, NULL);
	note_received(conn, type, type == O2IB_MSG_IMMEDIATE ? msg->payload_len : 0, 0);
	if (type == O2IB_MSG_NOOP) {
		repost(conn, rx, type);
		return false;
	}
	/* A request cannot be answered on a connection that is closing. */
	return type == O2IB_MSG_IMMEDIATE || o2ib_conn_usable(conn);
}

static enum o2ib_fault check_envelope(const struct o2ib_conn *conn, const struct o2ib_msg *msg)
{
	const struct o2ib_end *self = &conn->iface->self;

	if (msg->src.nid != conn->remote.nid || msg->dst.nid != self->nid)
		return O2IB_FAULT_NID;
	if (msg->src.stamp != conn->remote.stamp || msg->dst.stamp != self->stamp)
		return O2IB_FAULT_STAMP;
	if (msg->type == O2IB_MSG_CONNREQ || msg->type == O2IB_MSG_CONNACK)
		return O2IB_FAULT_TYPE;
	return O2IB_FAULT_NONE;
}

static noinline bool take_any(struct o2ib_conn *conn, struct o2ib_rx *rx)
{
	enum o2ib_fault fault = o2ib_decode(rx->buf.dma.bytes, rx->len, &rx->msg) ?:
				check_envelope(conn, &rx->msg);

	return act(conn, rx, rx->msg.type, fault);
}

static __always_inline bool take_plain(struct o2ib_conn *conn, struct o2ib_rx *rx, u8 type)
{
	return act(conn, rx, type, o2ib_decode_plain(rx->buf.dma.bytes, type, &rx->msg));
}

/* Each usual type has a copy of the code, without the tests for the others. */
static __always_inline bool take(struct o2ib_conn *conn, struct o2ib_rx *rx)
{
	u8 type = o2ib_plain_type(rx->buf.dma.bytes, rx->len, &conn->remote, &conn->iface->self);

	if (type == O2IB_MSG_IMMEDIATE)
		return take_plain(conn, rx, O2IB_MSG_IMMEDIATE);
	switch (type) {
	case O2IB_MSG_NOOP:
		return take_plain(conn, rx, O2IB_MSG_NOOP);
	case O2IB_MSG_PUT_REQ:
		return take_plain(conn, rx, O2IB_MSG_PUT_REQ);
	case O2IB_MSG_PUT_ACK:
		return take_plain(conn, rx, O2IB_MSG_PUT_ACK);
	case O2IB_MSG_PUT_DONE:
		return take_plain(conn, rx, O2IB_MSG_PUT_DONE);
	case O2IB_MSG_GET_REQ:
		return take_plain(conn, rx, O2IB_MSG_GET_REQ);
	case O2IB_MSG_GET_DONE:
		return take_plain(conn, rx, O2IB_MSG_GET_DONE);
	default:
		return take_any(conn, rx);
	}
}

/* What arrived before a disconnect has been reported to its sender as sent. */
static bool still_listening(const struct o2ib_conn *conn)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);

	return likely(!cause) || (cause != O2IB_CAUSE_BAD_MESSAGE && cause != O2IB_CAUSE_SHUTDOWN);
}

static void given_back(struct o2ib_conn *conn)
{
	WRITE_ONCE(conn->rq.held_since, jiffies);
	atomic_dec(&conn->rq.held);
}

static void announce(struct o2ib_conn *conn, struct o2ib_rx *rx)
{
	const struct o2ib_iface_config *config = &conn->iface->config;
	int err;

	kref_get(&conn->ref);
	err = config->ops->receive(config->owner, rx, &rx->msg);
	if (!err)
		return;
	given_back(conn);
	if (err == -ESHUTDOWN)
		o2ib_conn_end(conn, O2IB_CAUSE_SHUTDOWN, err);
	else if (err == -ENOMEM)
		o2ib_conn_end(conn, O2IB_CAUSE_NO_RESOURCES, err);
	else
		o2ib_refuse_message(conn, O2IB_FAULT_LNET_HEADER, rx->msg.type, rx->len);
	o2ib_conn_put(conn);
}

/*
 * Show the user one message. This is apart from the completions and from
 * teardown, as LNet can block here until our own messages have ended.
 */
static void o2ib_recv_arrival_job(struct o2ib_job *job)
{
	struct o2ib_rx *rx = container_of(job, struct o2ib_rx, job);
	struct o2ib_conn *conn = rx->done.conn;

	if (still_listening(conn))
		announce(conn, rx);
	else
		given_back(conn);
	o2ib_conn_put(conn);
}

/* The few that come @early are not worth a second copy of take(). */
static __always_inline void arrive(struct o2ib_conn *conn, struct o2ib_rx *rx, bool early)
{
	lockdep_assert_held(&conn->lock);
	if (!still_listening(conn)) {
		drop(conn, rx);
		return;
	}
	if (!(early ? take_any(conn, rx) : take(conn, rx)))
		return;
	if (atomic_inc_return(&conn->rq.held) == 1)
		WRITE_ONCE(conn->rq.held_since, jiffies);
	kref_get(&conn->ref);
	o2ib_jobs_add(&conn->ready, &rx->job);
}

static noinline void receive_failed(struct o2ib_conn *conn, const struct o2ib_done *done)
{
	o2ib_trace_completion(conn, done, O2IB_OP_RECV, O2IB_MSG_NONE, 0, 0);
	/* The peer sent more than a receive holds. */
	if (done->status == IB_WC_LOC_LEN_ERR ||
	    (done->status == IB_WC_LOC_QP_OP_ERR && conn->dev->quirks.oversize_is_op_error))
		o2ib_refuse_message(conn, O2IB_FAULT_LENGTH, O2IB_MSG_NONE, 0);
	o2ib_conn_failed(conn, done, O2IB_OP_RECV, O2IB_MSG_NONE, 0);
}

static void o2ib_recv_done(struct o2ib_conn *conn, struct o2ib_done *done)
{
	struct o2ib_rx *rx = container_of(done, struct o2ib_rx, done);

	o2ib_dma_msg_to_cpu(conn->dev, &rx->buf.dma, O2IB_MSG_SIZE);
	if (conn->rq.srq) {
		conn->rq.borrowed++;
		o2ib_srq_filled(conn->rq.srq);
	}
	if (unlikely(done->status != IB_WC_SUCCESS)) {
		receive_failed(conn, done);
		drop(conn, rx);
	} else if (likely(conn->open)) {
		arrive(conn, rx, false);
	} else if (conn->rq.early.count == conn->rq.count) {
		/* Its credits are not counted yet, and others need the receives. */
		o2ib_refuse_message(conn, O2IB_FAULT_OVERRUN, O2IB_MSG_NONE, rx->len);
		drop(conn, rx);
	} else {
		o2ib_jobs_add(&conn->rq.early, &rx->job);
		o2ib_conn_signal(conn, O2IB_SIGNAL_DATA);
	}
}

/* In softirq. */
static void o2ib_recv_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_rx *rx = container_of(wc->wr_cqe, struct o2ib_rx, done.cqe);
	const struct o2ib_cq *shared = cq->cq_context;

	if (shared->srq) {
		/* Then the QP may be gone. The receive is freed with its queue. */
		if (unlikely(READ_ONCE(shared->broken)))
			return;
		WRITE_ONCE(rx->done.conn, (struct o2ib_conn *)wc->qp->qp_context);
	}
	rx->len = wc->byte_len;
	rx->killed = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	rx->killed_key = wc->ex.invalidate_rkey;
	o2ib_pass_up(cq, wc, NULL);
}

void o2ib_recv_init(struct o2ib_rx *rx, const struct o2ib_dev *dev, struct o2ib_conn *conn)
{
	rx->sge = (struct ib_sge) { rx->buf.dma.addr, O2IB_MSG_SIZE, dev->pd->local_dma_lkey };
	o2ib_done_init(&rx->done, conn, o2ib_recv_done);
	rx->done.cqe.done = o2ib_recv_completed;
	rx->job.run = o2ib_recv_arrival_job;
	rx->job.kind = O2IB_JOB_ARRIVAL;
}

/* Take, in order, what came before the connection was open. */
void o2ib_recv_early(struct o2ib_conn *conn)
{
	while (conn->rq.early.count) {
		struct o2ib_job *job = o2ib_jobs_take(&conn->rq.early);

		arrive(conn, container_of(job, struct o2ib_rx, job), true);
	}
}

/* Returns NULL, having ended the connection, if there is no memory. */
static struct o2ib_op *answer_for(struct o2ib_rx *rx, const struct o2ib_buf *buf,
				  struct o2ib_token token)
{
	struct o2ib_conn *conn = rx->done.conn;
	u8 type = O2IB_MSG_GET_DONE;
	struct o2ib_op *op;

	if (rx->msg.type == O2IB_MSG_PUT_REQ)
		type = buf && buf->len ? O2IB_MSG_PUT_ACK : O2IB_MSG_PUT_NAK;
	op = o2ib_op_create(conn->iface, conn->sched, conn->remote.nid, type, buf, token);
	if (!op) {
		o2ib_conn_end(conn, O2IB_CAUSE_NO_RESOURCES, -ENOMEM);
		return NULL;
	}
	op->peer_cookie = rx->msg.cookie;
	/* With no bytes to wait for, the PUT is whole even if the NAK is lost. */
	op->answered = type == O2IB_MSG_PUT_NAK;
	if (type == O2IB_MSG_GET_DONE && !buf)
		o2ib_op_fail(op, -ENODATA, O2IB_BLAME_NOBODY);
	return op;
}

static noinline void recv_request(struct o2ib_rx *rx, const struct o2ib_buf *buf,
				  struct o2ib_token token)
{
	static const struct o2ib_result aborted = { .status = -ECONNABORTED };
	struct o2ib_op *op = answer_for(rx, buf, token);
	struct o2ib_conn *conn = rx->done.conn;
	bool pinned, usable;

	if (!op) {
		o2ib_call_done(conn->iface, token, &aborted);
		return;
	}

	pinned = o2ib_conn_pin_usable(conn);
	if (pinned && op->type == O2IB_MSG_PUT_ACK)
		o2ib_sink_map(conn, op);
	else if (pinned && op->type == O2IB_MSG_GET_DONE && buf)
		o2ib_source_map(conn, op, &rx->msg.desc, buf->len);

	mutex_lock(&conn->lock);
	usable = o2ib_conn_usable(conn);
	repost(conn, rx, rx->msg.type);
	if (usable)
		o2ib_send_add(conn, op);
	o2ib_conn_post_and_unlock(conn);

	if (!usable) {
		op->result = aborted;
		o2ib_op_unmap(conn, op);
		o2ib_op_finish(op, &conn->tally);
	}
	if (pinned)
		o2ib_conn_unpin(conn);
}

static noinline int refuse_copy(struct o2ib_conn *conn, u32 len)
{
	pr_warn_ratelimited("%s: %u bytes from %s came inside a message, and the CPU cannot copy them to device memory; send more than %u at once\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), len,
			    O2IB_NID_TEXT(conn->remote.nid), O2IB_IMMEDIATE_MAX);
	return -EOPNOTSUPP;
}

static __always_inline void recv_immediate(struct o2ib_rx *rx, const struct o2ib_buf *buf,
					   struct o2ib_token token)
{
	struct o2ib_conn *conn = rx->done.conn;
	struct o2ib_result result = { .len = buf ? buf->len : 0 };

	if (result.len > rx->msg.payload_len)
		result.status = -EMSGSIZE;
	else if (result.len && !o2ib_buf_is_host(buf))
		result.status = refuse_copy(conn, result.len);
	else if (result.len)
		result.status = o2ib_buf_write(buf, rx->msg.payload);

	/* Repost first, so that an answer from the user carries the credit. */
	mutex_lock(&conn->lock);
	repost(conn, rx, O2IB_MSG_IMMEDIATE);
	o2ib_conn_post_and_unlock(conn);
	o2ib_call_done(conn->iface, token, &result);
}

/**
 * o2ib_recv() - take or drop a message that ->receive() announced
 * @rx: the message; its connection may have closed since
 * @buf: where its payload goes, which may be shorter than the payload; for a
 *       GET_REQ, what to send; NULL if nothing matched
 * @token: for ->done()
 */
void o2ib_recv(struct o2ib_rx *rx, const struct o2ib_buf *buf, struct o2ib_token token)
{
	struct o2ib_conn *conn = rx->done.conn;

	given_back(conn);
	if (rx->msg.type == O2IB_MSG_IMMEDIATE)
		recv_immediate(rx, buf, token);
	else
		recv_request(rx, buf, token);
	o2ib_conn_put(conn);
}
EXPORT_SYMBOL_GPL(o2ib_recv);

u8 o2ib_rx_type(const struct o2ib_rx *rx)
{
	return rx->msg.type;
}
