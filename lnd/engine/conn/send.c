// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "op.h"
#include "send.h"
#include "sink.h"
#include "source.h"
#include "timer.h"
#include "lnd/engine/mem/buffer.h"
#include "lnd/engine/mem/device.h"
#include "lnd/params.h"
#include "lnd/proto/encode.h"

/* A SEND, and the REG_MR that may go before it. */
#define MESSAGE_ENTRIES	2

void o2ib_sq_init(struct o2ib_sq *sq)
{
	int i;

	sq->shortage = O2IB_SHORT_NONE;
	for (i = 0; i < O2IB_QUEUES; i++)
		INIT_LIST_HEAD(&sq->waiting[i]);
}

static __always_inline enum o2ib_queue queue_for(u8 type)
{
	switch (type) {
	case O2IB_MSG_IMMEDIATE:
		return O2IB_QUEUE_IMMEDIATE;
	case O2IB_MSG_PUT_REQ:
	case O2IB_MSG_GET_REQ:
		return O2IB_QUEUE_REQUEST;
	case O2IB_MSG_PUT_ACK:
		return O2IB_QUEUE_ACK;
	default:
		return O2IB_QUEUE_RESULT;
	}
}

static void enqueue(struct o2ib_conn *conn, struct o2ib_op *op)
{
	lockdep_assert_held(&conn->lock);
	list_add_tail(&op->node, &conn->sq.waiting[queue_for(op->type)]);
	WRITE_ONCE(conn->sq.backlog, true);
}

/* Queue @op's next message, and give it the whole timeout for that stage. */
void o2ib_send_queue(struct o2ib_conn *conn, struct o2ib_op *op, u8 type)
{
	op->type = type;
	op->deadline = o2ib_timer_deadline(conn);
	o2ib_stage_enter(conn, op, O2IB_STAGE_SEND_QUEUE);
	enqueue(conn, op);
}

/* Queue the LOCAL_INV for @op's key. */
void o2ib_send_queue_invalidate(struct o2ib_conn *conn, struct o2ib_op *op)
{
	o2ib_stage_enter(conn, op, O2IB_STAGE_INVALIDATE);
	list_add_tail(&op->node, &conn->sq.waiting[O2IB_QUEUE_INVALIDATE]);
	WRITE_ONCE(conn->sq.backlog, true);
}

/*
 * Entries are charged here and refunded when the chain's signalled tail is
 * polled, as hardware frees them. If the post fails, part of the chain may be
 * live, so all its memory stays until teardown has drained the QP.
 */
static __always_inline bool post(struct o2ib_conn *conn, const struct ib_send_wr *chain, u32 entries)
{
	int err;

	lockdep_assert_held(&conn->lock);
	conn->sq.room -= entries;
	err = ib_post_send(conn->qp, chain, NULL);
	if (err)
		o2ib_conn_post_failed(conn, err);
	return !err;
}

bool o2ib_send_post(struct o2ib_conn *conn, const struct ib_send_wr *chain, u32 entries)
{
	return post(conn, chain, entries);
}

/* The wire ended at the acknowledgement. From then until a thread was called is nobody's time. */
static void settle_acked(struct o2ib_conn *conn, struct o2ib_op *op, u64 acked_ns)
{
	u64 now = conn->now_ns;

	conn->now_ns = acked_ns;
	o2ib_op_settle(conn, op);
	conn->now_ns = now;
	if (op->progress.stage == O2IB_STAGE_HANDLER && op->progress.since_ns)
		op->progress.since_ns = max(op->progress.since_ns, conn->serve.needed_ns);
}

