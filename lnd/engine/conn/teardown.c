// SPDX-License-Identifier: GPL-2.0
/* The one path by which a connection ends. */
#include <linux/sched/mm.h>

#include "conn.h"
#include "cq.h"
#include "handshake.h"
#include "op.h"
#include "source.h"
#include "timer.h"
#include "lnd/engine/core/blame.h"
#include "lnd/engine/core/upward.h"
#include "lnd/engine/mem/device.h"

static enum o2ib_closer closer_of(const struct o2ib_conn *conn)
{
	switch (o2ib_conn_cause(conn)) {
	case O2IB_CAUSE_PEER_CLOSED:
	case O2IB_CAUSE_PEER_RESTARTED:
	case O2IB_CAUSE_REJECTED:
		return O2IB_CLOSER_PEER;
	case O2IB_CAUSE_TRANSPORT:
		/* Any other status is something that the peer's adapter said. */
		return conn->first_status && conn->first_status != IB_WC_RETRY_EXC_ERR ?
			O2IB_CLOSER_PEER : O2IB_CLOSER_FABRIC;
	case O2IB_CAUSE_NO_ADDRESS:
	case O2IB_CAUSE_NO_ROUTE:
	case O2IB_CAUSE_NO_HANDSHAKE:
	case O2IB_CAUSE_CM_ERROR:
		return O2IB_CLOSER_FABRIC;
	default:
		return O2IB_CLOSER_LOCAL;
	}
}

static void trace_close(const struct o2ib_conn *conn, u32 aborted)
{
	struct o2ib_rec_close rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.cause = o2ib_conn_cause(conn),
		.error = o2ib_conn_error(conn),
		.aborted = aborted,
		.was_open = conn->open,
		.lifetime_ns = o2ib_ns_since(conn->started),
		.closer = closer_of(conn),
		.first_status = conn->first_status,
		.flushes = atomic_long_read(&conn->tally.values[O2IB_COUNT_FLUSHES]),
		.qp_num = conn->path.qp_num,
		.peer_qp_num = conn->path.peer_qp_num,
		.retried = conn->peer_link.retried,
	};

	trace_o2ib_conn_close(&rec);
}

static const char *next_step(const struct o2ib_conn *conn)
{
	switch (o2ib_conn_cause(conn)) {
	case O2IB_CAUSE_REJECTED:
		return conn->handshake.reject.reason == O2IB_REJ_NO_LISTENER ?
			"check that the peer's net is up, on the same service port" :
			"the peer's log says why";
	case O2IB_CAUSE_NO_ADDRESS:
	case O2IB_CAUSE_NO_ROUTE:
	case O2IB_CAUSE_NO_HANDSHAKE:
	case O2IB_CAUSE_TRANSPORT:
		return "check that the peer is up, and the fabric between";
	case O2IB_CAUSE_TIMEOUT:
		return "a message was not answered in time; check whether the peer is stalled";
	case O2IB_CAUSE_NO_RESOURCES:
		return "check free memory and the device's limits";
	case O2IB_CAUSE_LOCAL_ERROR:
	case O2IB_CAUSE_LINK_DOWN:
	case O2IB_CAUSE_DEVICE_GONE:
		return "check this node's RDMA device and link";
	default:
		return "the next message will connect again";
	}
}

static const char *detail_of(const struct o2ib_conn *conn)
{
	u32 status = READ_ONCE(conn->first_status);

	if (o2ib_conn_cause(conn) == O2IB_CAUSE_REJECTED)
		return o2ib_reject_name(conn->handshake.reject.reason);
	return status ? o2ib_wc_status_name(status) : "";
}

void o2ib_log_close(const struct o2ib_conn *conn)
{
	const char *detail = detail_of(conn);

	pr_warn_ratelimited("%s: %s %s: %s%s%s (%d); %s\n", O2IB_NID_TEXT(conn->iface->self.nid),
			    conn->open ? "lost connection with" : "could not connect with",
			    O2IB_NID_TEXT(conn->remote.nid), o2ib_cause_name(o2ib_conn_cause(conn)),
			    *detail ? " " : "", detail, o2ib_conn_error(conn), next_step(conn));
}

