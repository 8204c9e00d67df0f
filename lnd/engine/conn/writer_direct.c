// SPDX-License-Identifier: GPL-2.0
/*
 * Writes built here, from DMA addresses alone. Unlike rdma_rw this allocates
 * nothing, and can take memory that another driver maps.
 */
#include "lnd/engine/mem/buffer.h"
#include "conn.h"
#include "lnd/engine/mem/device.h"
#include "source.h"

struct state {
	struct sg_table pages;
	const struct o2ib_mapper *mapper;
	struct ib_rdma_wr writes[];	/* and then their gather entries */
};

struct builder {
	struct o2ib_chain *next_chain;
	struct ib_rdma_wr *next_write;
	struct ib_sge *next_sge;
	u32 lkey;
	u32 rkey;
};

static void add_cut(struct builder *at, const struct o2ib_cut *cut)
{
	if (cut->starts_write) {
		struct ib_rdma_wr *write = at->next_write++;

		*write = (struct ib_rdma_wr) {
			.wr.opcode = IB_WR_RDMA_WRITE,
			.wr.sg_list = at->next_sge,
			.remote_addr = cut->to,
			.rkey = at->rkey,
		};
		if (cut->starts_run)
			*at->next_chain++ = (struct o2ib_chain) { .first = &write->wr };
		else
			write[-1].wr.next = &write->wr;
		at->next_chain[-1].entries++;
	}
	*at->next_sge++ = (struct ib_sge) { .addr = cut->from, .length = cut->len, .lkey = at->lkey };
	at->next_write[-1].wr.num_sge++;
}

/* False if the mapping does not cover the runs, as a foreign mapper's might not. */
static bool build(struct builder *at, struct sg_table *pages, struct o2ib_cutter *cutter)
{
	struct scatterlist *sg;
	struct o2ib_cut cut;

	/* The list is one array. */
	for (sg = pages->sgl; sg < pages->sgl + pages->nents; sg++) {
		cutter->segment = (struct o2ib_frag) { sg_dma_address(sg), sg_dma_len(sg) };
		while (o2ib_next_cut(cutter, &cut))
			add_cut(at, &cut);
	}
	return !cutter->run.len && !cutter->runs.left;
}

static int make_writes(struct o2ib_conn *conn, struct o2ib_source *source,
		       struct sg_table *pages, struct o2ib_runs runs)
{
	struct o2ib_cutter cutter = { .runs = runs, .sge = conn->queues.sge };
	u32 writes = o2ib_writes_for(pages->nents, source->count, cutter.sge);
	u32 cuts = o2ib_cuts_for(pages->nents, source->count);
	struct builder at;
	struct state *state;

	state = o2ib_scratch_take(source->scratch,
				  struct_size(state, writes, writes) + cuts * sizeof(struct ib_sge));
	if (!state)
		return -ENOMEM;
	at = (struct builder) {
		.next_chain = source->chains,
		.next_write = state->writes,
		.next_sge = (struct ib_sge *)&state->writes[writes],
		.lkey = conn->dev->pd->local_dma_lkey,
		.rkey = source->key,
	};
	if (!build(&at, pages, &cutter))
		return -EIO;
	source->state = state;
	return 0;
}

static int map(struct o2ib_conn *conn, struct o2ib_source *source,
	       const struct o2ib_buf *buf, struct o2ib_runs runs)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct sg_table pages;
	struct state *state;
	int err;

	err = o2ib_cursor_list(&cursor, buf->len, &pages, source->scratch) ?:
	      o2ib_dma_map(conn->dev, &pages, buf->mapper, DMA_TO_DEVICE);
	if (err)
		return err;
	err = make_writes(conn, source, &pages, runs);
	if (err) {
		o2ib_dma_unmap(conn->dev, &pages, buf->mapper, DMA_TO_DEVICE);
		return err;
	}

	state = source->state;
	state->pages = pages;
	state->mapper = buf->mapper;
	return 0;
}

static void unmap(struct o2ib_conn *conn, struct o2ib_source *source)
{
	struct state *state = source->state;

	o2ib_dma_unmap(conn->dev, &state->pages, state->mapper, DMA_TO_DEVICE);
}

const struct o2ib_writer o2ib_writer_direct = { map, unmap, O2IB_COUNT_WRITTEN_DIRECT };
