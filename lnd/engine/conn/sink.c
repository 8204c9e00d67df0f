// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "conn.h"
#include "op.h"
#include "recv.h"
#include "send.h"
#include "sink.h"
#include "lnd/engine/mem/buffer.h"
#include "lnd/engine/mem/device.h"

static const char *why_unregistered(const struct o2ib_rec_fastreg *rec)
{
	if (rec->status)
		return o2ib_wc_status_name(rec->status);
	if (rec->misfit == O2IB_MISFIT_GAP)
		return "device memory with a gap, which this adapter cannot register";
	if (rec->misfit == O2IB_MISFIT_PAGES)
		return "more pages than the adapter's regions hold";
	return "refused by the adapter's driver";
}

/* Give the @shape and what ib_map_mr_sg() returned, or the REG_MR that is @done. */
static void trace_and_log_fastreg(const struct o2ib_conn *conn, const struct o2ib_op *op,
				  const struct o2ib_shape *shape, int mapped,
				  const struct o2ib_done *done)
{
	struct o2ib_rec_fastreg rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.length = op->buf.len,
		.offset = op->sink.pages.sgl->offset,
		.asked = op->sink.pages.nents,
		.mapped = max(mapped, 0),
		.key = op->sink.region->mr->rkey,
	};

	if (done) {
		rec.status = done->status;
		rec.vendor_err = done->vendor_err;
	} else {
		rec.error = mapped < 0 ? mapped : -EINVAL;
		rec.misfit = o2ib_misfit_of(shape, &conn->dev->regions);
		rec.gap_at = shape->gap_at;
	}
	trace_o2ib_fastreg_fail(&rec);
	pr_warn_ratelimited("%s: could not register %u bytes for %s, %u of %u entries mapped: %s\n",
			    O2IB_NID_TEXT(rec.conn.local), rec.length, O2IB_NID_TEXT(rec.conn.peer),
			    rec.mapped, rec.asked, why_unregistered(&rec));
}

/* A REG_MR is unsignalled, so this is called only when it fails. */
static void o2ib_reg_mr_failed(struct o2ib_conn *conn, struct o2ib_done *done)
{
	struct o2ib_op *op = container_of(done, struct o2ib_op, sink.registered);

	o2ib_trace_completion(conn, done, O2IB_OP_REG_MR, O2IB_MSG_NONE, 0, 0);
	if (done->status != IB_WC_WR_FLUSH_ERR && op->sink.region) {
		o2ib_conn_count(conn, O2IB_COUNT_REGISTRATION_FAILURES, 1);
		trace_and_log_fastreg(conn, op, NULL, (int)op->sink.pages.nents, done);
	}
	o2ib_conn_failed(conn, done, O2IB_OP_REG_MR, O2IB_MSG_NONE, 0);
}

static __always_inline int map_pages(struct o2ib_conn *conn, struct o2ib_op *op,
				     const struct o2ib_buf *buf)
{
	struct sg_table *pages = &op->sink.pages;
	int err = o2ib_buf_list(buf, conn->dev, pages, &op->scratch) ?:
		  o2ib_dma_map(conn->dev, pages, buf->mapper, DMA_FROM_DEVICE);

	if (err)
		pages->sgl = NULL;
	return err;
}

/* Only host memory is bounced, so the mapper is right for either. */
static void unmap_pages(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (op->sink.pages.sgl)
		o2ib_dma_unmap(conn->dev, &op->sink.pages, op->buf.mapper, DMA_FROM_DEVICE);
	op->sink.pages.sgl = NULL;
}

/* Judged after mapping, since an IOMMU can close a gap and a bounce buffer open one. */
static struct o2ib_shape shape_of(struct o2ib_conn *conn, struct o2ib_sink *sink)
{
	struct o2ib_shape shape = {};
	struct scatterlist *sg;
	int i;

	for_each_sgtable_dma_sg(&sink->pages, sg, i)
		o2ib_shape_add(&shape, conn->dev->regions.page_size,
			       (struct o2ib_frag) { sg_dma_address(sg), sg_dma_len(sg) });
	return shape;
}

static void trace_copy(const struct o2ib_conn *conn, const struct o2ib_shape *shape)
{
	struct o2ib_rec_copy rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.length = shape->len,
		.pages = shape->pages,
		.misfit = o2ib_misfit_of(shape, &conn->dev->regions),
		.gap_at = shape->gap_at,
	};

	trace_o2ib_sink_copy(&rec);
}

