// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "op.h"
#include "timer.h"
#include "lnd/engine/core/blame.h"
#include "lnd/params.h"

#define STEP_MIN_S	5U

/* The kernel's CM repeats a lost packet after 4.6 s, but MOFED's and DOCA's after 17. */
#define CM_RESEND_S	20U

/* The CM waits 65 s or more for an RTU. Then it drops the connection, and tells the peer nothing. */
#define RTU_WAIT	(40UL * HZ)
#define RTU_RECHECK	(10UL * HZ)

/* LNet's usual transaction timeout, by which a caller's messages have failed. */
#define TURN_WAIT_S	150U

/* How long a flush waits for the event that explains it. */
#define FLUSH_GRACE	(HZ / 10)

static unsigned long fresh_deadline(void)
{
	return jiffies + (unsigned long)o2ib_timeout() * HZ;
}

static void set_at(struct o2ib_conn *conn, unsigned long when)
{
	unsigned long now = jiffies;

	lockdep_assert_held(&conn->lock);
	if (o2ib_conn_cause(conn) || conn->flushed)
		return;
	conn->timer.at = when;
	mod_delayed_work(o2ib_reclaim_wq, &conn->timer.work,
			 time_after(when, now) ? when - now : 0);
}

static void set_in(struct o2ib_conn *conn, unsigned long delay)
{
	mutex_lock(&conn->lock);
	set_at(conn, jiffies + delay);
	mutex_unlock(&conn->lock);
}

/* For a route, which a busy subnet manager is slow to give, and for a handshake. */
u32 o2ib_timer_step_seconds(void)
{
	return max(STEP_MIN_S, o2ib_timeout());
}

/* Resolving an address or a route has a limit of its own; this is the backstop. */
void o2ib_timer_resolve(struct o2ib_conn *conn, u32 limit_ms)
{
	set_in(conn, msecs_to_jiffies(limit_ms + 2 * O2IB_RESOLVE_MS));
}

/* For a caller that has gone unheard. */
void o2ib_timer_turn(struct o2ib_conn *conn)
{
	set_in(conn, (unsigned long)max(o2ib_timer_step_seconds(), TURN_WAIT_S) * HZ);
}

/* If a message cannot wait for the CM to repeat a request, a second call does that halfway. */
static bool calls_twice(void)
{
	return o2ib_timeout() >= 2 * STEP_MIN_S && o2ib_timeout() < CM_RESEND_S;
}

bool o2ib_timer_allows_second_call(unsigned long first_began)
{
	return calls_twice() && time_before(jiffies, first_began + o2ib_timeout() * 3UL * HZ / 4);
}

void o2ib_timer_handshake(struct o2ib_conn *conn)
{
	unsigned long limit = (unsigned long)o2ib_timer_step_seconds() * HZ;

	mutex_lock(&conn->lock);
	conn->timer.hello_at = jiffies;
	set_at(conn, jiffies + (conn->dialled && calls_twice() ? limit / 2 : limit));
	mutex_unlock(&conn->lock);
}

/*
 * A flush is only a consequence. Its cause, a reject, a disconnect or an error
 * on the other queue, can be reported after it, and should be the one recorded.
 */
void o2ib_timer_flushed(struct o2ib_conn *conn)
{
	set_at(conn, jiffies + FLUSH_GRACE);
	conn->flushed = true;
	WRITE_ONCE(conn->working, false);
}

void o2ib_timer_now(struct o2ib_conn *conn)
{
	set_at(conn, jiffies);
}

void o2ib_timer_by(struct o2ib_conn *conn, unsigned long deadline)
{
	if (time_before(deadline, conn->timer.at))
		set_at(conn, deadline);
}

/* A deadline for new work. The timer moves only if the timeout was lowered. */
unsigned long o2ib_timer_deadline(struct o2ib_conn *conn)
{
	unsigned long deadline = fresh_deadline();

	o2ib_timer_by(conn, deadline);
	return deadline;
}

/*
 * From here on its expiry ends the connection, which must have had a fair time
 * to answer. It cannot move again.
 */