static void o2ib_send_done(struct o2ib_conn *conn, struct o2ib_done *done)
{
	struct o2ib_slot *slot = container_of(done, struct o2ib_slot, done);
	struct o2ib_op *op;

	o2ib_trace_completion(conn, done, O2IB_OP_SEND, slot->type, slot->payload, slot->posted_ns);
	if (done->status != IB_WC_SUCCESS) {
		o2ib_conn_failed(conn, done, O2IB_OP_SEND, slot->type, slot->sge.length);
		return;
	}
	o2ib_dma_msg_to_cpu(conn->dev, &slot->buf.dma, slot->sge.length);
	if (slot->starts)
		o2ib_conn_count(conn, O2IB_COUNT_SENT, 1);
	if (slot->payload)
		o2ib_conn_count(conn, O2IB_COUNT_SENT_BYTES, slot->payload);
	if (slot->sge.length > O2IB_SMALL_FRAME || slot->payload > O2IB_SMALL_FRAME)
		o2ib_conn_count(conn, O2IB_COUNT_ACKED_LARGE, 1);
	else
		o2ib_conn_count(conn, O2IB_COUNT_ACKED_SMALL, 1);
	o2ib_timing_done(&conn->timing, &slot->times, slot->payload);

	if (slot->settles_doubt)
		WRITE_ONCE(conn->doubted, false);
	conn->sq.room += slot->entries;
	o2ib_credits_completed(&conn->credits, slot->type);
	op = slot->op;
	if (op) {
		op->completions--;
		op->acked = slot->times.acked;
		if (slot->acked_ns)
			settle_acked(conn, op, slot->acked_ns);
		else
			o2ib_op_settle(conn, op);
	}
	__hlist_del(&slot->buf.node);
	o2ib_msgpool_return(&conn->pool->sends, &slot->buf);
	conn->sq.slots_left++;
}

/* In softirq. A backlog may be waiting for the slot. */
static void o2ib_send_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_slot *slot = container_of(wc->wr_cqe, struct o2ib_slot, done.cqe);
	bool can_wait = slot->can_wait && !wc->status && !READ_ONCE(slot->done.conn->sq.backlog);

	o2ib_timing_stamp(&slot->times);
	o2ib_pass_up(cq, wc, can_wait ? &slot->acked_ns : NULL);
}

/* Those that failed or never completed, once no completion can come. */
void o2ib_send_return_posted(struct o2ib_conn *conn)
{
	struct hlist_node *next;
	struct o2ib_slot *slot;

	hlist_for_each_entry_safe(slot, next, &conn->sq.posted, buf.node) {
		o2ib_dma_msg_to_cpu(conn->dev, &slot->buf.dma, slot->sge.length);
		o2ib_msgpool_return(&conn->pool->sends, &slot->buf);
	}
}

/* Whether a message can be posted. If the pool is empty, the connection is served when it is not. */
static __always_inline bool take_slot(struct o2ib_conn *conn)
{
	struct o2ib_msgbuf *buf;

	if (conn->sq.room < MESSAGE_ENTRIES)
		return false;
	if (conn->sq.slot || !conn->sq.slots_left)
		return conn->sq.slot;
	buf = o2ib_msgpool_take(&conn->pool->sends, &conn->slot_waiter);
	if (!buf)
		return false;
	conn->sq.slot = container_of(buf, struct o2ib_slot, buf);
	conn->sq.slots_left--;
	return true;
}

/* After pumping. Completions alone end such a wait, and the connection is then served. */
bool o2ib_send_awaits_slot(const struct o2ib_conn *conn)
{
	return conn->sq.backlog && o2ib_conn_usable(conn) && !conn->sq.slot &&
	       (!conn->sq.slots_left || conn->sq.room < MESSAGE_ENTRIES ||
		o2ib_waiter_waits(&conn->slot_waiter) || READ_ONCE(conn->slot_waiter.called));
}

/* At its first use. It stays with its pool, and so on its device. */
static noinline void init_slot(const struct o2ib_dev *dev, struct o2ib_slot *slot)
{
	o2ib_done_init(&slot->done, NULL, o2ib_send_done);
	slot->done.cqe.done = o2ib_send_completed;
	slot->sge.addr = slot->buf.dma.addr;
	slot->sge.lkey = dev->pd->local_dma_lkey;
	slot->wr = (struct ib_send_wr) {
		.wr_cqe = &slot->done.cqe,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &slot->sge,
		.num_sge = 1,
	};
}

/* Fill the slot that has been taken, whose buffer may already hold a payload. */
static __always_inline struct o2ib_slot *fill_slot(struct o2ib_conn *conn, struct o2ib_op *op,
						   struct o2ib_msg *msg)
{
	struct o2ib_slot *slot = conn->sq.slot;