static int take_bounce(struct o2ib_conn *conn, struct o2ib_op *op, const struct o2ib_shape *shape)
{
	unmap_pages(conn, op);
	op->sink.bounce = o2ib_bounce_create(&op->buf);
	if (!op->sink.bounce)
		return -ENOMEM;
	o2ib_conn_count(conn, O2IB_COUNT_COPIES, 1);
	o2ib_conn_count(conn, O2IB_COUNT_COPIED_BYTES, shape->len);
	trace_copy(conn, shape);
	return map_pages(conn, op, &op->sink.bounce->buf);
}

/* A quick test, which most sinks pass: whole pages, but for the two ends. */
static bool plainly_fits(const struct o2ib_conn *conn, const struct o2ib_op *op)
{
	const struct o2ib_region_limits *limits = &conn->dev->regions;
	const struct scatterlist *sgl = op->sink.pages.sgl;
	u32 i, lead = sg_dma_address(sgl) & (limits->page_size - 1);
	u64 seams = 0;

	for (i = 1; i < op->sink.pages.nents; i++)
		seams |= (sg_dma_address(&sgl[i - 1]) + sg_dma_len(&sgl[i - 1])) |
			 sg_dma_address(&sgl[i]);
	return !(seams & (limits->page_size - 1)) &&
	       lead + op->buf.len <= (u64)limits->pages * limits->page_size;
}

/* A sink that fits no way is left as it is, to be refused when its region is filled. */
static noinline int make_fit(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_region_limits limits = conn->dev->regions;
	struct o2ib_shape shape = shape_of(conn, &op->sink);
	bool may_copy = o2ib_buf_is_host(&op->buf);
	enum o2ib_way way = o2ib_plan_sink(&shape, &limits, may_copy);

	if (way == O2IB_WAY_GAP_REGION && !conn->pool->takes_gaps) {
		op->sink.for_gaps = o2ib_pool_take_for_gaps(conn->pool);
		if (op->sink.for_gaps)
			return 0;
		limits.gaps = false;
		way = o2ib_plan_sink(&shape, &limits, may_copy);
		if (way != O2IB_WAY_COPY)
			return -ENOMEM;
	}
	return way == O2IB_WAY_COPY ? take_bounce(conn, op, &shape) : 0;
}

/* A failure is kept for o2ib_sink_expose(). */
void o2ib_sink_map(struct o2ib_conn *conn, struct o2ib_op *op)
{
	/* Providers allocate with GFP_KERNEL, and this is the writeback path. */
	unsigned int noio = memalloc_noio_save();
	struct o2ib_sink *sink = &op->sink;

	sink->doubts_reply = op->type == O2IB_MSG_GET_REQ &&
			     !(conn->features & O2IB_FEATURE_WHOLE_REPLIES);
	if (sink->doubts_reply)
		o2ib_canary_plant(&sink->canary, &op->buf);
	o2ib_scratch_begin(&op->scratch, &conn->pool->blocks);
	sink->error = map_pages(conn, op, &op->buf);
	if (!sink->error && !plainly_fits(conn, op))
		sink->error = make_fit(conn, op);
	memalloc_noio_restore(noio);
}

static noinline void trace_and_log_unwritten(const struct o2ib_conn *conn, u32 len)
{
	o2ib_trace_bad_message(conn, O2IB_FAULT_UNWRITTEN, O2IB_MSG_GET_DONE, len);
	pr_warn_ratelimited("%s: a GET failed: %s claims a short reply of %u bytes, which stock ko2iblnd does not write; ask for the exact length, or replace its driver\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), O2IB_NID_TEXT(conn->remote.nid),
			    len);
}

/*
 * Only once the key is dead may the pages go back. A region that is still
 * exposed has outlived its QP, and its key works on every other of the domain.
 */
void o2ib_sink_unmap(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_sink *sink = &op->sink;
	u32 written = op->result.len;

	if (sink->region)
		o2ib_pool_discard(conn->pool, sink->region);
	if (sink->for_gaps)
		o2ib_pool_return(conn->pool, sink->for_gaps);
	unmap_pages(conn, op);
	if (sink->bounce)
		o2ib_bounce_destroy(sink->bounce, &op->buf, written);

	if (sink->doubts_reply && !o2ib_canary_lift(&sink->canary, &op->buf, written)) {
		o2ib_conn_count(conn, O2IB_COUNT_BAD_MESSAGES, 1);
		trace_and_log_unwritten(conn, written);
		o2ib_op_fail(op, -EIO, O2IB_BLAME_NOBODY);
	}
	sink->doubts_reply = false;
	sink->for_gaps = NULL;
	sink->region = NULL;
	sink->bounce = NULL;
}

