// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "handshake.h"
#include "conn.h"
#include "cq.h"
#include "lnd/engine/mem/device.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "op.h"
#include "lnd/engine/peer/peer.h"
#include "queues.h"
#include "source.h"
#include "teardown.h"
#include "timer.h"
#include "lnd/engine/core/work.h"

bool o2ib_cause_is_local(const struct o2ib_iface *iface, enum o2ib_cause cause)
{
	switch (cause) {
	case O2IB_CAUSE_SHUTDOWN:
	case O2IB_CAUSE_LOCAL_ERROR:
	case O2IB_CAUSE_NO_RESOURCES:
	case O2IB_CAUSE_LINK_DOWN:
	case O2IB_CAUSE_DEVICE_GONE:
	case O2IB_CAUSE_ADDR_CHANGE:
		return true;
	default:
		return !READ_ONCE(iface->up);
	}
}

/*
 * Who lost a message that did not get through. Silence could be either end's
 * fault, unless this interface has heard from somebody @since it began.
 */
enum o2ib_blame o2ib_blame_undelivered(const struct o2ib_iface *iface, enum o2ib_cause cause,
				       unsigned long since)
{
	bool silence = cause == O2IB_CAUSE_NO_ROUTE || cause == O2IB_CAUSE_NO_HANDSHAKE;

	if (cause == O2IB_CAUSE_DELETED)
		return O2IB_BLAME_NOBODY;
	if (o2ib_cause_is_local(iface, cause))
		return O2IB_BLAME_LOCAL_DROPPED;
	if (silence && !time_after(READ_ONCE(iface->last_heard), since))
		return O2IB_BLAME_NETWORK;
	return O2IB_BLAME_PEER_DROPPED;
}

/* A message that may have been delivered gets a blame that allows no resend. */
static void abort_op(struct o2ib_conn *conn, struct o2ib_op *op)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);
	enum o2ib_blame dropped = o2ib_blame_undelivered(conn->iface, cause, conn->started);
	bool timeout = cause == O2IB_CAUSE_TIMEOUT;

	op->progress.cause = cause;
	if (!list_empty(&op->node))
		o2ib_op_fail(op, -ECONNABORTED, dropped);
	else if (op->completions)
		o2ib_op_fail(op, -EIO, timeout ? O2IB_BLAME_NETWORK : dropped);
	else
		o2ib_op_fail(op, -ECONNABORTED,
			     timeout ? O2IB_BLAME_PEER_TIMEOUT : O2IB_BLAME_NOBODY);
}

/* After an orderly close, a message that never left can take a new connection. */
static bool can_move(const struct o2ib_conn *conn, const struct o2ib_op *op)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);

	return (cause == O2IB_CAUSE_OPERATOR || cause == O2IB_CAUSE_PEER_CLOSED) &&
	       !op->posted && o2ib_starts_message(op->type) &&
	       time_before(jiffies, o2ib_op_patience(op));
}

/* Nothing else can reach the operations now. Returns how many it failed. */
static u32 sweep(struct o2ib_conn *conn, struct list_head *over, struct list_head *moving)
{
	struct o2ib_op *op, *next;
	u32 aborted = 0;

	list_for_each_entry_safe(op, next, &conn->ops, conn_node) {
		bool moves = can_move(conn, op);

		op->conn = NULL;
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
	return conn->handshaking && !conn->dialled && !on_iwarp(conn) &&
	       !completion_done(&conn->settled);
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
	o2ib_conn_unlock(conn);

	/* The list no longer changes. Destroying a region is slow, and a thread may want the lock. */
	list_for_each_entry(op, &conn->ops, conn_node)
		o2ib_op_unmap(conn, op);
	mutex_lock(&conn->lock);
	aborted = sweep(conn, &over, &moving);
	o2ib_conn_unlock(conn);
	o2ib_queues_destroy(conn);

	o2ib_trace_close(conn, aborted);
	list_for_each_entry_safe(op, next, &over, node)
		o2ib_op_finish(op, &conn->tally);
	list_for_each_entry_safe(op, next, &moving, node) {
		list_del_init(&op->node);
		o2ib_peer_submit(conn->remote.nid, op);
	}

	if (awaits_rtu(conn))
		o2ib_accept_settle(conn);
	/* Only now, as it waits for the disconnect to leave a port that may be stuck. */
	if (conn->cm_id)
		rdma_destroy_id(conn->cm_id);
	if (conn->dev)
		o2ib_dev_detach(conn);
	o2ib_peer_conn_gone(conn);
	WRITE_ONCE(conn->state, O2IB_STATE_CLOSED);
	o2ib_conn_put(conn);
}

/* Called once it has left its CQ, and once that is freed, in either order. */
static void finish_parked(struct o2ib_conn *conn)
{
	if (atomic_inc_return(&conn->unparked) == 2)
		finish(conn);
}

static void resume(struct work_struct *work)
{
	unsigned int noio = memalloc_noio_save();

	finish_parked(container_of(work, struct o2ib_conn, resume));
	memalloc_noio_restore(noio);
}

static void dismantle(struct o2ib_conn *conn)
{
	bool drained = true;

	if (conn->qp && conn->dev->quirks.close_skips_flush)
		o2ib_cq_flush(conn);
	if (conn->handshaking)
		rdma_disconnect(conn->cm_id);
	if (conn->qp)
		drained = o2ib_cq_drain(conn);
	o2ib_conn_unpin(conn);
	wait_for_completion(&conn->unpinned);
	unmap_sources(conn);
	if (conn->qp)
		rdma_destroy_qp(conn->cm_id);

	INIT_WORK(&conn->resume, resume);
	if (!conn->cq || o2ib_cq_leave(conn, drained))
		finish(conn);
	else
		finish_parked(conn);
}

static void linger(struct work_struct *work)
{
	unsigned int noio = memalloc_noio_save();

	dismantle(container_of(work, struct o2ib_conn, linger));
	memalloc_noio_restore(noio);
}

/* iWARP's CM cannot give up a connect or an accept, which may take minutes to fail. */
static bool waits_for_peer(struct o2ib_conn *conn)
{
	return awaits_rtu(conn) ||
	       (conn->handshaking && !READ_ONCE(conn->established) && on_iwarp(conn));
}

/* Undoes all that @conn has made, and drops the reference of its life. */
void o2ib_teardown(struct o2ib_conn *conn)
{
	/* Whoever takes the lock after this sees the cause, and posts nothing. */
	mutex_lock(&conn->lock);
	o2ib_conn_unlock(conn);
	if (!conn->open)
		o2ib_trace_step(conn, o2ib_conn_cause(conn));
	o2ib_peer_conn_ended(conn);
	o2ib_watch_stop(conn);
	if (conn->pool)
		o2ib_pool_stop_waiting(conn->pool, &conn->waiter);

	if (waits_for_peer(conn)) {
		INIT_WORK(&conn->linger, linger);
		queue_work(o2ib_linger_wq, &conn->linger);
	} else {
		dismantle(conn);
	}
}
