// SPDX-License-Identifier: GPL-2.0
#include <linux/xarray.h>

#include "conn.h"
#include "handshake.h"
#include "recv.h"
#include "send.h"
#include "timer.h"
#include "lnd/engine/core/reserve.h"
#include "lnd/engine/core/upward.h"
#include "lnd/engine/mem/device.h"
#include "lnd/params.h"

/* By id, for the operator, until each is freed. */
static DEFINE_XARRAY(conns);

/* A reference to the next one after *@id, which becomes its id. */
struct o2ib_conn *o2ib_conn_next(unsigned long *id)
{
	struct o2ib_conn *conn;

	rcu_read_lock();
	do {
		conn = xa_find_after(&conns, id, ULONG_MAX, XA_PRESENT);
	} while (conn && !kref_get_unless_zero(&conn->ref));
	rcu_read_unlock();
	return conn;
}

void o2ib_conn_release(struct kref *ref)
{
	struct o2ib_conn *conn = container_of(ref, struct o2ib_conn, ref);
	struct o2ib_iface *iface = conn->iface;

	xa_erase(&conns, conn->id);
	o2ib_queues_free(conn);
	if (conn->has_claim)
		o2ib_reserve_return();
	kfree_rcu(conn, rcu);
	o2ib_iface_put(iface);
}

void o2ib_conn_signal(struct o2ib_conn *conn, enum o2ib_signal signal)
{
	smp_mb__before_atomic();	/* what came with the signal is seen first */
	set_bit(signal, &conn->signals);
	o2ib_worker_call(&conn->worker);
}

/* The one way to fail, from any context. Only the first cause counts. */
void o2ib_conn_end(struct o2ib_conn *conn, enum o2ib_cause cause, int err)
{
	if (!cmpxchg(&conn->ending, 0, cause << 16 | (-err & 0xffff)))
		o2ib_worker_call(&conn->worker);
}

/* The caller holds the lock of mem/device.c, which covers the list. */
void o2ib_conns_end_on(struct o2ib_dev *dev, enum o2ib_cause cause, int err)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &dev->conns, dev_node)
		o2ib_conn_end(conn, cause, err);
}

static void trace_error(const struct o2ib_conn *conn, const struct o2ib_done *done,
			enum o2ib_opcode opcode, u8 type, u32 bytes)
{
	struct o2ib_rec_error rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.silent_ns = o2ib_ns_since(READ_ONCE(conn->rq.last_heard)),
		.opcode = opcode,
		.type = type,
		.status = done->status,
		.vendor_err = done->vendor_err,
		.bytes = bytes,
		.mtu = conn->path.mtu,
		.port_mtu = READ_ONCE(conn->iface->port_mtu),
	};

	trace_o2ib_conn_error(&rec);
}

static void count_first_error(struct o2ib_conn *conn, enum ib_wc_status status, u32 bytes)
{
	if (status == IB_WC_RNR_RETRY_EXC_ERR)
		o2ib_conn_count(conn, O2IB_COUNT_NOT_READY, 1);
	else if (status == IB_WC_RETRY_EXC_ERR)
		o2ib_conn_count(conn, bytes > O2IB_SMALL_FRAME ? O2IB_COUNT_UNACKED_LARGE :
				O2IB_COUNT_UNACKED_SMALL, 1);
}

/* Under the lock, end @conn for a completion in error, of a request that had @bytes to carry. */
void o2ib_conn_failed(struct o2ib_conn *conn, const struct o2ib_done *done,
		      enum o2ib_opcode opcode, u8 type, u32 bytes)
{
	if (done->status == IB_WC_WR_FLUSH_ERR) {
		o2ib_conn_count(conn, O2IB_COUNT_FLUSHES, 1);
		o2ib_timer_flushed(conn);
		return;
	}

	o2ib_conn_count(conn, O2IB_COUNT_FAILED_COMPLETIONS, 1);
	if (!conn->first_status) {
		WRITE_ONCE(conn->first_status, done->status);
		count_first_error(conn, done->status, bytes);
		trace_error(conn, done, opcode, type, bytes);
	}
	switch (done->status) {
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_LOC_QP_OP_ERR:
	case IB_WC_LOC_PROT_ERR:
	case IB_WC_MW_BIND_ERR:
	case IB_WC_FATAL_ERR:
		o2ib_conn_end(conn, O2IB_CAUSE_LOCAL_ERROR, -EIO);
		break;
	default:
		o2ib_conn_end(conn, O2IB_CAUSE_TRANSPORT, -EIO);
	}
}

/* Soft-iWARP refuses posts once the peer has closed, which is no local fault. */
void o2ib_conn_post_failed(struct o2ib_conn *conn, int err)
{
	o2ib_conn_end(conn, err == -ENOTCONN ? O2IB_CAUSE_TRANSPORT : O2IB_CAUSE_LOCAL_ERROR, err);
}

static void o2ib_conn_slot_ready(struct o2ib_waiter *waiter)
{
	o2ib_serve_soon(container_of(waiter, struct o2ib_conn, slot_waiter));
}