static noinline void note_unfilled(struct o2ib_conn *conn, struct o2ib_op *op, int mapped)
{
	struct o2ib_shape shape = shape_of(conn, &op->sink);

	o2ib_conn_count(conn, O2IB_COUNT_REGISTRATION_FAILURES, 1);
	trace_and_log_fastreg(conn, op, &shape, mapped, NULL);
}

/* A short count is no error to the core: it stops at a gap, or when full. */
static int fill_region(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct sg_table *pages = &op->sink.pages;
	struct ib_mr *mr = op->sink.region->mr;
	unsigned int noio = memalloc_noio_save();
	int mapped;

	mapped = ib_map_mr_sg(mr, pages->sgl, (int)pages->nents, NULL, conn->dev->regions.page_size);
	memalloc_noio_restore(noio);
	if (mapped == pages->nents && mr->length == op->buf.len)
		return 0;
	note_unfilled(conn, op, mapped);
	return -EINVAL;
}

static void return_region(struct o2ib_conn *conn, struct o2ib_sink *sink)
{
	o2ib_pool_return(conn->pool, sink->region);
	sink->region = NULL;
}

/**
 * o2ib_sink_expose() - register an operation's mapped buffer, for the peer to write
 * @conn: the connection
 * @op: the operation, whose @sink.reg the caller must then post
 *
 * Return: 0; -EAGAIN if the pool is empty, and the connection will be pumped
 * when it is not; or the error with which @op should fail.
 */
int o2ib_sink_expose(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_sink *sink = &op->sink;
	struct ib_mr *mr;

	if (sink->error)
		return sink->error;
	sink->region = sink->for_gaps ?: o2ib_pool_take(conn->pool, &conn->waiter);
	sink->for_gaps = NULL;
	if (!sink->region)
		return -EAGAIN;
	if (fill_region(conn, op)) {
		return_region(conn, sink);
		return -EINVAL;
	}
	o2ib_conn_count(conn, O2IB_COUNT_REGISTRATIONS, 1);

	/* A fresh key stops stale writes; a cut address tells no kernel pointer. */
	mr = sink->region->mr;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	mr->iova = lower_32_bits(mr->iova);

	o2ib_done_init(&sink->registered, conn, o2ib_reg_mr_failed);
	sink->reg.wr.wr_cqe = &sink->registered.cqe;
	sink->reg.wr.opcode = IB_WR_REG_MR;
	sink->reg.mr = mr;
	sink->reg.key = mr->rkey;
	sink->reg.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	return 0;
}

/* The key is dead. @how counts the way in which that came about. */
void o2ib_sink_release(struct o2ib_conn *conn, struct o2ib_op *op, enum o2ib_counter how)
{
	o2ib_conn_count(conn, how, 1);
	return_region(conn, &op->sink);
}

static void o2ib_local_inv_done(struct o2ib_conn *conn, struct o2ib_done *done)
{
	struct o2ib_op *op = container_of(done, struct o2ib_op, sink.invalidated);

	o2ib_trace_completion(conn, done, O2IB_OP_LOCAL_INV, O2IB_MSG_NONE, 0, op->posted_ns);
	if (done->status != IB_WC_SUCCESS) {
		o2ib_conn_failed(conn, done, O2IB_OP_LOCAL_INV, O2IB_MSG_NONE, 0);
		return;
	}
	o2ib_sink_release(conn, op, O2IB_COUNT_INVALIDATED_HERE);
	conn->sq.room++;
	op->completions--;
	o2ib_op_settle(conn, op);
}

void o2ib_sink_invalidate(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct ib_send_wr wr = {
		.wr_cqe = &op->sink.invalidated.cqe,
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = op->sink.region->mr->rkey,
	};

	list_del_init(&op->node);
	o2ib_done_init(&op->sink.invalidated, conn, o2ib_local_inv_done);
	if (!conn->dev->quirks.invalidates_in_post) {
		wr.send_flags = IB_SEND_SIGNALED;
		op->posted_ns = o2ib_trace_clock(conn);
		op->completions++;
		o2ib_send_post(conn, &wr, 1);
	} else if (o2ib_send_post(conn, &wr, 0)) {
		o2ib_sink_release(conn, op, O2IB_COUNT_INVALIDATED_HERE);
		o2ib_op_settle(conn, op);
	} else {
		op->completions++;
	}
}