/* A message that may have been delivered gets a blame that allows no resend. */
static void abort_op(struct o2ib_conn *conn, struct o2ib_op *op)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);
	enum o2ib_blame dropped = o2ib_blame_undelivered(conn->iface, cause, conn->started);
	bool timeout = cause == O2IB_CAUSE_TIMEOUT;
	/* The probe has only shown sooner what the timeout would. */
	bool gone = conn->timer.probe_unanswered && conn->first_status == IB_WC_RETRY_EXC_ERR &&
		    dropped == O2IB_BLAME_PEER_DROPPED;

	op->progress.rec.cause = cause;
	if (!list_empty(&op->node))
		o2ib_op_fail(op, -ECONNABORTED, dropped);
	else if (op->completions)
		o2ib_op_fail(op, -EIO, timeout ? O2IB_BLAME_NETWORK : dropped);
	else
		o2ib_op_fail(op, -ECONNABORTED,
			     timeout || gone ? O2IB_BLAME_PEER_TIMEOUT : O2IB_BLAME_NOBODY);
}

/* After an orderly close, a message that never left can take a new connection. */
static bool can_move(const struct o2ib_conn *conn, const struct o2ib_op *op)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);

	return (cause == O2IB_CAUSE_OPERATOR || cause == O2IB_CAUSE_PEER_CLOSED) &&
	       !op->posted && o2ib_starts_message(op->type) &&
	       time_before(jiffies, op->deadline);
}

/* Nothing else can reach the operations now. Returns how many it failed. */
static u32 sweep(struct o2ib_conn *conn, struct list_head *over, struct list_head *moving)
{
	struct o2ib_op *op, *next;
	u32 aborted = 0;

	list_for_each_entry_safe(op, next, &conn->ops, conn_node) {
		bool moves = can_move(conn, op);

		op->conn = NULL;
		op->moved = moves;
		if (!moves && !op->answered) {
			abort_op(conn, op);
			aborted++;
		}
		list_del(&op->conn_node);
		list_move_tail(&op->node, moves ? moving : over);
	}
	return aborted;
}

/* rdma_rw needs the QP to undo its work, and a QP in error reads no more. */
static void unmap_sources(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	mutex_lock(&conn->lock);
	list_for_each_entry(op, &conn->ops, conn_node)
		o2ib_source_unmap(conn, op);
	mutex_unlock(&conn->lock);
}

static bool on_iwarp(const struct o2ib_conn *conn)
{
	return rdma_protocol_iwarp(conn->cm_id->device, conn->cm_id->port_num);
}

static bool awaits_rtu(struct o2ib_conn *conn)
{
	return conn->handshake.begun && !conn->dialled && !on_iwarp(conn) &&
	       !completion_done(&conn->handshake.settled);
}

/* The CM also repeats a REP to the end if the peer's disconnect overtakes rdma_notify(). */
static bool may_hold_id(struct o2ib_conn *conn)
{
	return awaits_rtu(conn) ||
	       (conn->handshake.vouched && !READ_ONCE(conn->handshake.established) && !on_iwarp(conn));
}

/* Writeback may be waiting for the messages that a step ends. */
static void without_io(void (*step)(struct o2ib_conn *conn), struct o2ib_conn *conn)
{
	unsigned int noio = memalloc_noio_save();

	step(conn);
	memalloc_noio_restore(noio);
}

/* Its messages have ended or moved. */
static void let_go(struct o2ib_conn *conn)
{
	if (awaits_rtu(conn))
		o2ib_accept_settle(conn);
	/* Only now, as it waits for the disconnect to leave a port that may be stuck. */
	if (conn->cm_id)
		rdma_destroy_id(conn->cm_id);
	if (conn->dev) {
		o2ib_pool_forget(conn->pool, conn->pool_depth);
		o2ib_dev_detach(conn->pool, &conn->dev_node);
	}
	/* The peer may now be freed, while a thread has yet to serve this connection. */
	mutex_lock(&conn->lock);
	conn->timing.standing = NULL;
	mutex_unlock(&conn->lock);
	o2ib_peer_conn_gone(conn);
	WRITE_ONCE(conn->state, O2IB_STATE_CLOSED);
	o2ib_conn_put(conn);
}

