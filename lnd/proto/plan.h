/* SPDX-License-Identifier: GPL-2.0 */
/* How large the queues must be, and how a transfer divides into writes. */
#ifndef O2IB_PLAN_H
#define O2IB_PLAN_H

#include "wire.h"

/* The most pieces in a local buffer: 1 MiB of 4K pages that starts mid-page. */
#define O2IB_PIECES_MAX		257

/* What a device allows one connection. */
struct o2ib_limits {
	u32 queue;		/* entries of a send or receive queue */
	u32 cq;
	u32 sge;		/* gather entries of a send */
};

struct o2ib_queues {
	u32 slots;		/* messages posted and not completed */
	u32 send;		/* this and the next two include the drain */
	u32 recv;
	u32 cq;
	u32 sge;
};

void o2ib_plan_queues(const struct o2ib_limits *limits, u32 depth, u32 slots,
		      struct o2ib_queues *queues);
u16 o2ib_plan_depth(const struct o2ib_limits *limits);

/* A walk over the first @left bytes of a sink. */
struct o2ib_runs {
	const struct o2ib_desc *desc;
	u32 index;
	u32 left;
};

bool o2ib_next_run(struct o2ib_runs *runs, struct o2ib_frag *run);

#endif
