// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "conn.h"
#include "op.h"
#include "send.h"
#include "source.h"
#include "lnd/engine/mem/buffer.h"
#include "lnd/engine/mem/device.h"
#include "lnd/params.h"

struct o2ib_writer {
	/* Map @buf, which is as long as @runs, and fill in a chain for each run. */
	int (*map)(struct o2ib_conn *conn, struct o2ib_source *source,
		   const struct o2ib_buf *buf, struct o2ib_runs runs);
	void (*unmap)(struct o2ib_conn *conn, struct o2ib_source *source);
	enum o2ib_counter counter;
};

/* Writes built by the RDMA core's rdma_rw, which also maps the pages. */

/* A context has one remote address, so each run of a sink gets one. */
struct rw_context {
	struct rdma_rw_ctx rw;
	struct sg_table pages;
};

static int map_run(struct o2ib_conn *conn, struct o2ib_source *source, u32 index,
		   struct rw_context *context, struct o2ib_cursor *cursor, struct o2ib_frag run)
{
	int err = o2ib_cursor_list(cursor, run.len, 0, &context->pages, source->scratch);
	struct o2ib_chain *chain = &source->chains[index];
	int entries;

	if (err)
		return err;
	context->rw = (struct rdma_rw_ctx) {};
	entries = o2ib_dma_map_write(conn->cm_id, &context->rw, &context->pages, run.addr,
				     source->key);
	if (entries < 0)
		return entries;
	chain->entries = entries;
	chain->first = rdma_rw_ctx_wrs(&context->rw, conn->qp, conn->cm_id->port_num,
				       &chain->done.cqe, NULL);
	return 0;
}

static void unmap_runs(struct o2ib_conn *conn, struct rw_context *contexts, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		o2ib_dma_unmap_write(conn->cm_id, &contexts[i].rw, &contexts[i].pages);
}

static int o2ib_rw_map(struct o2ib_conn *conn, struct o2ib_source *source,
		       const struct o2ib_buf *buf, struct o2ib_runs runs)
{
	struct rw_context *contexts = o2ib_scratch_take(source->scratch,
							source->count * sizeof(*contexts));
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct o2ib_frag run;
	u32 i;

	if (!contexts)
		return -ENOMEM;
	for (i = 0; o2ib_next_run(&runs, &run); i++) {
		int err = map_run(conn, source, i, &contexts[i], &cursor, run);

		if (err) {
			unmap_runs(conn, contexts, i);
			return err;
		}
	}
	source->state = contexts;
	return 0;
}

static void o2ib_rw_unmap(struct o2ib_conn *conn, struct o2ib_source *source)
{
	unmap_runs(conn, source->state, source->count);
}

static const struct o2ib_writer writer_rw = {
	.map = o2ib_rw_map,
	.unmap = o2ib_rw_unmap,
	.counter = O2IB_COUNT_WRITTEN_RW,
};

/*
 * Writes built here, from DMA addresses alone. Unlike rdma_rw this allocates
 * nothing, and can take memory that another driver maps.
 */

struct direct_state {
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

/* Most segments only join the present write. Returns the first from @sg on that does not. */
static struct scatterlist *add_whole(struct builder *at, struct o2ib_cutter *cutter,
				     struct scatterlist *sg, const struct scatterlist *end)
{
	u32 left = cutter->run.len, lkey = at->lkey, count;
	struct ib_sge *sge = at->next_sge;

