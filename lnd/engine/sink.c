// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "bounce.h"
#include "buffer.h"
#include "conn.h"
#include "device.h"
#include "events.h"
#include "iface.h"
#include "op.h"
#include "send.h"
#include "sink.h"

/* A REG_MR is unsignalled, so this is called only when it fails. */
static void register_failed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_op *op = container_of(wc->wr_cqe, struct o2ib_op, sink.reg_cqe);
	struct o2ib_conn *conn = cq->cq_context;

	o2ib_trace_completion(conn, wc->status, wc->vendor_err, O2IB_OP_REG_MR,
			      O2IB_MSG_NONE, 0, 0);
	mutex_lock(&conn->lock);
	if (wc->status != IB_WC_WR_FLUSH_ERR && op->sink.region)
		o2ib_report_fastreg_fail(conn, op, NULL, (int)op->sink.pages.nents, wc);
	mutex_unlock(&conn->lock);
	o2ib_conn_failed(conn, wc, O2IB_OP_REG_MR, O2IB_MSG_NONE, 0);
}

static int map_pages(struct o2ib_conn *conn, struct o2ib_sink *sink, const struct o2ib_buf *buf)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	int err = o2ib_cursor_list(&cursor, buf->len, &sink->pages);

	if (err)
		return err;
	err = o2ib_dma_map(conn->dev, &sink->pages, buf->mapper, DMA_FROM_DEVICE);
	if (err)
		o2ib_list_free(&sink->pages);
	return err;
}

/* Only host memory is bounced, so the mapper is right for either. */
static void unmap_pages(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!op->sink.pages.sgl)
		return;
	o2ib_dma_unmap(conn->dev, &op->sink.pages, op->buf.mapper, DMA_FROM_DEVICE);
	o2ib_list_free(&op->sink.pages);
}

