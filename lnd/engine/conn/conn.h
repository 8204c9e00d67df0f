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
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/core/sched.h"
#include "lnd/engine/mem/dma.h"
#include "lnd/engine/mem/pool.h"
#include "lnd/proto/credits.h"
#include "lnd/proto/negotiate.h"
#include "lnd/proto/plan.h"

#define O2IB_COOKIES_MAX	(2 * O2IB_DEPTH_MAX)

struct o2ib_op;
struct o2ib_peer;

/* In the order in which they are handled. */
enum o2ib_signal {
	O2IB_SIGNAL_START,
	O2IB_SIGNAL_UNRESOLVED,		/* so far */
	O2IB_SIGNAL_ADDRESS,
	O2IB_SIGNAL_ROUTE,
	O2IB_SIGNAL_DATA,		/* before ESTABLISHED */
	O2IB_SIGNAL_ESTABLISHED,
	O2IB_SIGNAL_DOUBT,
	O2IB_SIGNALS
};

/* What waits to be posted, most urgent first. */
enum o2ib_queue {
	O2IB_QUEUE_INVALIDATE,
	O2IB_QUEUE_RESULT,		/* PUT_NAK, PUT_DONE, GET_DONE */
	O2IB_QUEUE_ACK,			/* PUT_ACK: needs a region */
	O2IB_QUEUE_REQUEST,		/* both credits; a GET also a region */
	O2IB_QUEUE_IMMEDIATE,		/* a send credit */
	O2IB_QUEUES
};

/* Holds one outgoing message from its post to its completion. */
struct o2ib_slot {
	struct o2ib_done done;
	struct o2ib_dma_msg dma;
	struct o2ib_slot *next_free;
	struct o2ib_op *op;		/* NULL for a NOOP */
	u64 posted_ns;
	u32 entries;			/* of the send queue, in its chain */
	u32 len;
	u32 payload;
	u8 type;
	bool settles_doubt;		/* posted since the doubt arose */
};

struct o2ib_rx {
	struct o2ib_done done;
	struct o2ib_dma_msg dma;
	struct o2ib_job job;		/* announces it; before that, in conn->early */
	u32 len;
	bool killed;			/* it invalidated @killed_key */
	u32 killed_key;
	struct o2ib_msg msg;
};

/* What the operator is told of where a connection runs; 0 where it is not known. */
struct o2ib_path {
	char device[O2IB_DEVICE_NAME_SIZE];
	u32 port;
	u32 mtu;
	u32 tos;
	u32 qp_num;
	u32 peer_qp_num;
};

struct o2ib_conn {
	/* Held by its life, its queued work, senders, and receives with the user */
	struct kref ref;
	struct rcu_head rcu;
	struct o2ib_iface *iface;
	struct o2ib_sched *sched;
	u32 id;
	bool dialled;
	unsigned long started;

	/* Set from any context, with no lock */
	unsigned long signals;
	u32 ending;			/* the first cause and its error, or 0 */
	bool doubted;			/* the peer has dialled since a send last completed */
	int doubts_cq;			/* see o2ib_cq_doubt() */
	struct o2ib_tally tally;
	atomic_t held;			/* receives that the user has yet to give back */
	unsigned long held_since;	/* or since it last gave one back */
	refcount_t pins;		/* its life's, and see o2ib_conn_pin() */
	struct completion unpinned;

	/* Under iface->lock; the list is also read under RCU */
	struct o2ib_peer *peer;
	struct list_head peer_node;
	struct list_head closing_node;
	bool confirmed;			/* it has opened, so its stamp is known */
	bool alias;			/* it counts in iface->aliases */

	/* Written by the CM's handler before it signals or ends the connection */
	struct completion settled;	/* the CM's handshake is over, well or badly */
	bool established;
	struct o2ib_reject reject;
	u32 ack_len;
	u8 ack[O2IB_HELLO_SIZE] __aligned(8);