	conn->sq.slot = NULL;
	hlist_add_head(&slot->buf.node, &conn->sq.posted);
	msg->credits = o2ib_credits_sent(&conn->credits, msg->type);
	msg->terms.version = conn->terms.version;
	msg->src = conn->iface->self;
	msg->dst = conn->remote;
	slot->sge.length = o2ib_encode_inline(msg, slot->buf.dma.bytes);
	if (READ_ONCE(o2ib_params.cksum))
		o2ib_seal(slot->buf.dma.bytes, slot->sge.length);
	o2ib_dma_msg_to_device(conn->dev, &slot->buf.dma, slot->sge.length);

	if (unlikely(!slot->wr.wr_cqe))
		init_slot(conn->dev, slot);
	slot->done.conn = conn;
	slot->op = op;
	slot->type = msg->type;
	slot->starts = o2ib_starts_message(msg->type);
	slot->settles_doubt = READ_ONCE(conn->doubted);
	/* The end of a bulk transfer is what its user waits for. */
	slot->can_wait = queue_for(msg->type) != O2IB_QUEUE_RESULT || !op;
	slot->payload = op ? op->result.len : 0;
	slot->posted_ns = o2ib_trace_clock(conn);
	slot->acked_ns = 0;
	slot->times.timed_ns = o2ib_timing_post(&conn->timing, &slot->times, slot->payload) ?
			       o2ib_conn_clock(conn) : 0;
	return slot;
}

/* Post @msg with one doorbell, behind the work requests of @before, if any. */
static __always_inline void post_message(struct o2ib_conn *conn, struct o2ib_op *op,
					 struct o2ib_msg *msg, struct ib_send_wr *before)
{
	struct o2ib_slot *slot = fill_slot(conn, op, msg);
	struct ib_send_wr **tail = &before;

	for (slot->entries = 1; *tail; tail = &(*tail)->next)
		slot->entries++;
	*tail = &slot->wr;

	/* The writes are whole when this arrives, so it can end their key too. */
	slot->wr.opcode = IB_WR_SEND;
	if (before != &slot->wr && op->source && (conn->features & O2IB_FEATURE_INVALIDATE)) {
		slot->wr.opcode = IB_WR_SEND_WITH_INV;
		slot->wr.ex.invalidate_rkey = op->source->key;
	}
	if (op) {
		if (!list_empty(&op->node))
			list_del_init(&op->node);
		if (op->moved)
			o2ib_timer_moved_leaves(op);
		op->posted = true;
		op->posted_ns = slot->posted_ns;
		op->completions++;
		o2ib_stage_enter(conn, op, O2IB_STAGE_WIRE);
	}
	conn->sq.last_sent = jiffies;
	conn->sq.keepalive_due = false;
	post(conn, before, slot->entries);
	*tail = NULL;
}

/* A bad buffer is nobody's fault on the network, and fails only its message. */
static void fail_unsent(struct o2ib_conn *conn, struct o2ib_op *op, int err)
{
	o2ib_op_fail(op, err, O2IB_BLAME_NOBODY);
	list_del_init(&op->node);
	if (op->type == O2IB_MSG_PUT_ACK)
		o2ib_send_queue(conn, op, O2IB_MSG_PUT_NAK);
	else
		o2ib_op_settle(conn, op);
}

static __always_inline void post_immediate(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_msg msg = {
		.type = O2IB_MSG_IMMEDIATE,
		.header = &op->header,
		.payload_len = op->buf.len,
	};
	int err = o2ib_buf_read(&op->buf, conn->sq.slot->buf.dma.bytes + O2IB_PAYLOAD_AT);

	if (err) {
		fail_unsent(conn, op, err);
		return;
	}
	op->result.len = op->buf.len;
	post_message(conn, op, &msg, NULL);
}

static void post_put_req(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_msg msg = {
		.type = O2IB_MSG_PUT_REQ,
		.header = &op->header,
		.cookie = o2ib_cookie_issue(conn, op),
	};

	post_message(conn, op, &msg, NULL);
}

