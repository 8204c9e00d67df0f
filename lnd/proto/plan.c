// SPDX-License-Identifier: GPL-2.0
#include "credits.h"
#include "negotiate.h"
#include "plan.h"

/* More gather entries make fewer writes, but every queue entry larger. These fill mlx5's. */
#define SGE_WANTED	19

/*
 * Scattered 1 MiB writes that fit beside a full depth of small messages. With
 * these mlx5's send queue takes 32 KiB at depth 8, and 64 KiB at 32.
 */
#define CHAINS		3

#define DRAIN		1

#define PAGE_SIZE_MIN	4096

static u32 gather_entries(const struct o2ib_limits *limits)
{
	u32 wanted = max_t(u32, SGE_WANTED, limits->write_bytes / PAGE_SIZE_MIN);

	return min(limits->sge, wanted);
}

/* The longest chain of writes, its SEND and the drain. */
static u32 least_send_queue(u32 sge)
{
	return DIV_ROUND_UP(O2IB_PIECES_MAX, sge) + 1 + DRAIN;
}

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
	u32 sge = gather_entries(limits);
	u32 writes = CHAINS * DIV_ROUND_UP(O2IB_PIECES_MAX, sge);
	/* A message is at most a REG_MR and a SEND, and later a LOCAL_INV. */
	u32 send = 3 * slots + writes + DRAIN;

	queues->slots = slots;
	queues->sge = sge;
	queues->recv = o2ib_receives_for(depth) + DRAIN;
	queues->send = min3(send, limits->queue, limits->cq - queues->recv);
	queues->cq = queues->send + queues->recv;
}

/* Halve the send queue, for a device that has refused it. False if it is at its least. */
bool o2ib_plan_smaller(struct o2ib_queues *queues)
{
	u32 least = least_send_queue(queues->sge);

	if (queues->send <= least)
		return false;
	queues->send = max_t(u32, queues->send / 2, least);
	queues->cq = queues->send + queues->recv;
	return true;
}

/* The deepest queue that a device can hold; 0 if it is too small for any. */
u16 o2ib_plan_depth(const struct o2ib_limits *limits)
{
	u32 send, recv, depth;

	if (!limits->sge)
		return 0;
	send = least_send_queue(gather_entries(limits));
	if (send > limits->queue || send > limits->cq)
		return 0;

	recv = min(limits->queue, limits->cq - send);
	for (depth = O2IB_DEPTH_MAX; depth >= O2IB_DEPTH_MIN; depth--)
		if (o2ib_receives_for(depth) + DRAIN <= recv)
			return depth;
	return 0;
}

/*
 * Regions use the host's page size where the device has it, else the next
 * below. False if the device has no size that will do.
 */
bool o2ib_plan_regions(struct o2ib_region_limits *limits, u32 host_page_size,
		       u64 page_sizes, u32 most_pages)
{
	u32 size = host_page_size;

	while (size >= PAGE_SIZE_MIN && !(page_sizes & size))
		size /= 2;
	limits->page_size = size;
	limits->pages = min(O2IB_PAYLOAD_MAX / size + 1, most_pages);
	return size >= PAGE_SIZE_MIN && most_pages;
}

/* Segments join if they touch, or if one ends and the next starts on a page boundary. */
void o2ib_shape_add(struct o2ib_shape *shape, u32 page_size, struct o2ib_frag segment)
{
	u32 lead = segment.addr & (page_size - 1);
	u32 pages = DIV_ROUND_UP(lead + segment.len, page_size);

	if (shape->segments && segment.addr == shape->end)
		pages -= !!lead;
	else if (shape->segments && !shape->gap_at && (lead || (shape->end & (page_size - 1))))
		shape->gap_at = shape->len;

	shape->segments++;
	shape->pages += pages;
	shape->len += segment.len;
	shape->end = segment.addr + segment.len;
}

enum o2ib_misfit o2ib_misfit_of(const struct o2ib_shape *shape,
				const struct o2ib_region_limits *limits)
{
	if (shape->gap_at)
		return O2IB_MISFIT_GAP;
	return shape->pages > limits->pages ? O2IB_MISFIT_PAGES : O2IB_MISFIT_NONE;
}

/*
 * The wire has one key for a sink, so it is one region or none. Registering
 * whole pages around a gap would let the peer write its neighbours' bytes.
 */
enum o2ib_way o2ib_plan_sink(const struct o2ib_shape *shape,
			     const struct o2ib_region_limits *limits, bool may_copy)
{
	if (!o2ib_misfit_of(shape, limits))
		return O2IB_WAY_REGION;
	if (limits->gaps && shape->segments <= limits->pages)
		return O2IB_WAY_GAP_REGION;
	if (may_copy && DIV_ROUND_UP(shape->len, limits->page_size) <= limits->pages)
		return O2IB_WAY_COPY;
	return O2IB_WAY_NONE;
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
