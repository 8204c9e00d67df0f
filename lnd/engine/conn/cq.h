/* SPDX-License-Identifier: GPL-2.0 */
/* The completion queues that one partition's connections share on one device. */
#ifndef O2IB_CQ_H
#define O2IB_CQ_H

#include <rdma/ib_verbs.h>

struct o2ib_conn;

struct o2ib_cqs {
	struct mutex lock;		/* covers all below, and each CQ's lists */
	struct list_head list;
	u32 used;			/* entries, of them all */
	u32 next_vector;
};

struct o2ib_cq {
	struct ib_cq *ib;
	struct o2ib_cqs *set;
	int *cpu;			/* that its vector last interrupted; negative before */
	u32 vector;
	u32 size;
	atomic_t doubts;		/* of its connections */
	bool broken;			/* it may still hold completions of a QP that is gone */

	struct list_head node;
	u32 used;
	struct list_head conns;
	struct list_head parked;	/* connections that wait for it to be freed */
};

void o2ib_cqs_init(struct o2ib_cqs *set, u32 first_vector);
int o2ib_cq_join(struct o2ib_conn *conn, u32 entries);
void o2ib_cq_doubt(struct o2ib_conn *conn);
int o2ib_cq_flush(struct o2ib_conn *conn);
bool o2ib_cq_drain(struct o2ib_conn *conn);
bool o2ib_cq_leave(struct o2ib_conn *conn, bool drained);

#endif
