// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "lnd/engine/core/events.h"
#include "op.h"
#include "stages.h"

static u64 stage_clock(const struct o2ib_op *op)
{
	if (!trace_o2ib_msg_done_enabled() && !trace_o2ib_msg_fail_enabled() &&
	    !trace_o2ib_msg_stage_enabled())
		return 0;
	return op->conn ? o2ib_conn_clock(op->conn) : ktime_get_ns();
}

u64 o2ib_request_cookie(const struct o2ib_op *op)
{
	return o2ib_is_request(op->progress.type) ? op->cookie : op->peer_cookie;
}

static void describe(const struct o2ib_op *op, u8 stage, struct o2ib_rec_message *rec)
{
	const struct o2ib_progress *progress = &op->progress;
	int i;

	rec->conn = o2ib_pair_record(op->iface, progress->peer, progress->conn, sizeof(*rec));
	rec->cookie = o2ib_request_cookie(op);
	rec->duration_ns = 0;
	for (i = 0; i < O2IB_STAGE_COUNT; i++) {
		rec->spent_ns[i] = progress->spent_ns[i];
		rec->duration_ns += progress->spent_ns[i];
	}
	rec->bytes = op->buf.len;
	rec->error = op->result.status;
	rec->type = progress->type;
	rec->stage = stage;
	rec->blame = op->result.blame;
	rec->cause = progress->cause;
	rec->unused = 0;
}

static noinline void trace_stage(const struct o2ib_op *op)
{
	struct o2ib_rec_message rec;

	describe(op, op->progress.stage, &rec);
	trace_o2ib_msg_stage(&rec);
}

static void charge(struct o2ib_op *op)
{
	struct o2ib_progress *progress = &op->progress;
	u64 now = stage_clock(op);

	if (now && now < progress->since_ns)
		return;
	if (now && progress->since_ns)
		progress->spent_ns[progress->stage] += now - progress->since_ns;
	progress->since_ns = now;
}

void o2ib_stages_begin(struct o2ib_op *op, u64 peer)
{
	op->progress.peer = peer;
	op->progress.type = op->type;
	op->progress.stage = O2IB_STAGE_SEND_QUEUE;
	op->progress.since_ns = stage_clock(op);
	if (trace_o2ib_msg_stage_enabled())
		trace_stage(op);
}

void o2ib_stage_enter(struct o2ib_op *op, enum o2ib_stage stage)
{
	struct o2ib_progress *progress = &op->progress;

	if (progress->stage == stage)
		return;
	charge(op);
	progress->previous = progress->stage;
	progress->stage = stage;
	if (trace_o2ib_msg_stage_enabled())
		trace_stage(op);
}

void o2ib_stages_end(struct o2ib_op *op)
{
	struct o2ib_rec_message rec;

	if (op->result.status ? !trace_o2ib_msg_fail_enabled() : !trace_o2ib_msg_done_enabled())
		return;
	charge(op);
	describe(op, op->progress.previous, &rec);
	if (op->result.status)
		trace_o2ib_msg_fail(&rec);
	else
		trace_o2ib_msg_done(&rec);
}

static u8 shortage_for(const struct o2ib_conn *conn, u8 type)
{
	if (o2ib_is_request(type) && !conn->credits.reserved)
		return O2IB_SHORT_RESERVED_CREDIT;
	if (o2ib_starts_message(type) && !o2ib_credits_allow(&conn->credits, type))
		return O2IB_SHORT_SEND_CREDIT;
	if ((type == O2IB_MSG_GET_REQ || type == O2IB_MSG_PUT_ACK) && !list_empty(&conn->waiter.node))
		return O2IB_SHORT_REGION;
	return O2IB_SHORT_NONE;
}

/* Each operation is last when it joins and first before it leaves, so the ends will do. */
static u8 label_queue(const struct o2ib_conn *conn, struct list_head *queue)
{
	struct o2ib_op *first = list_first_entry(queue, struct o2ib_op, node);
	u8 shortage = shortage_for(conn, first->type);
	enum o2ib_stage stage = O2IB_STAGE_CREDIT;

	if (shortage == O2IB_SHORT_NONE)
		stage = O2IB_STAGE_SEND_QUEUE;
	else if (shortage == O2IB_SHORT_REGION)
		stage = O2IB_STAGE_REGION;
	o2ib_stage_enter(first, stage);
	o2ib_stage_enter(list_last_entry(queue, struct o2ib_op, node), stage);
	return shortage;
}

static noinline void change_shortage(struct o2ib_conn *conn, u8 shortage)
{
	u64 now = max(o2ib_conn_clock(conn), conn->short_since_ns);

	if (conn->shortage != O2IB_SHORT_NONE) {
		struct o2ib_rec_wait rec = {
			.conn = o2ib_conn_record(conn, sizeof(rec)),
			.duration_ns = now - conn->short_since_ns,
			.shortage = conn->shortage,
		};

		o2ib_conn_count(conn, rec.shortage == O2IB_SHORT_REGION ? O2IB_COUNT_REGION_WAIT_NS :
				O2IB_COUNT_CREDIT_WAIT_NS, rec.duration_ns);
		trace_o2ib_conn_wait(&rec);
	}
	if (shortage != O2IB_SHORT_NONE)
		o2ib_conn_count(conn, shortage == O2IB_SHORT_REGION ? O2IB_COUNT_REGION_WAITS :
				O2IB_COUNT_CREDIT_WAITS, 1);
	conn->shortage = shortage;
	conn->short_since_ns = now;
}

void o2ib_note_shortage(struct o2ib_conn *conn)
{
	u8 shortage = O2IB_SHORT_NONE;
	int i;

	lockdep_assert_held(&conn->lock);
	for (i = O2IB_QUEUE_ACK; i < O2IB_QUEUES; i++) {
		if (!list_empty(&conn->queue[i]) && o2ib_conn_usable(conn)) {
			u8 found = label_queue(conn, &conn->queue[i]);

			if (shortage == O2IB_SHORT_NONE)
				shortage = found;
		}
	}
	if (shortage != conn->shortage)
		change_shortage(conn, shortage);
}