static void o2ib_teardown_let_go_work(struct work_struct *work)
{
	without_io(let_go, container_of(work, struct o2ib_conn, teardown.linger));
}

/* No completion can come any more. */
static void finish(struct o2ib_conn *conn)
{
	struct o2ib_op *op, *next;
	LIST_HEAD(moving);
	LIST_HEAD(over);
	u32 aborted;

	mutex_lock(&conn->lock);
	o2ib_serve_completions(conn);
	o2ib_conn_post_and_unlock(conn);

	/* The list no longer changes. Destroying a region is slow, and a thread may want the lock. */
	list_for_each_entry(op, &conn->ops, conn_node)
		o2ib_op_unmap(conn, op);
	mutex_lock(&conn->lock);
	aborted = sweep(conn, &over, &moving);
	o2ib_conn_post_and_unlock(conn);
	o2ib_queues_destroy(conn);

	trace_close(conn, aborted);
	list_for_each_entry_safe(op, next, &over, node)
		o2ib_op_finish(op, &conn->tally);
	list_for_each_entry_safe(op, next, &moving, node) {
		list_del_init(&op->node);
		o2ib_peer_submit(conn->remote.nid, op);
	}

	if (!may_hold_id(conn)) {
		let_go(conn);
		return;
	}
	INIT_WORK(&conn->teardown.linger, o2ib_teardown_let_go_work);
	queue_work(o2ib_linger_wq, &conn->teardown.linger);
}

/* Called once it has left its CQ, and once that is freed, in either order. */
void o2ib_teardown_unpark(struct o2ib_conn *conn)
{
	if (atomic_inc_return(&conn->teardown.unparked) == 2)
		finish(conn);
}

/* A disconnect would overtake it, and leave the CM to repeat its REP. */
static bool notify_is_queued(struct o2ib_conn *conn)
{
	return conn->handshake.vouched && awaits_rtu(conn) && o2ib_accept_repeats_left(conn);
}

static void dismantle(struct o2ib_conn *conn)
{
	bool drained = true;

	if (conn->qp && conn->dev->quirks.close_skips_flush)
		o2ib_cq_flush(conn);
	/* Destroying the id disconnects too. */
	if (conn->handshake.begun && !notify_is_queued(conn))
		rdma_disconnect(conn->cm_id);
	if (conn->qp)
		drained = o2ib_cq_drain(conn);
	o2ib_conn_unpin(conn);
	wait_for_completion(&conn->unpinned);
	unmap_sources(conn);
	if (conn->qp)
		rdma_destroy_qp(conn->cm_id);

	if (!conn->cq_link.cq || o2ib_cq_leave(conn, drained))
		finish(conn);
	else
		o2ib_teardown_unpark(conn);
}

static void o2ib_teardown_linger_work(struct work_struct *work)
{
	without_io(dismantle, container_of(work, struct o2ib_conn, teardown.linger));
}

/* iWARP's CM cannot give up a connect or an accept, which may take minutes to fail. */
static bool waits_for_peer(struct o2ib_conn *conn)
{
	return conn->handshake.begun && !READ_ONCE(conn->handshake.established) && on_iwarp(conn);
}

/* Undoes all that @conn has made, and drops the reference of its life. */
void o2ib_teardown(struct o2ib_conn *conn)
{
	/* Whoever takes the lock after this sees the cause, and posts nothing. */
	mutex_lock(&conn->lock);
	o2ib_conn_post_and_unlock(conn);
	if (!conn->open)
		o2ib_trace_step(conn, o2ib_conn_cause(conn), ktime_get_ns());
	o2ib_peer_conn_ended(conn);
	o2ib_timer_stop(conn);
	if (conn->pool) {
		o2ib_pool_stop_waiting(conn->pool, &conn->waiter);
		o2ib_msgpool_stop_waiting(&conn->pool->sends, &conn->slot_waiter);
	}

	if (waits_for_peer(conn)) {
		INIT_WORK(&conn->teardown.linger, o2ib_teardown_linger_work);
		queue_work(o2ib_linger_wq, &conn->teardown.linger);
	} else {
		dismantle(conn);
	}
}