/* A short count is no error to the core: it stops at a gap, or when full. */
static bool fill_region(struct o2ib_conn *conn, struct o2ib_op *op, int *mapped)
{
	struct sg_table *pages = &op->sink.pages;
	struct ib_mr *mr = op->sink.region->mr;

	*mapped = ib_map_mr_sg(mr, pages->sgl, (int)pages->nents, NULL,
			       conn->dev->regions.page_size);
	return *mapped == pages->nents && mr->length == op->buf.len;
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

static int take_gap_region(struct o2ib_conn *conn, struct o2ib_sink *sink)
{
	struct o2ib_region *region = o2ib_region_for_gaps(conn->dev);

	if (!region)
		return -ENOMEM;
	o2ib_pool_return(conn->pool, sink->region);
	sink->region = region;
	return 0;
}

static int take_bounce(struct o2ib_conn *conn, struct o2ib_op *op, const struct o2ib_shape *shape)
{
	unmap_pages(conn, op);
	op->sink.bounce = o2ib_bounce_create(&op->buf);
	if (!op->sink.bounce)
		return -ENOMEM;
	o2ib_trace_copy(conn, shape);
	return map_pages(conn, &op->sink, &op->sink.bounce->buf);
}

static int map_sink(struct o2ib_conn *conn, struct o2ib_op *op)
{
	int mapped, err = map_pages(conn, &op->sink, &op->buf);
	struct o2ib_shape shape;
	enum o2ib_way way;

	if (err || fill_region(conn, op, &mapped))
		return err;

	shape = shape_of(conn, &op->sink);
	way = o2ib_plan_sink(&shape, &conn->dev->regions, o2ib_buf_is_host(&op->buf));
	if (way == O2IB_WAY_GAP_REGION || way == O2IB_WAY_COPY) {
		err = way == O2IB_WAY_COPY ? take_bounce(conn, op, &shape) :
					     take_gap_region(conn, &op->sink);
		if (err || fill_region(conn, op, &mapped))
			return err;
		shape = shape_of(conn, &op->sink);
	}
	o2ib_report_fastreg_fail(conn, op, &shape, mapped, NULL);
	return -EINVAL;
}

static bool needs_canary(const struct o2ib_conn *conn, const struct o2ib_op *op)
{
	return op->type == O2IB_MSG_GET_REQ && !(conn->features & O2IB_FEATURE_WHOLE_REPLIES);
}

/* Only once the key is dead may the pages go back. */
static void give_back(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_sink *sink = &op->sink;
	u32 written = op->result.len;

	sink->region = NULL;
	unmap_pages(conn, op);
	if (sink->bounce)
		o2ib_bounce_destroy(sink->bounce, &op->buf, written);
	sink->bounce = NULL;

	if (needs_canary(conn, op) && !o2ib_canary_lift(&sink->canary, &op->buf, written)) {
		o2ib_report_unwritten(conn, written);
		o2ib_op_fail(op, -EIO, O2IB_BLAME_NOBODY);
	}
}

/**
 * o2ib_sink_expose() - prepare an operation's buffer for the peer to write
 * @conn: the connection
 * @op: the operation
 * @exposure: filled with a REG_MR, which the caller must post
 * @desc: filled with what to tell the peer
 *
 * Return: 0; -EAGAIN if the pool is empty, and the connection will be pumped
 * when it is not; or the error with which @op should fail.
 */
int o2ib_sink_expose(struct o2ib_conn *conn, struct o2ib_op *op,
		     struct o2ib_exposure *exposure, struct o2ib_desc *desc)
{
	struct o2ib_sink *sink = &op->sink;
	unsigned int noio;
	struct ib_mr *mr;
	int err;

	sink->region = o2ib_pool_take(conn->pool, &conn->waiter);
	if (!sink->region)
		return -EAGAIN;
	if (needs_canary(conn, op))
		o2ib_canary_plant(&sink->canary, &op->buf);

	/* Providers allocate with GFP_KERNEL, and this is the writeback path. */
	noio = memalloc_noio_save();
	err = map_sink(conn, op);
	memalloc_noio_restore(noio);
	if (err) {
		o2ib_pool_return(conn->pool, sink->region);
		give_back(conn, op);
		return err;
	}
	o2ib_conn_count(conn, O2IB_COUNT_REGISTRATIONS, 1);

	/* A fresh key stops stale writes; a cut address tells no kernel pointer. */
	mr = sink->region->mr;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	mr->iova = lower_32_bits(mr->iova);

	sink->reg_cqe.done = register_failed;
	exposure->reg = (struct ib_reg_wr) {
		.wr.wr_cqe = &sink->reg_cqe,
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	o2ib_frag_put(exposure->frag, (struct o2ib_frag) { mr->iova, op->buf.len });
	*desc = (struct o2ib_desc) { .key = mr->rkey, .nfrags = 1, .frags = exposure->frag };
	return 0;
}

/* The key is dead. @how counts the way in which that came about. */
void o2ib_sink_release(struct o2ib_conn *conn, struct o2ib_op *op, enum o2ib_counter how)
{
	o2ib_conn_count(conn, how, 1);
	o2ib_pool_return(conn->pool, op->sink.region);
	give_back(conn, op);
}

static void invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_op *op = container_of(wc->wr_cqe, struct o2ib_op, sink.inv_cqe);
	struct o2ib_conn *conn = cq->cq_context;

	o2ib_wakeups_served(&conn->wakeups);
	o2ib_trace_completion(conn, wc->status, wc->vendor_err, O2IB_OP_LOCAL_INV,
			      O2IB_MSG_NONE, 0, op->posted_ns);
	if (wc->status != IB_WC_SUCCESS) {
		o2ib_conn_failed(conn, wc, O2IB_OP_LOCAL_INV, O2IB_MSG_NONE, 0);
		return;
	}

	mutex_lock(&conn->lock);
	o2ib_sink_release(conn, op, O2IB_COUNT_INVALIDATED_HERE);
	conn->sq_free++;
	op->completions--;
	o2ib_op_settle(conn, op);
	o2ib_conn_unlock(conn);
	cond_resched();
}

void o2ib_sink_invalidate(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct ib_send_wr wr = {
		.wr_cqe = &op->sink.inv_cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = op->sink.region->mr->rkey,
	};

	list_del_init(&op->node);
	op->sink.inv_cqe.done = invalidated;
	op->posted_ns = o2ib_trace_clock();
	op->completions++;
	o2ib_send_post(conn, &wr, 1);
}

/* The QP is gone, but a key works on every QP of its domain until it dies. */
void o2ib_sink_abandon(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!op->sink.region)
		return;
	o2ib_pool_discard(conn->pool, op->sink.region);
	give_back(conn, op);
}