	/* Owned by @work, and fixed while the connection is open */
	struct work_struct work;
	struct work_struct linger;	/* takes over a teardown that would block it */
	struct work_struct resume;	/* and one that has waited for its CQ to go */
	atomic_t unparked;
	bool handshaking;		/* CONNREQ or CONNACK has been sent */
	u8 resolves;			/* times that the CM was asked for the address */
	bool gone;
	enum o2ib_state state;		/* never CLOSING, which the cause shows */
	u64 step_ns;			/* when that state began */
	struct o2ib_path path;
	struct o2ib_end remote;
	struct o2ib_terms terms;
	u8 features;			/* that both ends have; until then, that one has */
	struct rdma_cm_id *cm_id;
	struct o2ib_dev *dev;
	struct list_head dev_node;
	struct o2ib_pool *pool;
	u32 pool_depth;			/* that the pool expects of it */
	struct o2ib_cq *cq;
	struct list_head cq_node;
	u32 cq_entries;
	struct ib_cqe probe_cqe;
	struct completion probed;
	struct ib_qp *qp;
	struct o2ib_queues queues;
	u32 vector;
	u32 nrx;
	struct o2ib_rx *rx;
	struct o2ib_slot *slots;

	/* From its CQ's softirq to the thread that serves it */
	struct llist_head completed;
	struct o2ib_done writes;	/* for those within a run */
	atomic_t failed_writes;
	atomic_t calls;			/* for @serve, which holds a reference while there are any */
	struct o2ib_job serve;

	struct delayed_work watch;
	struct o2ib_pool_waiter waiter;

	/* Covers all below, and every post. Never held across a call upward. */
	struct mutex lock;
	bool open;			/* set once; see o2ib_conn_usable() */
	bool flushed;			/* the QP has failed, for a cause yet unknown */
	bool backlog;			/* unless set, every one of @queue is empty */
	bool keepalive_due;
	bool noop_waits;		/* for @serve */
	bool noop_due;			/* it has waited its turn */
	u64 now_ns;			/* see o2ib_conn_clock() */
	struct o2ib_wakeups wakeups;
	u32 first_status;
	u8 shortage;
	u64 short_since_ns;
	struct list_head early;		/* receives from before it opened */
	struct list_head mapping;	/* PUTs whose job has yet to queue them */
	struct o2ib_credits credits;
	u32 sq_free;
	u32 next_order;
	struct o2ib_slot *free_slot;
	struct list_head ops;
	struct list_head queue[O2IB_QUEUES];
	unsigned long last_sent;
	unsigned long last_heard;
	unsigned long noop_deadline;
	unsigned long watch_at;
	u64 cookie_serial;
	struct o2ib_op **cookies;
	DECLARE_BITMAP(cookies_used, O2IB_COOKIES_MAX);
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
	return READ_ONCE(conn->open) && !READ_ONCE(conn->flushed) && !o2ib_conn_cause(conn);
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
	/* Pairs with open_conn(). */
	return smp_load_acquire(&conn->open) && o2ib_conn_usable(conn) && o2ib_conn_pin(conn);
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
	if (!conn->now_ns)
		conn->now_ns = ktime_get_ns();
	return conn->now_ns;
}

static inline void o2ib_conn_count(struct o2ib_conn *conn, enum o2ib_counter counter,
				   unsigned long n)
{
	o2ib_count(conn->iface, &conn->tally, counter, n);
}

static inline struct o2ib_rec_conn o2ib_conn_record(const struct o2ib_conn *conn, u16 size)
{
	return o2ib_pair_record(conn->iface, conn->remote.nid, conn->id, size);
}

struct o2ib_conn *o2ib_conn_create(struct o2ib_iface *iface, const struct o2ib_end *remote,
				   const struct o2ib_terms *terms, struct rdma_cm_id *request);
struct o2ib_conn *o2ib_conn_next(unsigned long *id);
void o2ib_conn_put(struct o2ib_conn *conn);
void o2ib_conn_signal(struct o2ib_conn *conn, enum o2ib_signal signal);
void o2ib_conn_end(struct o2ib_conn *conn, enum o2ib_cause cause, int err);
void o2ib_conn_failed(struct o2ib_conn *conn, const struct o2ib_done *done,
		      enum o2ib_opcode opcode, u8 type, u32 bytes);
void o2ib_conn_post_failed(struct o2ib_conn *conn, int err);
void o2ib_conn_unlock(struct o2ib_conn *conn);
void o2ib_conn_unlock_pumped(struct o2ib_conn *conn);

void o2ib_trace_step(struct o2ib_conn *conn, enum o2ib_cause cause);

/* In queues.c */
bool o2ib_queues_create(struct o2ib_conn *conn);
void o2ib_queues_destroy(struct o2ib_conn *conn);
void o2ib_queues_free(struct o2ib_conn *conn);

/* In teardown.c */
void o2ib_teardown(struct o2ib_conn *conn);
void o2ib_log_close(const struct o2ib_conn *conn);

#endif
