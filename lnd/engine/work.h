/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's workqueues, and its start and end. */
#ifndef O2IB_WORK_H
#define O2IB_WORK_H

#include <linux/workqueue.h>

/* Peers, connections and listeners. Its work may wait for the RDMA core. */
extern struct workqueue_struct *o2ib_control_wq;

/* For teardowns that wait for a peer, so that they cannot fill the one above. */
extern struct workqueue_struct *o2ib_linger_wq;

/* What an open connection needs to make progress during memory reclaim. */
extern struct workqueue_struct *o2ib_reclaim_wq;

/* Where a connection's messages are handled. They are apart so that none holds up another. */
struct o2ib_workers {
	struct workqueue_struct *poll;		/* NULL for the RDMA core's */
	struct workqueue_struct *arrival;	/* ->receive() */
	struct workqueue_struct *report;	/* ->done() */
};

/* On the CPU that took the interrupt, ahead of other tasks. */
extern struct o2ib_workers o2ib_bound;

/* On any CPU near it, as ordinary tasks. */
extern struct o2ib_workers o2ib_unbound;

int o2ib_engine_start(void);
void o2ib_engine_stop(void);

#endif