	end = sg + min_t(u32, end - sg, cutter->sge - cutter->gathered);
	for (; sg < end && sg_dma_len(sg) - 1 < left; sg++) {
		*sge++ = (struct ib_sge) { sg_dma_address(sg), sg_dma_len(sg), lkey };
		left -= sg_dma_len(sg);
	}
	count = sge - at->next_sge;
	if (count) {
		at->next_sge = sge;
		at->next_write[-1].wr.num_sge += (int)count;
		cutter->gathered += count;
		cutter->run.addr += cutter->run.len - left;
		cutter->run.len = left;
	}
	return sg;
}

/* False if the mapping does not cover the runs, as a foreign mapper's might not. */
static bool build(struct builder *at, struct sg_table *pages, struct o2ib_cutter *cutter)
{
	/* The list is one array. */
	struct scatterlist *sg = pages->sgl, *end = sg + pages->nents;
	struct o2ib_cut cut;

	while (sg < end) {
		cutter->segment = (struct o2ib_frag) { sg_dma_address(sg), sg_dma_len(sg) };
		while (o2ib_next_cut(cutter, &cut))
			add_cut(at, &cut);
		if (++sg < end)
			sg = add_whole(at, cutter, sg, end);
	}
	return !cutter->run.len && !cutter->runs.left;
}

static noinline int make_writes(struct o2ib_conn *conn, struct o2ib_source *source,
				struct sg_table *pages, struct o2ib_runs runs)
{
	struct o2ib_cutter cutter = { .runs = runs, .sge = conn->queues.sge };
	u32 writes = o2ib_writes_for(pages->nents, source->count, cutter.sge);
	u32 cuts = o2ib_cuts_for(pages->nents, source->count);
	struct builder at;
	struct direct_state *state;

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

/* For a source that is one segment, and a sink that is one fragment. */
static int make_write(struct o2ib_conn *conn, struct o2ib_source *source,
		      const struct scatterlist *sg, const struct o2ib_desc *sink)
{
	struct direct_state *state;
	struct ib_sge *sge;

	state = o2ib_scratch_take(source->scratch, struct_size(state, writes, 1) + sizeof(*sge));
	if (!state)
		return -ENOMEM;
	sge = (struct ib_sge *)&state->writes[1];
	*sge = (struct ib_sge) { sg_dma_address(sg), sg_dma_len(sg), conn->dev->pd->local_dma_lkey };
	state->writes[0] = (struct ib_rdma_wr) {
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.sg_list = sge,
		.wr.num_sge = 1,
		.remote_addr = o2ib_frag_get(sink, 0).addr,
		.rkey = source->key,
	};
	source->chains[0].first = &state->writes[0].wr;
	source->chains[0].entries = 1;
	source->state = state;
	return 0;
}

static int o2ib_direct_map(struct o2ib_conn *conn, struct o2ib_source *source,
			   const struct o2ib_buf *buf, struct o2ib_runs runs)
{
	struct sg_table pages;
	struct direct_state *state;
	int err;

	err = o2ib_buf_list(buf, conn->dev, &pages, source->scratch) ?:
	      o2ib_dma_map(conn->dev, &pages, buf->mapper, DMA_TO_DEVICE);
	if (err)
		return err;
	if (runs.desc->nfrags == 1 && sg_dma_len(pages.sgl) == buf->len)
		err = make_write(conn, source, pages.sgl, runs.desc);
	else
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

static void o2ib_direct_unmap(struct o2ib_conn *conn, struct o2ib_source *source)
{
	struct direct_state *state = source->state;

	o2ib_dma_unmap(conn->dev, &state->pages, state->mapper, DMA_TO_DEVICE);
}

static const struct o2ib_writer writer_direct = {
	.map = o2ib_direct_map,
	.unmap = o2ib_direct_unmap,
	.counter = O2IB_COUNT_WRITTEN_DIRECT,
};

/* A write names no operation. That of the oldest source is the likeliest. */
static u32 bytes_being_written(struct o2ib_conn *conn)
{
	const struct o2ib_op *op;

	list_for_each_entry(op, &conn->ops, conn_node)
		if (op->writing)
			return op->result.len;
	return 0;
}

static void write_failed(struct o2ib_conn *conn, const struct o2ib_done *done)
{
	o2ib_trace_completion(conn, done, O2IB_OP_WRITE, O2IB_MSG_NONE, 0, 0);
	o2ib_conn_failed(conn, done, O2IB_OP_WRITE, O2IB_MSG_NONE,
			 done->status == IB_WC_WR_FLUSH_ERR ? 0 : bytes_being_written(conn));
}

/* All but the first of them were flushed. */
static void o2ib_writes_failed(struct o2ib_conn *conn, struct o2ib_done *done)
{
	struct o2ib_done each = { .status = done->status, .vendor_err = done->vendor_err };
	int count = atomic_xchg(&conn->writes.failed, 0);

	for (; count; count--, each.status = IB_WC_WR_FLUSH_ERR)
		write_failed(conn, &each);
}

/* In softirq, for any write but the tail of a run. It frees no entry, so only a failure matters. */
static void o2ib_write_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = container_of(wc->wr_cqe, struct o2ib_conn, writes.done.cqe);

	if (wc->status != IB_WC_SUCCESS && atomic_inc_return(&conn->writes.failed) == 1)
		o2ib_completed(cq, wc);
}

void o2ib_source_init(struct o2ib_conn *conn)
{
	o2ib_done_init(&conn->writes.done, conn, o2ib_writes_failed);
	conn->writes.done.cqe.done = o2ib_write_completed;
}

/* The tail of any run but the last, which the DONE message completes. */
static void o2ib_write_run_done(struct o2ib_conn *conn, struct o2ib_done *done)
{
	if (done->status != IB_WC_SUCCESS) {
		write_failed(conn, done);
		return;
	}
	o2ib_trace_completion(conn, done, O2IB_OP_WRITE, O2IB_MSG_NONE, 0, 0);
	conn->sq.room += container_of(done, struct o2ib_chain, done)->entries;
}

static int map_with(struct o2ib_conn *conn, struct o2ib_source *source,
		    const struct o2ib_buf *buf, struct o2ib_runs runs)
{
	if (!buf->mapper && READ_ONCE(o2ib_params.writer) == O2IB_WRITER_RW) {
		int err;

		source->writer = &writer_rw;
		err = source->writer->map(conn, source, buf, runs);
		/* With ib_core.force_mr it wants regions, of which our QPs have none. */
		if (err != -EAGAIN)
			return err;
	}
	source->writer = &writer_direct;
	return source->writer->map(conn, source, buf, runs);
}

static noinline u32 count_runs(struct o2ib_runs runs)
{
	struct o2ib_frag run;
	u32 count = 0;

	while (o2ib_next_run(&runs, &run))
		count++;
	return count;
}

static int map_source(struct o2ib_conn *conn, struct o2ib_op *op,
		      const struct o2ib_desc *sink, u32 len)
{
	struct o2ib_runs runs = { .desc = sink, .left = len };
	u32 count = sink->nfrags == 1 ? 1 : count_runs(runs);
	struct o2ib_buf buf = op->buf;
	struct o2ib_source *source;
	int err;

	o2ib_scratch_begin(&op->scratch, &conn->pool->blocks);
	source = o2ib_scratch_take(&op->scratch, struct_size(source, chains, count));
	if (!source)
		return -ENOMEM;
	*source = (struct o2ib_source) { .scratch = &op->scratch, .key = sink->key, .count = count };

	buf.len = len;
	err = map_with(conn, source, &buf, runs);
	if (err)
		return err;
	o2ib_conn_count(conn, source->writer->counter, 1);
	op->source = source;
	return 0;
}

/*
 * Get ready to write the first @len bytes of @op's buffer to @sink. If that
 * cannot be done, nothing is written and @op fails, which its DONE message
 * tells the peer.
 */
void o2ib_source_map(struct o2ib_conn *conn, struct o2ib_op *op, const struct o2ib_desc *sink,
		     u32 len)
{
	unsigned int noio;
	int err;

	if (len > op->buf.len || len > sink->total) {
		o2ib_op_fail(op, -EPROTO, O2IB_BLAME_PEER_ERROR);
		return;
	}
	op->result.len = len;
	if (!len)
		return;

	/* This is the writeback path. */
	noio = memalloc_noio_save();
	err = map_source(conn, op, sink, len);
	memalloc_noio_restore(noio);
	if (err)
		o2ib_op_fail(op, err, O2IB_BLAME_NOBODY);
}

/* With no ib_cqe a failed request is dropped, and the first error with it. */
static struct ib_send_wr *ready(struct o2ib_conn *conn, struct o2ib_chain *chain, bool signal)
{
	bool each = conn->dev->quirks.lends_unsignalled;
	struct ib_send_wr *wr;

	o2ib_done_init(&chain->done, conn, o2ib_write_run_done);
	for (wr = chain->first; wr; wr = wr->next) {
		bool tail = signal && !wr->next;

		wr->wr_cqe = tail ? &chain->done.cqe : &conn->writes.done.cqe;
		wr->send_flags = tail || each ? IB_SEND_SIGNALED : 0;
	}
	return chain->first;
}

/*
 * Post the runs that fit, save the last. Returns the last run's chain once it
 * fits too, with a SEND behind it; until then NULL.
 */
struct ib_send_wr *o2ib_source_post(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_source *source = op->source;

	while (o2ib_conn_usable(conn)) {
		struct o2ib_chain *chain = &source->chains[source->posted];

		if (chain->entries >= conn->sq.room)
			break;
		op->writing = true;
		if (++source->posted == source->count)
			return ready(conn, chain, false);
		o2ib_send_post(conn, ready(conn, chain, true), chain->entries);
	}
	return NULL;
}

void o2ib_source_unmap(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!op->source || !op->source->state)
		return;
	op->source->writer->unmap(conn, op->source);
	op->source->state = NULL;
}
