/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The receive queue that the connections of one CQ share. That CQ has room for
 * all of its receives, so a peer that overruns its credits cannot overflow it.
 */
#ifndef O2IB_SRQ_H
#define O2IB_SRQ_H

#include <linux/kref.h>
#include <rdma/ib_verbs.h>

#include "lnd/engine/mem/pool.h"
#include "lnd/proto/share.h"

/* A sender that finds the shared queue empty tries again after 1.28 ms, not 655. */
#define O2IB_SRQ_RNR_TIMER	IB_RNR_TIMER_001_28

struct o2ib_conn;
struct o2ib_rx;

struct o2ib_srq {
	struct kref ref;		/* its CQ's, and each connection's until its teardown */
	struct ib_srq *ib;
	struct o2ib_pool *pool;
	struct o2ib_waiter waiter;
	struct delayed_work tend;
	unsigned long relax_at;
	bool armed;			/* the device will report a shortage */
	bool ran_short;			/* and it has */
	bool failed;

	/* A receive counts as posted until a thread has seen its completion. */
	atomic_t posted;

	spinlock_t receives_lock;	/* covers all below; @share is also read without it */
	struct o2ib_share share;
	struct hlist_head receives;	/* that it owns */
};

struct o2ib_srq *o2ib_srq_create(struct o2ib_pool *pool, u32 capacity);
void o2ib_srq_put(struct o2ib_srq *srq);

int o2ib_srq_join(struct o2ib_conn *conn, struct o2ib_srq *srq);
void o2ib_srq_leave(struct o2ib_conn *conn);

void o2ib_srq_refill(struct o2ib_srq *srq);

/* These two are called under the lock of the connection that the receive was filled for. */
void o2ib_srq_give_back(struct o2ib_srq *srq, struct o2ib_rx *rx);

static inline void o2ib_srq_filled(struct o2ib_srq *srq)
{
	if (o2ib_share_is_low(&srq->share, atomic_dec_return(&srq->posted)))
		o2ib_srq_refill(srq);
}

#endif