void o2ib_timer_moved_leaves(struct o2ib_op *op)
{
	unsigned long fair = jiffies + (unsigned long)o2ib_timeout() * HZ / 4;

	op->moved = false;
	if (time_before(op->deadline, fair))
		op->deadline = fair;
}

static unsigned long earlier(unsigned long a, unsigned long b)
{
	return time_before(a, b) ? a : b;
}

static unsigned long first_deadline(const struct o2ib_conn *conn)
{
	unsigned long first = fresh_deadline();
	const struct o2ib_op *op;

	list_for_each_entry(op, &conn->ops, conn_node)
		first = earlier(first, op->deadline);
	return conn->credits.noops ? earlier(first, conn->sq.noop_deadline) : first;
}

static const struct o2ib_op *oldest_expired(const struct o2ib_conn *conn)
{
	const struct o2ib_op *op;

	list_for_each_entry(op, &conn->ops, conn_node)
		if (time_after_eq(jiffies, op->deadline))
			return op;
	return NULL;
}

/* With no @op, it was a NOOP. */
static void trace_timeout(const struct o2ib_conn *conn, const struct o2ib_op *op)
{
	struct o2ib_rec_timeout rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.silent_ns = o2ib_ns_since(conn->rq.last_heard),
		.send_credits = conn->credits.send,
		.reserved_credits = conn->credits.reserved,
		.owed_credits = conn->credits.owed,
	};

	o2ib_op_trace_timeout(&rec, op);
}

/*
 * These spent part of their time on another connection, so they say nothing of
 * this one. They have not left, and can fail alone.
 */
static void expire_moved(struct o2ib_conn *conn, unsigned long now)
{
	bool no_region = o2ib_pool_is_waiting(conn->pool, &conn->waiter);
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &conn->ops, conn_node) {
		enum o2ib_cause cause = O2IB_CAUSE_TIMEOUT;

		if (!op->moved || time_before(now, op->deadline))
			continue;
		if (no_region && op->type == O2IB_MSG_GET_REQ) {
			cause = O2IB_CAUSE_NO_RESOURCES;
			/* The next post waits anew, if any other message needs a region. */
			o2ib_pool_stop_waiting(conn->pool, &conn->waiter);
		}
		o2ib_conn_count(conn, O2IB_COUNT_TIMEOUTS, 1);
		trace_timeout(conn, op);
		op->progress.rec.cause = cause;
		o2ib_op_fail(op, -ETIMEDOUT, o2ib_blame_undelivered(conn->iface, cause, op->born));
		list_del_init(&op->node);
		o2ib_op_settle(conn, op);
	}
}

static void o2ib_probe_done(struct o2ib_conn *conn, struct o2ib_done *done)
{
	o2ib_trace_completion(conn, done, O2IB_OP_WRITE, O2IB_MSG_NONE, 0, 0);
	if (done->status != IB_WC_SUCCESS) {
		o2ib_conn_failed(conn, done, O2IB_OP_WRITE, O2IB_MSG_NONE, 0);
		return;
	}
	conn->timer.probe_unanswered = false;
	conn->sq.room++;
}

/* On iWARP a completion does not wait for the peer. */
static bool wants_probes(const struct o2ib_conn *conn)
{
	return !list_empty(&conn->ops) && READ_ONCE(o2ib_params.keepalive) > 0 &&
	       !rdma_protocol_iwarp(conn->cm_id->device, conn->cm_id->port_num);
}

/*
 * A WRITE of no bytes needs no key (C9-88 of the InfiniBand specification), and
 * the peer's adapter answers it alone. NOOPs would use up the receives of a peer
 * that is only stalled. Returns when the next is due.
 */
