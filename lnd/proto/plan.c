// SPDX-License-Identifier: GPL-2.0
#include "credits.h"
#include "negotiate.h"
#include "plan.h"

/* More gather entries make fewer writes, but every queue entry larger. */
#define SGE_WANTED	16

/* Scattered 1 MiB writes that can be posted at once, at the least. */
#define CHAINS		4

#define DRAIN		1

/**
 * o2ib_plan_queues() - size a connection's queues
 * @limits: the device's
 * @depth: the queue depth, at most o2ib_plan_depth()
 * @slots: how many messages should be postable at once
 * @queues: the result
 *
 * The driver counts send queue entries and holds back what does not fit, so
 * the one hard need is room for the longest chain. The rest is for speed.
 * In a flush every entry completes, signalled or not, and the CQ holds them all.
 */
void o2ib_plan_queues(const struct o2ib_limits *limits, u32 depth, u32 slots,
		      struct o2ib_queues *queues)
{
	u32 sge = min_t(u32, limits->sge, SGE_WANTED);
	u32 chain = DIV_ROUND_UP(O2IB_PIECES_MAX, sge);
	u32 writes = chain * max_t(u32, CHAINS, depth / 4);
	/* A message is at most a REG_MR and a SEND, and later a LOCAL_INV. */
	u32 send = 3 * slots + writes + DRAIN;

	queues->slots = slots;
	queues->sge = sge;
	queues->recv = o2ib_receives_for(depth) + DRAIN;
	queues->send = min3(send, limits->queue, limits->cq - queues->recv);
	queues->cq = queues->send + queues->recv;
}

/* The deepest queue that a device can hold; 0 if it is too small for any. */
u16 o2ib_plan_depth(const struct o2ib_limits *limits)
{
	u32 send, recv, depth;

	if (!limits->sge)
		return 0;
	send = DIV_ROUND_UP(O2IB_PIECES_MAX, min_t(u32, limits->sge, SGE_WANTED)) +
	       1 + DRAIN;
	if (send > limits->queue || send > limits->cq)
		return 0;

	recv = min(limits->queue, limits->cq - send);
	for (depth = O2IB_DEPTH_MAX; depth >= O2IB_DEPTH_MIN; depth--)
		if (o2ib_receives_for(depth) + DRAIN <= recv)
			return depth;
	return 0;
}

/*
 * Find the next stretch of the sink whose addresses are contiguous. Fragments
 * that touch are merged, and empty ones skipped.
 */
bool o2ib_next_run(struct o2ib_runs *runs, struct o2ib_frag *run)
{
	run->len = 0;
	for (; runs->left && runs->index < runs->desc->nfrags; runs->index++) {
		struct o2ib_frag frag = o2ib_frag_get(runs->desc, runs->index);
		u32 len = min(frag.len, runs->left);

		if (!run->len)
			run->addr = frag.addr;
		else if (len && (frag.addr != run->addr + run->len || !frag.addr))
			break;
		run->len += len;
		runs->left -= len;
	}
	return run->len;
}