/* A GET_REQ or PUT_ACK. Returns false if it must wait for a region. */
static __always_inline bool post_sink(struct o2ib_conn *conn, struct o2ib_op *op, u8 type)
{
	struct o2ib_msg msg = { .type = type };
	int err = o2ib_sink_expose(conn, op);
	struct wire_frag frag;

	if (err == -EAGAIN)
		return false;
	if (err) {
		fail_unsent(conn, op, err);
		return true;
	}

	frag = (struct wire_frag) { op->buf.len, op->sink.reg.mr->iova };
	msg.desc = (struct o2ib_desc) { .key = op->sink.reg.key, .nfrags = 1, .frags = (u8 *)&frag };
	if (type == O2IB_MSG_GET_REQ) {
		msg.header = &op->header;
		msg.cookie = o2ib_cookie_issue(conn, op);
	} else {
		msg.cookie = op->peer_cookie;
		msg.sink_cookie = o2ib_cookie_issue(conn, op);
	}
	post_message(conn, op, &msg, &op->sink.reg.wr);
	return true;
}

static bool post_get_req(struct o2ib_conn *conn, struct o2ib_op *op)
{
	return post_sink(conn, op, O2IB_MSG_GET_REQ);
}

static bool post_put_ack(struct o2ib_conn *conn, struct o2ib_op *op)
{
	return post_sink(conn, op, O2IB_MSG_PUT_ACK);
}

/* The writes, then the message that says so. False if the queue is too full. */
static bool post_result(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_msg msg = {
		.type = op->type,
		.cookie = op->peer_cookie,
		.status = op->result.status ?: (s32)op->result.len,
	};
	struct ib_send_wr *writes = NULL;

	if (op->source) {
		writes = o2ib_source_post(conn, op);
		if (!writes)
			return false;
	}
	post_message(conn, op, &msg, writes);
	return true;
}

static struct o2ib_op *first_in(struct o2ib_conn *conn, enum o2ib_queue queue)
{
	return list_first_entry_or_null(&conn->sq.waiting[queue], struct o2ib_op, node);
}

/* The older of the two kinds goes first, but neither blocks the other. */
static bool post_credited(struct o2ib_conn *conn)
{
	struct o2ib_op *request = first_in(conn, O2IB_QUEUE_REQUEST);
	struct o2ib_op *small = first_in(conn, O2IB_QUEUE_IMMEDIATE);

	if (request && o2ib_credits_allow(&conn->credits, request->type) &&
	    (!small || (s32)(request->order - small->order) < 0)) {
		if (request->type == O2IB_MSG_PUT_REQ) {
			post_put_req(conn, request);
			return true;
		}
		if (post_get_req(conn, request))
			return true;
	}
	if (!small || !o2ib_credits_allow(&conn->credits, small->type))
		return false;
	post_immediate(conn, small);
	return true;
}

/* Any new send settles a doubt, so one is made only once the queue is idle. */
static bool wants_noop(const struct o2ib_conn *conn)
{
	bool test = READ_ONCE(conn->doubted) && conn->sq.room == conn->queues.send - 1;

	return o2ib_credits_want_noop(&conn->credits, conn->sq.keepalive_due || test);
}

static noinline void post_noop(struct o2ib_conn *conn)
{
	struct o2ib_msg msg = { .type = O2IB_MSG_NOOP };

	conn->sq.noop_deadline = o2ib_timer_deadline(conn);
	post_message(conn, NULL, &msg, NULL);
}

/*
 * The user often answers what has just arrived, and its answer carries the
 * credits for nothing. So a NOOP takes its turn behind the work that is queued.
 * It waits for no event: that might be one that only the credits can cause.
 */
static void offer_noop(struct o2ib_conn *conn, bool due)
{
	if (due) {
		/* Whatever frees a slot serves the connection, and it is then still due. */
		if (take_slot(conn))
			post_noop(conn);
		else
			conn->sq.noop_waits = true;
	} else if (!conn->sq.noop_waits && conn->sq.slots_left + !!conn->sq.slot &&
		   conn->sq.room >= MESSAGE_ENTRIES && !o2ib_waiter_waits(&conn->slot_waiter)) {
		conn->sq.noop_waits = true;
		o2ib_serve_soon(conn);
	}
}

