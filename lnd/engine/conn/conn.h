/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection, or an attempt at one. One work item takes it through its life
 * and alone calls the connection manager; everything else only tells that work
 * what has happened, by o2ib_conn_signal() or o2ib_conn_end().
 */
#ifndef O2IB_CONN_H
#define O2IB_CONN_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <rdma/rdma_cm.h>

#include "cq.h"
#include "handshake.h"
#include "op.h"
#include "recv.h"
#include "send.h"
#include "source.h"
#include "timer.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/core/sched.h"
#include "lnd/engine/core/worker.h"
#include "lnd/engine/mem/pool.h"
#include "lnd/proto/credits.h"
#include "lnd/proto/negotiate.h"
#include "lnd/proto/plan.h"

struct o2ib_peer;

/* In the order in which they are handled. */
enum o2ib_signal {
	O2IB_SIGNAL_START,
	O2IB_SIGNAL_TURN,		/* to be accepted */
	O2IB_SIGNAL_UNRESOLVED,		/* so far */
	O2IB_SIGNAL_ADDRESS,
	O2IB_SIGNAL_ROUTE,
	O2IB_SIGNAL_DATA,		/* before ESTABLISHED */
	O2IB_SIGNAL_ESTABLISHED,
	O2IB_SIGNAL_UNCONFIRMED,	/* long after DATA */
	O2IB_SIGNAL_DOUBT,
	O2IB_SIGNAL_FLUSHED,
	O2IB_STEPS,			/* those above count only until the end */
	O2IB_SIGNAL_CQ_FREED = O2IB_STEPS,
};

enum o2ib_turn { O2IB_TURN_NONE, O2IB_TURN_AWAITED, O2IB_TURN_HELD } __packed;

/* What the operator is told of where a connection runs; 0 where it is not known. */
struct o2ib_path {
	char device[O2IB_DEVICE_NAME_SIZE];
	u32 port;
	u32 mtu;
	u32 tos;
	u32 qp_num;
	u32 peer_qp_num;
	bool knows_tos;
};

/* A part of a connection, under iface->lock. The list of @node is also read under RCU. */
struct o2ib_peer_link {
	struct o2ib_peer *peer;
	struct list_head node;
	struct list_head closing_node;
	bool confirmed;			/* it has opened, so its stamp is known */
	bool alias;			/* it counts in iface->aliases */
	bool retried;			/* it has ended, and another attempt follows */
};

/* A part of a connection. It has no lock: each step of teardown starts the next. */
struct o2ib_teardown {
	struct work_struct linger;	/* takes over a teardown that would block the work */
	atomic_t unparked;
};

/*
 * Beside each part is the file that owns it. Its type says what covers it.
 * On usual kernels it just fits 2 KiB, above which kmalloc() would give it twice as much.
 */
struct o2ib_conn {
	/* Held by its life, its queued work, senders, and receives with the user */
	struct kref ref;
	u32 id;
	struct rcu_head rcu;
	struct o2ib_iface *iface;
	struct o2ib_sched *sched;
	unsigned long started;
	bool dialled;
	enum o2ib_turn turn;		/* handshake.c, under the lock of the turns */

	/* Set from any context, with no lock */
	bool doubted;			/* the peer has dialled since a send last completed */
	u32 ending;			/* the first cause and its error, or 0 */
	unsigned long signals;
	struct o2ib_tally tally;
	refcount_t pins;		/* its life's, and see o2ib_conn_pin() */
	struct completion unpinned;

	struct o2ib_peer_link peer_link;	/* peer/conns.c */
	struct o2ib_handshake handshake;	/* handshake.c */
	struct o2ib_teardown teardown;		/* teardown.c */
	struct o2ib_worker worker;		/* core/worker.c */