static unsigned long probe_if_due(struct o2ib_conn *conn)
{
	struct ib_rdma_wr write = {
		.wr.wr_cqe = &conn->timer.probe.cqe,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};

	if (time_before(jiffies, conn->sq.last_sent + O2IB_PROBE_AFTER))
		return conn->sq.last_sent + O2IB_PROBE_AFTER;
	if (!conn->timer.probe_unanswered && conn->sq.room && o2ib_conn_usable(conn)) {
		o2ib_done_init(&conn->timer.probe, conn, o2ib_probe_done);
		conn->timer.probe_unanswered = true;
		o2ib_send_post(conn, &write.wr, 1);
	}
	return jiffies + O2IB_PROBE_AFTER;
}

/*
 * In a storm of calls an RTU can wait for minutes in the CM's queue, while its
 * connection works. The CM is told so only late; see o2ib_accept_settle().
 * Returns @next, or when to look again if that is sooner.
 */
static unsigned long vouch_if_due(struct o2ib_conn *conn, unsigned long next)
{
	u32 waited = jiffies - conn->timer.hello_at;

	if (READ_ONCE(conn->handshake.established) || READ_ONCE(conn->handshake.vouched))
		return next;
	if (waited < RTU_WAIT)
		return earlier(next, jiffies + RTU_WAIT - waited);
	o2ib_conn_signal(conn, O2IB_SIGNAL_UNCONFIRMED);
	return earlier(next, jiffies + RTU_RECHECK);
}

/* A message that has left cannot be cancelled, so its expiry ends the connection. */
static void check_open(struct o2ib_conn *conn)
{
	unsigned long idle = (unsigned long)max(READ_ONCE(o2ib_params.keepalive), 0) * HZ;
	unsigned long next, now = jiffies;

	expire_moved(conn, now);
	next = first_deadline(conn);
	if (time_after_eq(now, next)) {
		o2ib_conn_count(conn, O2IB_COUNT_TIMEOUTS, 1);
		trace_timeout(conn, oldest_expired(conn));
		o2ib_conn_end(conn, o2ib_pool_is_waiting(conn->pool, &conn->waiter) ||
			      o2ib_msgpool_stop_waiting(&conn->pool->sends, &conn->slot_waiter) ?
			      O2IB_CAUSE_NO_RESOURCES : O2IB_CAUSE_TIMEOUT, -ETIMEDOUT);
		return;
	}
	if (idle) {
		conn->sq.keepalive_due = time_after_eq(jiffies, conn->sq.last_sent + idle);
		next = earlier(next, (conn->sq.keepalive_due ? jiffies : conn->sq.last_sent) + idle);
	}
	next = vouch_if_due(conn, next);
	set_at(conn, wants_probes(conn) ? earlier(next, probe_if_due(conn)) : next);
}

/* If the peer has answered, only the connection's work is late, and that will open it. */
static void expire_handshake(struct o2ib_conn *conn)
{
	bool begun = READ_ONCE(conn->handshake.begun);
	bool answered = READ_ONCE(conn->handshake.established) ||
			(!conn->dialled && conn->rq.early.count);

	if (!begun && !conn->dialled)
		o2ib_conn_end(conn, O2IB_CAUSE_NO_RESOURCES, -ETIMEDOUT);
	else if (!begun || !answered)
		o2ib_conn_end(conn, O2IB_CAUSE_NO_HANDSHAKE, -ETIMEDOUT);
}

static void o2ib_timer_work(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn, timer.work.work);

	mutex_lock(&conn->lock);
	/* If the time was moved while this waited for the lock, it runs again. */
	if (o2ib_conn_cause(conn) || delayed_work_pending(&conn->timer.work))
		goto unlock;

	if (conn->flushed)
		o2ib_conn_end(conn, O2IB_CAUSE_TRANSPORT, -ECONNRESET);
	else if (conn->open)
		check_open(conn);
	else
		expire_handshake(conn);
unlock:
	o2ib_conn_post_and_unlock(conn);
}

void o2ib_timer_init(struct o2ib_conn *conn)
{
	INIT_DELAYED_WORK(&conn->timer.work, o2ib_timer_work);
}

/* The cause is set and the lock has been taken since, so nothing rearms it. */
void o2ib_timer_stop(struct o2ib_conn *conn)
{
	cancel_delayed_work_sync(&conn->timer.work);
}
