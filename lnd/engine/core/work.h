/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's workqueues, and its start and end. */
#ifndef O2IB_WORK_H
#define O2IB_WORK_H

#include <linux/workqueue.h>

#include "sched.h"

/* Peers, connections and listeners. Its work may wait for the RDMA core. */
extern struct workqueue_struct *o2ib_control_wq;

/* For teardowns that wait for a peer, so that they cannot fill the one above. */
extern struct workqueue_struct *o2ib_linger_wq;

/* What an open connection needs to make progress during memory reclaim. */
extern struct workqueue_struct *o2ib_reclaim_wq;

/* For a partition whose threads have all blocked. One kind of job never waits for another. */
extern struct workqueue_struct *o2ib_spare_wq[O2IB_JOB_KINDS];

int o2ib_engine_start(void);
void o2ib_engine_stop(void);

#endif