static void o2ib_conn_region_ready(struct o2ib_waiter *waiter)
{
	o2ib_serve_soon(container_of(waiter, struct o2ib_conn, waiter));
}

/* The present step of connecting is over, with the @cause if it failed. */
void o2ib_trace_step(const struct o2ib_conn *conn, enum o2ib_cause cause, u64 now_ns)
{
	struct o2ib_rec_step rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.duration_ns = now_ns - conn->step_ns,
		.step = conn->state,
		.cause = cause,
		.error = cause ? o2ib_conn_error(conn) : 0,
		.port = conn->path.port,
	};

	memcpy(rec.device, conn->path.device, sizeof(rec.device));
	trace_o2ib_conn_step(&rec);
}

/* Go on to the next state of connecting. Only the connection's work may. */
void o2ib_conn_advance(struct o2ib_conn *conn)
{
	u64 now = ktime_get_ns();

	o2ib_trace_step(conn, O2IB_CAUSE_NONE, now);
	conn->step_ns = now;
	WRITE_ONCE(conn->state, conn->state + 1);
}

static void trace_open(const struct o2ib_conn *conn)
{
	struct o2ib_rec_open rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.agreed = o2ib_terms_record(&conn->terms),
		.dialled = conn->dialled,
		.send_queue = conn->queues.send,
		.recv_queue = conn->queues.recv,
		.vector = conn->cq_link.vector,
		.qp_num = conn->path.qp_num,
		.peer_qp_num = conn->path.peer_qp_num,
		.mtu = conn->path.mtu,
		.tos = conn->path.tos,
		.port = conn->path.port,
		.local_stamp = conn->iface->self.stamp,
		.peer_stamp = conn->remote.stamp,
		.port_mtu = READ_ONCE(conn->iface->port_mtu),
		.slow_ms = READ_ONCE(o2ib_params.slow_path_ms),
	};

	memcpy(rec.device, conn->path.device, sizeof(rec.device));
	trace_o2ib_conn_open(&rec);
}

static void o2ib_conn_establish(struct o2ib_conn *conn)
{
	const struct o2ib_iface_config *config = &conn->iface->config;

	if (conn->open || !(conn->dialled ? o2ib_dial_finish(conn) : conn->handshake.begun))
		return;
	o2ib_conn_advance(conn);

	mutex_lock(&conn->lock);
	o2ib_credits_init(&conn->credits, &conn->terms, config->depth, config->credit_mark);
	conn->sq.last_sent = jiffies;
	conn->rq.last_heard = jiffies;
	o2ib_timing_init(&conn->timing, conn->iface, &conn->tally, conn->remote.nid, conn->id,
			 conn->dev->quirks.software);
	WRITE_ONCE(conn->open, true);
	/* Pairs with o2ib_conn_pin_usable(). */
	smp_store_release(&conn->working, !conn->flushed);
	o2ib_timer_now(conn);
	trace_open(conn);
	o2ib_recv_early(conn);
	o2ib_conn_post_and_unlock(conn);

	o2ib_conn_count(conn, O2IB_COUNT_CONNECTIONS, 1);
	o2ib_peer_conn_opened(conn);
}

/* Data proves that the peer has our CONNACK. The timer sees to an RTU that does not come. */
static void o2ib_conn_establish_by_data(struct o2ib_conn *conn)
{
	if (!conn->dialled)
		o2ib_conn_establish(conn);
}

static void o2ib_conn_accept(struct o2ib_conn *conn)
{
	o2ib_timer_resolve(conn, O2IB_RESOLVE_MS);
	o2ib_accept_finish(conn);
	o2ib_turn_end(conn);
}

static void o2ib_conn_start(struct o2ib_conn *conn)
{
	o2ib_conn_count(conn, O2IB_COUNT_ATTEMPTS, 1);
	if (conn->dialled) {
		o2ib_timer_resolve(conn, O2IB_RESOLVE_MS);
		o2ib_dial_address(conn);
	} else if (o2ib_turn_take(conn)) {
		o2ib_conn_accept(conn);
	} else {
		o2ib_timer_turn(conn);
	}
}

static void o2ib_conn_flushed(struct o2ib_conn *conn)
{
	mutex_lock(&conn->lock);
	o2ib_timer_flushed(conn);
	o2ib_conn_note_and_unlock(conn);
}

static void (*const steps[O2IB_STEPS])(struct o2ib_conn *conn) = {
	[O2IB_SIGNAL_START] = o2ib_conn_start,
	[O2IB_SIGNAL_TURN] = o2ib_conn_accept,
	[O2IB_SIGNAL_UNRESOLVED] = o2ib_dial_resolve,
	[O2IB_SIGNAL_ADDRESS] = o2ib_dial_route,
	[O2IB_SIGNAL_ROUTE] = o2ib_dial_connect,
	[O2IB_SIGNAL_DATA] = o2ib_conn_establish_by_data,
	[O2IB_SIGNAL_ESTABLISHED] = o2ib_conn_establish,
	[O2IB_SIGNAL_UNCONFIRMED] = o2ib_accept_vouch,
	[O2IB_SIGNAL_DOUBT] = o2ib_serve_soon,
	[O2IB_SIGNAL_FLUSHED] = o2ib_conn_flushed,
};

