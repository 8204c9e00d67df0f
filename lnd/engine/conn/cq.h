/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The completion queues that one partition's connections share on one device,
 * and the way of a completion from there to a thread of that partition. The
 * softirq runs wherever the interrupt lands, and only lists completions.
 */
#ifndef O2IB_CQ_H
#define O2IB_CQ_H

#include <linux/llist.h>
#include <rdma/ib_verbs.h>

#include "lnd/engine/core/events.h"
#include "lnd/engine/core/sched.h"

struct o2ib_conn;
struct o2ib_cqs;
struct o2ib_srq;

struct o2ib_cq {
	struct ib_cq *ib;
	struct o2ib_srq *srq;		/* NULL if each connection has its own receives */
	struct o2ib_cqs *set;
	int *cpu;			/* that its vector last interrupted; negative before */
	u32 vector;
	u32 size;			/* for connections; that of @srq comes on top */
	atomic_t doubts;		/* of its connections */
	bool broken;			/* it may still hold completions of a QP that is gone */

	struct list_head node;
	u32 used;
	struct list_head conns;
	struct list_head parked;	/* connections that wait for it to be freed */
};

/* A part of a connection, written by its work. */
struct o2ib_cq_link {
	struct o2ib_cq *cq;
	struct list_head node;		/* under the lock of the CQ's set */
	u32 entries;
	u32 vector;
	int doubts;			/* set from any context; see o2ib_cq_doubt() */
	struct ib_cqe probe_cqe;
	struct completion probed;
	struct completion last_receive;	/* of a QP in error, from a shared queue */
};

int o2ib_cq_join(struct o2ib_conn *conn);
void o2ib_cq_doubt(struct o2ib_conn *conn);
void o2ib_cq_end_sharers(struct o2ib_cqs *set, const struct o2ib_srq *srq);
int o2ib_cq_flush(struct o2ib_conn *conn);
bool o2ib_cq_drain(struct o2ib_conn *conn);
bool o2ib_cq_leave(struct o2ib_conn *conn, bool drained);

/* Stands for one work request, from its post until @handle has begun. */
struct o2ib_done {
	struct ib_cqe cqe;
	struct llist_node node;
	struct o2ib_conn *conn;
	/* Under the connection's lock, in the order of completion. */
	void (*handle)(struct o2ib_conn *conn, struct o2ib_done *done);
	enum ib_wc_status status;
	u32 vendor_err;
};

/* How promptly a connection is served, and where. All but the first are under its lock. */
struct o2ib_wakeups {
	u64 woken_ns;			/* by a completion that has not been served */
	u64 count;
	u64 completions;
	u64 delay_ns;
	u64 longest_ns;
	u32 largest_batch;
	u32 cpu;
};

/* A part of a connection: from its CQ's softirq to the thread that serves it, with no lock. */
struct o2ib_serving {
	struct llist_head completed;
	atomic_t calls;			/* for @job, which holds a reference while there are any */
	bool deferred;			/* no thread was woken for it; only the softirq knows */
	u64 needed_ns;			/* under the lock: when the thread that serves it was called */
	struct o2ib_job job;
	struct o2ib_wakeups wakeups;
};

void o2ib_serving_init(struct o2ib_serving *serve);
void o2ib_completed(struct ib_cq *cq, struct ib_wc *wc);
void o2ib_pass_up_first(struct ib_cq *cq, struct o2ib_done *done, u64 *can_wait_since);
void o2ib_pass_up_missed(struct ib_cq *cq, struct o2ib_conn *conn);
void o2ib_serve_soon(struct o2ib_conn *conn);
void o2ib_serve_completions(struct o2ib_conn *conn);

static inline void o2ib_done_init(struct o2ib_done *done, struct o2ib_conn *conn,
				  void (*handle)(struct o2ib_conn *conn, struct o2ib_done *done))
{
	done->cqe.done = o2ib_completed;
	done->conn = conn;
	done->handle = handle;
}

void o2ib_emit_completion(const struct o2ib_conn *conn, const struct o2ib_done *done,
			  enum o2ib_opcode opcode, u8 type, u32 bytes, u64 since_ns);

/* With no @done, it has succeeded. */
static __always_inline void o2ib_trace_completion(const struct o2ib_conn *conn,
						  const struct o2ib_done *done,
						  enum o2ib_opcode opcode, u8 type, u32 bytes,
						  u64 since_ns)
{
	if (trace_o2ib_cq_completion_enabled())
		o2ib_emit_completion(conn, done, opcode, type, bytes, since_ns);
}

#endif
