/* SPDX-License-Identifier: GPL-2.0 */
/* How large the queues must be, how a sink is exposed, and how a source is cut into writes. */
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
	u32 write_bytes;	/* that a WRITE should reach, if that matters */
	u32 shared;		/* entries of a shared receive queue; 0 for none */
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
bool o2ib_plan_smaller(struct o2ib_queues *queues);
u16 o2ib_plan_depth(const struct o2ib_limits *limits);

/* What a device's memory regions can hold. */
struct o2ib_region_limits {
	u32 page_size;
	u32 pages;
	bool gaps;		/* it has a kind that takes any segments */
};

bool o2ib_plan_regions(struct o2ib_region_limits *limits, u32 host_page_size,
		       u64 page_sizes, u32 most_pages);

/* A sink as the device sees it. Start from zeroes, and add each DMA segment. */
struct o2ib_shape {
	u32 len;
	u32 segments;
	u32 pages;
	u32 gap_at;		/* bytes before the first gap; 0 if there is none */
	u64 end;
};

enum o2ib_way {
	O2IB_WAY_REGION,
	O2IB_WAY_GAP_REGION,
	O2IB_WAY_COPY,		/* through whole pages of the driver's own */
	O2IB_WAY_NONE,
};

void o2ib_shape_add(struct o2ib_shape *shape, u32 page_size, struct o2ib_frag segment);
enum o2ib_misfit o2ib_misfit_of(const struct o2ib_shape *shape,
				const struct o2ib_region_limits *limits);
enum o2ib_way o2ib_plan_sink(const struct o2ib_shape *shape,
			     const struct o2ib_region_limits *limits, bool may_copy);

/* A walk over the first @left bytes of a sink. */
struct o2ib_runs {
	const struct o2ib_desc *desc;
	u32 index;
	u32 left;
};

bool o2ib_next_run(struct o2ib_runs *runs, struct o2ib_frag *run);

/* Set @runs and @sge, and then @segment to each of the source's in turn. */
struct o2ib_cutter {
	struct o2ib_runs runs;
	u32 sge;
	struct o2ib_frag segment;

	struct o2ib_frag run;	/* what is left of it */
	u32 gathered;		/* by the present write */
};

/* One gather entry. */
struct o2ib_cut {
	u64 from;
	u64 to;
	u32 len;
	bool starts_write;
	bool starts_run;
};

/* Returns false when the segment, or the sink, is used up. */
static inline bool o2ib_next_cut(struct o2ib_cutter *cutter, struct o2ib_cut *cut)
{
	bool starts_run = !cutter->run.len;

	if (!cutter->segment.len || (starts_run && !o2ib_next_run(&cutter->runs, &cutter->run)))
		return false;

	*cut = (struct o2ib_cut) {
		.from = cutter->segment.addr,
		.to = cutter->run.addr,
		.len = min(cutter->segment.len, cutter->run.len),
		.starts_write = starts_run || cutter->gathered == cutter->sge,
		.starts_run = starts_run,
	};
	cutter->gathered = cut->starts_write ? 1 : cutter->gathered + 1;
	cutter->segment.addr += cut->len;
	cutter->segment.len -= cut->len;
	cutter->run.addr += cut->len;
	cutter->run.len -= cut->len;
	return true;
}

/* The most cuts, and the most writes, that a transfer can have. */
static inline u32 o2ib_cuts_for(u32 segments, u32 runs)
{
	return segments + runs - 1;
}

static inline u32 o2ib_writes_for(u32 segments, u32 runs, u32 sge)
{
	return runs + (segments - 1) / sge;
}

#endif