/*
 * Writeback may be waiting for a connection that this node dials. A caller gets
 * no claim, or peers could drain the reserve. Nor does a second try at an
 * address, in which the CM cancels work.
 */
static bool takes_reserve(struct o2ib_conn *conn, enum o2ib_signal signal)
{
	if (!conn->dialled || (signal != O2IB_SIGNAL_START && signal != O2IB_SIGNAL_ADDRESS &&
			       signal != O2IB_SIGNAL_ROUTE))
		return false;
	if (conn->has_claim)
		return o2ib_memory_is_short();
	conn->has_claim = o2ib_reserve_claim();
	return conn->has_claim;
}

static void o2ib_conn_work(struct o2ib_worker *worker)
{
	struct o2ib_conn *conn = container_of(worker, struct o2ib_conn, worker);
	struct o2ib_alloc_scope scope;
	int signal;

	for (signal = 0; signal < O2IB_STEPS && !o2ib_conn_cause(conn); signal++) {
		if (!test_and_clear_bit(signal, &conn->signals))
			continue;
		scope = o2ib_scope_enter(takes_reserve(conn, signal));
		steps[signal](conn);
		o2ib_scope_leave(scope);
	}

	if (o2ib_conn_cause(conn) && !conn->gone) {
		scope = o2ib_scope_enter(false);
		/* A peer can connect, send and close before this work has run. */
		if (o2ib_conn_cause(conn) == O2IB_CAUSE_PEER_CLOSED && conn->handshake.begun &&
		    (conn->handshake.established || !conn->dialled))
			o2ib_conn_establish(conn);
		conn->gone = true;
		o2ib_turn_end(conn);
		o2ib_teardown(conn);
		o2ib_scope_leave(scope);
	}

	if (test_and_clear_bit(O2IB_SIGNAL_CQ_FREED, &conn->signals)) {
		scope = o2ib_scope_enter(false);
		o2ib_teardown_unpark(conn);
		o2ib_scope_leave(scope);
	}
}

static void o2ib_conn_work_get(struct o2ib_worker *worker)
{
	kref_get(&container_of(worker, struct o2ib_conn, worker)->ref);
}

static void o2ib_conn_work_put(struct o2ib_worker *worker)
{
	o2ib_conn_put(container_of(worker, struct o2ib_conn, worker));
}

static const struct o2ib_worker_ops worker_ops = {
	.run = o2ib_conn_work,
	.get = o2ib_conn_work_get,
	.put = o2ib_conn_work_put,
};

/**
 * o2ib_conn_create() - make an attempt, which O2IB_SIGNAL_START sets going
 * @iface: the local interface
 * @remote: the peer, with its stamp if that is known
 * @terms: what will be offered, or has been
 * @request: the id of a request to accept, which it takes over; NULL to dial
 *
 * Return: the connection, which holds itself until it has been torn down.
 */
struct o2ib_conn *o2ib_conn_create(struct o2ib_iface *iface, const struct o2ib_end *remote,
				   const struct o2ib_terms *terms, struct rdma_cm_id *request)
{
	struct o2ib_sched *sched = o2ib_iface_sched(iface, remote->nid);
	struct o2ib_conn *conn = kzalloc_node(sizeof(*conn), GFP_NOIO, sched->numa_node);
	static atomic_t last_id;

	if (!conn)
		return NULL;
	kref_init(&conn->ref);
	refcount_set(&conn->pins, 1);
	conn->iface = iface;
	conn->sched = sched;
	conn->id = atomic_inc_return(&last_id);
	conn->dialled = !request;
	conn->started = jiffies;
	conn->state = request ? O2IB_STATE_HANDSHAKE : O2IB_STATE_ADDRESS;
	conn->step_ns = ktime_get_ns();
	conn->remote = *remote;
	conn->terms = *terms;

	mutex_init(&conn->lock);
	init_completion(&conn->unpinned);
	o2ib_worker_init(&conn->worker, &worker_ops);
	o2ib_waiter_init(&conn->waiter, o2ib_conn_region_ready);
	o2ib_waiter_init(&conn->slot_waiter, o2ib_conn_slot_ready);
	INIT_LIST_HEAD(&conn->ops);
	o2ib_handshake_init(&conn->handshake);
	init_completion(&conn->cq_link.last_receive);
	o2ib_serving_init(&conn->serve);
	o2ib_sq_init(&conn->sq);
	o2ib_rq_init(&conn->rq);
	o2ib_timer_init(conn);

	/* After four billion connections an id may still be in use; the next try differs. */
	if (xa_insert(&conns, conn->id, conn, GFP_NOIO)) {
		kfree(conn);
		return NULL;
	}
	o2ib_iface_get(iface);
	if (request) {
		conn->cm_id = request;
		request->context = conn;
		request->event_handler = o2ib_cm_event;
	}
	return conn;
}
