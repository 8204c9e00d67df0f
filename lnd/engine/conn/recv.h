/* SPDX-License-Identifier: GPL-2.0 */
/* The receive queue: checking what arrives, and acting on it. */
#ifndef O2IB_RECV_H
#define O2IB_RECV_H

#include <rdma/ib_verbs.h>

#include "cq.h"
#include "lnd/engine/core/sched.h"
#include "lnd/engine/mem/msgpool.h"
#include "trace/o2ib_names.h"

struct o2ib_conn;

struct o2ib_rx {
	struct o2ib_msgbuf buf;
	struct ib_sge sge;
	struct o2ib_done done;		/* a shared one has a connection only once it is filled */
	struct o2ib_job job;		/* announces it; before that, in conn->rq.early */
	u32 len;
	bool killed;			/* it invalidated @killed_key */
	u32 killed_key;
	struct o2ib_msg msg;
};

/* A part of a connection. */
struct o2ib_rq {
	/* Fixed from before it opens until its teardown */
	struct o2ib_srq *srq;		/* NULL if it has a queue of its own */
	struct hlist_head own;		/* the receives that are freed with it */
	u32 count;			/* that its credits promise */
	bool shares;			/* it has or had @srq */

	/* Set from any thread, with no lock */
	unsigned long held_since;	/* or since the user last gave one back */
	atomic_t held;			/* receives that the user has yet to give back */

	/* Written under the connection's lock */
	u32 borrowed;			/* from @srq: filled, and not yet given back */
	unsigned long last_heard;
	struct o2ib_jobs early;		/* receives from before it opened */
	struct list_head mapping;	/* PUTs whose job has yet to queue them */
};

void o2ib_rq_init(struct o2ib_rq *rq);
void o2ib_recv_init(struct o2ib_rx *rx, const struct o2ib_dev *dev, struct o2ib_conn *conn);
int o2ib_recv_post(struct o2ib_conn *conn, struct o2ib_rx *rx);
void o2ib_recv_early(struct o2ib_conn *conn);
void o2ib_trace_bad_message(const struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len);
void o2ib_refuse_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len);

/* It is not kept in @rx: a provider may still read it when @rx has been filled, and freed. */
static inline struct ib_recv_wr o2ib_recv_request(struct o2ib_rx *rx)
{
	return (struct ib_recv_wr) { .wr_cqe = &rx->done.cqe, .sg_list = &rx->sge, .num_sge = 1 };
}

#endif