	/* Written by o2ib_conn_work(), and fixed while the connection is open */
	bool gone;
	bool has_claim;			/* to the reserve of memory */
	enum o2ib_state state;		/* never CLOSING, which the cause shows */
	u64 step_ns;			/* when that state began */
	struct o2ib_path path;
	struct o2ib_end remote;
	struct o2ib_terms terms;
	u8 features;			/* that both ends have; until then, that one has */
	struct rdma_cm_id *cm_id;
	struct o2ib_dev *dev;
	union {
		struct list_head turn_node;	/* until it has a turn; under the lock of those */
		struct list_head dev_node;
	};
	struct o2ib_pool *pool;
	struct ib_qp *qp;
	struct o2ib_queues queues;
	u32 pool_depth;			/* that the pool expects of it */

	struct o2ib_cq_link cq_link;		/* cq.c */
	struct o2ib_serving serve;		/* cq.c */
	struct o2ib_writes writes;		/* source.c */
	struct o2ib_timer timer;		/* timer.c */
	struct o2ib_waiter waiter;		/* mem/pool.c, under its lock */
	struct o2ib_waiter slot_waiter;		/* mem/msgpool.c, likewise */

	/* Covers the next eight, and every post. Never held across a call upward. */
	struct mutex lock;
	bool open;			/* set once */
	bool flushed;			/* the QP has failed, for a cause yet unknown */
	bool working;			/* open, and not flushed */
	u32 first_status;		/* of a completion in error, flushes aside */
	u64 now_ns;			/* see o2ib_conn_clock() */
	struct o2ib_credits credits;
	struct list_head ops;
	struct o2ib_jobs ready;		/* for its partition, once it is unlocked */

	struct o2ib_sq sq;			/* send.c */
	struct o2ib_rq rq;			/* recv.c */
	struct o2ib_cookies cookies;		/* op.c */
	struct o2ib_timing timing;		/* core/pace.c */
};

static inline enum o2ib_cause o2ib_conn_cause(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->ending) >> 16;
}

static inline int o2ib_conn_error(const struct o2ib_conn *conn)
{
	return -(int)(READ_ONCE(conn->ending) & 0xffff);
}

/*
 * Under the lock, true means that the queues exist and may be posted to:
 * teardown takes the lock after the cause is set. Without it, only a hint.
 */
static inline bool o2ib_conn_usable(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->working) && !READ_ONCE(conn->ending);
}

/*
 * A pin keeps the device, the pool and the QP without the lock, for mapping and
 * unmapping. Teardown waits for it, so its holder must not wait for the user.
 */
static inline bool o2ib_conn_pin(struct o2ib_conn *conn)
{
	return refcount_inc_not_zero(&conn->pins);
}

static inline bool o2ib_conn_pin_usable(struct o2ib_conn *conn)
{
	/* Pairs with o2ib_conn_establish(). */
	return smp_load_acquire(&conn->working) && !READ_ONCE(conn->ending) && o2ib_conn_pin(conn);
}

static inline void o2ib_conn_unpin(struct o2ib_conn *conn)
{
	if (refcount_dec_and_test(&conn->pins))
		complete(&conn->unpinned);
}

/* The clock is read once at most for each time that the lock is held. */
static inline u64 o2ib_conn_clock(struct o2ib_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (unlikely(!conn->now_ns))
		conn->now_ns = ktime_get_ns();
	return conn->now_ns;
}

/* For a post. The clock is read only while somebody is looking. */
static __always_inline u64 o2ib_trace_clock(struct o2ib_conn *conn)
{
	return trace_o2ib_cq_completion_enabled() ? o2ib_conn_clock(conn) : 0;
}

static __always_inline void o2ib_conn_count(struct o2ib_conn *conn, enum o2ib_counter counter,
					    unsigned long n)
{
	o2ib_count(conn->iface, NULL, counter, n);
	atomic_long_add((long)n, &conn->tally.values[counter]);
}

/*
 * List a completion for a thread, in softirq. Give @can_wait_since if nothing
 * waits for it. That is set to the time, unless a thread is already on its way.
 */