/*
 * Slots and queue entries come back by completions alone, whatever the peer's
 * user does, so a wait for them may hold up all that is less urgent. A wait
 * for a credit or a region must not: what frees those could be behind it.
 */
static bool post_next(struct o2ib_conn *conn)
{
	struct o2ib_op *op = first_in(conn, O2IB_QUEUE_INVALIDATE);

	if (op && conn->sq.room) {
		o2ib_sink_invalidate(conn, op);
		return true;
	}

	op = first_in(conn, O2IB_QUEUE_RESULT);
	if (op)
		return take_slot(conn) && post_result(conn, op);
	op = first_in(conn, O2IB_QUEUE_ACK);
	if (op && take_slot(conn) && post_put_ack(conn, op))
		return true;
	return o2ib_credits_allow(&conn->credits, O2IB_MSG_IMMEDIATE) && take_slot(conn) &&
	       post_credited(conn);
}

static bool has_backlog(const struct o2ib_conn *conn)
{
	int i;

	/* The last are those that wait for credits, and so most often. */
	for (i = O2IB_QUEUES - 1; i >= 0; i--)
		if (!list_empty(&conn->sq.waiting[i]))
			return true;
	return false;
}

/* Post all that can go. With @noop_due, that includes one NOOP, which has waited its turn. */
void o2ib_send_pump(struct o2ib_conn *conn, bool noop_due)
{
	lockdep_assert_held(&conn->lock);
	while (conn->sq.backlog) {
		bool posted = o2ib_conn_usable(conn) && post_next(conn);

		WRITE_ONCE(conn->sq.backlog, has_backlog(conn));
		if (!posted)
			break;
	}
	if (wants_noop(conn) && o2ib_conn_usable(conn))
		offer_noop(conn, noop_due);
}

/* With nothing ahead of it, a message needs no queue. */
static __always_inline bool post_at_once(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (conn->sq.backlog || !o2ib_conn_usable(conn) ||
	    (o2ib_starts_message(op->type) && !o2ib_credits_allow(&conn->credits, op->type)) ||
	    !take_slot(conn))
		return false;

	switch (op->type) {
	case O2IB_MSG_IMMEDIATE:
		post_immediate(conn, op);
		return true;
	case O2IB_MSG_PUT_REQ:
		post_put_req(conn, op);
		return true;
	case O2IB_MSG_GET_REQ:
		return post_get_req(conn, op);
	case O2IB_MSG_PUT_ACK:
		return post_put_ack(conn, op);
	default:
		return post_result(conn, op);
	}
}

/* Post or queue @op's message, whose type and deadline are set. */
static __always_inline void send(struct o2ib_conn *conn, struct o2ib_op *op)
{
	o2ib_stage_enter(conn, op, O2IB_STAGE_SEND_QUEUE);
	if (!post_at_once(conn, op))
		enqueue(conn, op);
}

void o2ib_send(struct o2ib_conn *conn, struct o2ib_op *op)
{
	send(conn, op);
}

/* Make @op the connection's, which has been found usable under this hold of the lock. */
static __always_inline void add(struct o2ib_conn *conn, struct o2ib_op *op)
{
	op->conn = conn;
	op->progress.rec.conn.id = conn->id;
	op->order = conn->sq.next_order++;
	list_add_tail(&op->conn_node, &conn->ops);
	if (unlikely(op->progress.stage == O2IB_STAGE_CONNECTION && !op->moved))
		op->deadline = o2ib_timer_deadline(conn);
	else if (unlikely(time_before(op->deadline, conn->timer.at)))
		o2ib_timer_by(conn, op->deadline);
	send(conn, op);
}

void o2ib_send_add(struct o2ib_conn *conn, struct o2ib_op *op)
{
	add(conn, op);
}

