/* SPDX-License-Identifier: GPL-2.0 */
/* An operation: this end's part in one message, from its start to ->done(). */
#ifndef O2IB_OP_H
#define O2IB_OP_H

#include <rdma/ib_verbs.h>

#include "sink.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/core/sched.h"
#include "lnd/engine/engine.h"
#include "lnd/engine/mem/scratch.h"
#include "lnd/proto/negotiate.h"
#include "trace/o2ib_records.h"

#define O2IB_COOKIES_MAX	(2 * O2IB_DEPTH_MAX)

/* A cookie is an index into the connection's table, under a serial number. */
#define O2IB_COOKIE_INDEX_BITS		16
#define O2IB_COOKIE_INDEX(cookie)	((u32)(cookie) & ((1U << O2IB_COOKIE_INDEX_BITS) - 1))

struct o2ib_conn;
struct o2ib_source;

/* Where an operation's time goes. Only events and netlink rows depend on it. */
struct o2ib_progress {
	/* Its connection, first type, times and cause. The rest is filled in when it is traced. */
	struct o2ib_rec_message rec;
	u64 since_ns;			/* 0 while nobody is looking */
	u8 stage;
	u8 previous;
};

/*
 * It belongs to a peer while it waits for a connection, and then to that
 * connection, under its lock. It ends when it is in no queue and expects no
 * completion and no answer. These may come in any order.
 */
struct o2ib_op {
	union {
		struct list_head node;	/* in a queue, or empty */
		struct llist_node spare;
	};
	struct list_head conn_node;
	struct o2ib_iface *iface;
	u64 nid;			/* of the peer */
	struct o2ib_conn *conn;		/* that it belongs to, or has pinned */
	struct o2ib_sched *sched;	/* of its peer */
	struct o2ib_job job;		/* maps a PUT's source; reports it */
	struct o2ib_rx *ack;		/* for the first of those */
	unsigned long born;
	unsigned long deadline;		/* for its first connection; then of each stage */
	u64 posted_ns;			/* 0 unless completions are traced */
	u32 acked;			/* the tick at which its last send completed */
	u32 order;			/* of arrival at the connection */
	u8 type;			/* being sent, or last sent */
	u8 completions;			/* still to come; a failed one stays */
	bool moved;			/* from a connection that closed, and not yet sent */
	bool posted;			/* something of it may have left */
	bool writing;			/* so may some of its writes */
	bool awaiting;			/* an answer, under @cookie */
	bool answered;			/* the peer has had its last word */
	u64 cookie;
	u64 peer_cookie;

	struct o2ib_token token;
	struct o2ib_result result;
	struct o2ib_buf buf;
	struct o2ib_lnet_header header;
	struct o2ib_progress progress;

	/* o2ib_op_unmap() leaves these owning nothing. The rest of them is set before each use. */
	struct o2ib_scratch scratch;	/* has a home once it has been mapped */
	struct o2ib_source *source;
	struct o2ib_sink sink;
};

/* A part of a connection, under its lock: the operations that await an answer. */
struct o2ib_cookies {
	u64 serial;
	struct o2ib_op **ops;		/* made and freed by queues.c */
	DECLARE_BITMAP(used, O2IB_COOKIES_MAX);
};

struct o2ib_op *o2ib_op_create(struct o2ib_iface *iface, struct o2ib_sched *sched, u64 nid,
			       u8 type, const struct o2ib_buf *buf, struct o2ib_token token);
void o2ib_op_fail(struct o2ib_op *op, int status, enum o2ib_blame blame);
void o2ib_op_unmap(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_op_settle(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_op_finish(struct o2ib_op *op, struct o2ib_tally *tally);

static inline void o2ib_call_done(struct o2ib_iface *iface, struct o2ib_token token,
				  const struct o2ib_result *result)
{
	if (token.first)
		iface->config.ops->done(iface->config.owner, token, result);
}

/* Give the time up to @now to the present stage. */
static __always_inline void o2ib_stage_charge(struct o2ib_progress *progress, u64 now)
{
	u64 since = progress->since_ns;

	if (now <= since)
		return;
	if (likely(since))
		progress->rec.spent_ns[progress->stage] += now - since;
	progress->since_ns = now;
}

static __always_inline bool o2ib_stages_are_timed(void)
{
	return trace_o2ib_msg_done_enabled() || trace_o2ib_msg_fail_enabled() ||
	       trace_o2ib_msg_stage_enabled();
}

void o2ib_trace_stage(const struct o2ib_op *op);

static __always_inline void o2ib_stage_set(struct o2ib_op *op, enum o2ib_stage stage)
{
	op->progress.previous = op->progress.stage;
	op->progress.stage = stage;
	if (trace_o2ib_msg_stage_enabled())
		o2ib_trace_stage(op);
}

void o2ib_stage_enter_alone(struct o2ib_op *op, enum o2ib_stage stage);
void o2ib_op_trace_timeout(struct o2ib_rec_timeout *rec, const struct o2ib_op *op);

u64 o2ib_cookie_issue(struct o2ib_conn *conn, struct o2ib_op *op);

static __always_inline struct o2ib_op *o2ib_cookie_find(const struct o2ib_cookies *cookies,
							u64 cookie)
{
	u32 index = O2IB_COOKIE_INDEX(cookie);

	if (index >= O2IB_COOKIES_MAX || !test_bit(index, cookies->used))
		return NULL;
	return cookies->ops[index]->cookie == cookie ? cookies->ops[index] : NULL;
}

static inline void o2ib_cookie_retire(struct o2ib_cookies *cookies, struct o2ib_op *op)
{
	__clear_bit(O2IB_COOKIE_INDEX(op->cookie), cookies->used);
	op->awaiting = false;
}

#endif
