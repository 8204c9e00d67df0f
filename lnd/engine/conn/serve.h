/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Completions, from the softirq that polls them to a thread of their partition.
 * The softirq runs wherever the interrupt lands, and only lists them.
 */
#ifndef O2IB_SERVE_H
#define O2IB_SERVE_H

#include <linux/llist.h>
#include <rdma/ib_verbs.h>

struct o2ib_conn;
struct o2ib_job;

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

void o2ib_completed(struct ib_cq *cq, struct ib_wc *wc);
void o2ib_serve_soon(struct o2ib_conn *conn);
void o2ib_serve(struct o2ib_job *job);
void o2ib_serve_completions(struct o2ib_conn *conn);

static inline void o2ib_done_init(struct o2ib_done *done, struct o2ib_conn *conn,
				  void (*handle)(struct o2ib_conn *conn, struct o2ib_done *done))
{
	done->cqe.done = o2ib_completed;
	done->conn = conn;
	done->handle = handle;
}

#endif