/* Send a message on @conn, which has been open. False if it can take no more. */
bool o2ib_send_submit(struct o2ib_conn *conn, struct o2ib_op *op)
{
	bool maps = op->type == O2IB_MSG_GET_REQ;
	bool usable;

	if (maps) {
		if (!o2ib_conn_pin_usable(conn))
			return false;
		o2ib_sink_map(conn, op);
	}

	/* A new message that has not had to wait knows the time. */
	if (!mutex_trylock(&conn->lock))
		mutex_lock(&conn->lock);
	else if (!maps && !op->moved && op->progress.stage == O2IB_STAGE_SEND_QUEUE)
		conn->now_ns = op->progress.since_ns;
	usable = o2ib_conn_usable(conn);
	if (usable)
		add(conn, op);
	o2ib_conn_post_and_unlock(conn);

	if (!usable)
		o2ib_op_unmap(conn, op);
	if (maps)
		o2ib_conn_unpin(conn);
	return usable;
}

static u8 shortage_for(const struct o2ib_conn *conn, u8 type)
{
	if (o2ib_is_request(type) && !conn->credits.reserved)
		return O2IB_SHORT_RESERVED_CREDIT;
	if (o2ib_starts_message(type) && !o2ib_credits_allow(&conn->credits, type))
		return O2IB_SHORT_SEND_CREDIT;
	if ((type == O2IB_MSG_GET_REQ || type == O2IB_MSG_PUT_ACK) && o2ib_waiter_waits(&conn->waiter))
		return O2IB_SHORT_REGION;
	return O2IB_SHORT_NONE;
}

/* Each operation is last when it joins and first before it leaves, so the ends will do. */
static u8 label_queue(struct o2ib_conn *conn, struct list_head *queue)
{
	struct o2ib_op *first = list_first_entry(queue, struct o2ib_op, node);
	u8 shortage = shortage_for(conn, first->type);
	enum o2ib_stage stage = O2IB_STAGE_CREDIT;

	if (shortage == O2IB_SHORT_NONE)
		stage = O2IB_STAGE_SEND_QUEUE;
	else if (shortage == O2IB_SHORT_REGION)
		stage = O2IB_STAGE_REGION;
	o2ib_stage_enter(conn, first, stage);
	o2ib_stage_enter(conn, list_last_entry(queue, struct o2ib_op, node), stage);
	return shortage;
}

static noinline void change_shortage(struct o2ib_conn *conn, u8 shortage)
{
	u64 now = max(o2ib_conn_clock(conn), conn->sq.short_since_ns);

	if (conn->sq.shortage != O2IB_SHORT_NONE) {
		struct o2ib_rec_wait rec = {
			.conn = o2ib_conn_record(conn, sizeof(rec)),
			.duration_ns = now - conn->sq.short_since_ns,
			.shortage = conn->sq.shortage,
		};

		o2ib_conn_count(conn, rec.shortage == O2IB_SHORT_REGION ? O2IB_COUNT_REGION_WAIT_NS :
				O2IB_COUNT_CREDIT_WAIT_NS, rec.duration_ns);
		trace_o2ib_conn_wait(&rec);
	}
	if (shortage == O2IB_SHORT_REGION) {
		o2ib_conn_count(conn, O2IB_COUNT_REGION_WAITS, 1);
	} else if (shortage != O2IB_SHORT_NONE) {
		o2ib_conn_count(conn, O2IB_COUNT_CREDIT_WAITS, 1);
		o2ib_timer_by(conn, jiffies + O2IB_PROBE_AFTER);
	}
	conn->sq.shortage = shortage;
	conn->sq.short_since_ns = now;
}

static void note_shortage(struct o2ib_conn *conn)
{
	u8 shortage = O2IB_SHORT_NONE;
	int i;

	lockdep_assert_held(&conn->lock);
	for (i = O2IB_QUEUE_ACK; i < O2IB_QUEUES; i++) {
		if (!list_empty(&conn->sq.waiting[i]) && o2ib_conn_usable(conn)) {
			u8 found = label_queue(conn, &conn->sq.waiting[i]);

			if (shortage == O2IB_SHORT_NONE)
				shortage = found;
		}
	}
	if (shortage != conn->sq.shortage)
		change_shortage(conn, shortage);
}

/* Note what is waited for, and give back a slot that nothing could use. */
void o2ib_send_pause(struct o2ib_conn *conn)
{
	note_shortage(conn);
	if (!conn->sq.slot)
		return;
	o2ib_msgpool_return(&conn->pool->sends, &conn->sq.slot->buf);
	conn->sq.slot = NULL;
	conn->sq.slots_left++;
}