static __always_inline void o2ib_pass_up(struct ib_cq *cq, const struct ib_wc *wc,
					 u64 *can_wait_since)
{
	struct o2ib_done *done = container_of(wc->wr_cqe, struct o2ib_done, cqe);
	struct o2ib_conn *conn = done->conn;

	done->status = wc->status;
	done->vendor_err = wc->vendor_err;
	if (conn->serve.deferred || llist_empty(&conn->serve.completed))
		o2ib_pass_up_first(cq, done, can_wait_since);
	else if (unlikely(llist_add(&done->node, &conn->serve.completed)))
		o2ib_pass_up_missed(cq, conn);
}

/* A quick test, under the lock, of whether pumping could post anything. */
static inline bool o2ib_send_has_work(const struct o2ib_conn *conn)
{
	return conn->sq.backlog || conn->credits.owed >= conn->credits.mark ||
	       conn->sq.keepalive_due || READ_ONCE(conn->doubted);
}

/* For a caller that has pumped: note what is still waited for, start its jobs, and unlock. */
static __always_inline void o2ib_conn_note_and_unlock(struct o2ib_conn *conn)
{
	if (unlikely(conn->sq.backlog || conn->sq.shortage != O2IB_SHORT_NONE || conn->sq.slot))
		o2ib_send_pause(conn);
	if (conn->ready.count)
		o2ib_sched_add_all(conn->sched, &conn->ready);
	conn->now_ns = 0;
	mutex_unlock(&conn->lock);
}

/* Post whatever can now go, and unlock. */
static __always_inline void o2ib_conn_post_and_unlock(struct o2ib_conn *conn)
{
	if (unlikely(o2ib_send_has_work(conn)))
		o2ib_send_pump(conn, false);
	o2ib_conn_note_and_unlock(conn);
}

/* @conn has @op, and is locked. */
static __always_inline void o2ib_stage_enter(struct o2ib_conn *conn, struct o2ib_op *op,
					     enum o2ib_stage stage)
{
	if (op->progress.stage == stage)
		return;
	if (o2ib_stages_are_timed())
		o2ib_stage_charge(&op->progress, o2ib_conn_clock(conn));
	else
		op->progress.since_ns = 0;
	o2ib_stage_set(op, stage);
}

static inline struct o2ib_rec_conn o2ib_conn_record(const struct o2ib_conn *conn, u16 size)
{
	return o2ib_pair_record(conn->iface, conn->remote.nid, conn->id, size);
}

struct o2ib_conn *o2ib_conn_create(struct o2ib_iface *iface, const struct o2ib_end *remote,
				   const struct o2ib_terms *terms, struct rdma_cm_id *request);
struct o2ib_conn *o2ib_conn_next(unsigned long *id);
void o2ib_conn_release(struct kref *ref);
void o2ib_conn_signal(struct o2ib_conn *conn, enum o2ib_signal signal);
void o2ib_conn_end(struct o2ib_conn *conn, enum o2ib_cause cause, int err);
void o2ib_conn_failed(struct o2ib_conn *conn, const struct o2ib_done *done,
		      enum o2ib_opcode opcode, u8 type, u32 bytes);
void o2ib_conn_post_failed(struct o2ib_conn *conn, int err);
void o2ib_conn_advance(struct o2ib_conn *conn);
void o2ib_trace_step(const struct o2ib_conn *conn, enum o2ib_cause cause, u64 now_ns);

static inline void o2ib_conn_put(struct o2ib_conn *conn)
{
	kref_put(&conn->ref, o2ib_conn_release);
}

/* In queues.c */
bool o2ib_queues_create(struct o2ib_conn *conn);
void o2ib_queues_destroy(struct o2ib_conn *conn);
void o2ib_queues_free(struct o2ib_conn *conn);

/* In teardown.c */
void o2ib_teardown(struct o2ib_conn *conn);
void o2ib_teardown_unpark(struct o2ib_conn *conn);
void o2ib_log_close(const struct o2ib_conn *conn);

#endif
