// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "buffer.h"
#include "conn.h"
#include "device.h"
#include "events.h"
#include "op.h"
#include "send.h"
#include "sink.h"

static void unmap_pages(struct o2ib_conn *conn, struct o2ib_op *op)
{
	o2ib_dma_unmap_sink(conn->dev, &op->pages);
	sg_free_table(&op->pages);
}

/* A REG_MR is unsignalled, so this is called only when it fails. */
static void register_failed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_op *op = container_of(wc->wr_cqe, struct o2ib_op, reg_cqe);
	struct o2ib_conn *conn = cq->cq_context;

	o2ib_trace_completion(conn, wc->status, wc->vendor_err, O2IB_OP_REG_MR,
			      O2IB_MSG_NONE, 0, 0);
	if (wc->status != IB_WC_WR_FLUSH_ERR)
		o2ib_report_fastreg_fail(conn, op, op->pages.nents, 0, wc);
	o2ib_conn_failed(conn, wc);
}

/* A short count is no error to the core: it stops at a gap, or when full. */
static int map_region(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct ib_mr *mr = op->region->mr;
	unsigned int noio = memalloc_noio_save();
	int mapped = ib_map_mr_sg(mr, op->pages.sgl, (int)op->pages.nents, NULL,
				  conn->dev->region_page_size);
	int err = mapped < 0 ? mapped : -EINVAL;

	memalloc_noio_restore(noio);
	if (mapped == op->pages.nents && mr->length == op->buf.len)
		return 0;
	o2ib_report_fastreg_fail(conn, op, max(mapped, 0), err, NULL);
	return -EINVAL;
}

static int map_pages(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(&op->buf);
	int err = o2ib_cursor_list(&cursor, op->buf.len, &op->pages);

	if (err)
		return err;
	err = o2ib_dma_map_sink(conn->dev, &op->pages);
	if (err) {
		sg_free_table(&op->pages);
		return err;
	}
	err = map_region(conn, op);
	if (err)
		unmap_pages(conn, op);
	return err;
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
	struct ib_mr *mr;
	int err;

	op->region = o2ib_pool_take(conn->pool, &conn->waiter);
	if (!op->region)
		return -EAGAIN;
	err = map_pages(conn, op);
	if (err) {
		o2ib_pool_return(conn->pool, op->region);
		op->region = NULL;
		return err;
	}

	/* A fresh key stops stale writes; a cut address tells no kernel pointer. */
	mr = op->region->mr;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	mr->iova = lower_32_bits(mr->iova);

	op->reg_cqe.done = register_failed;
	exposure->reg = (struct ib_reg_wr) {
		.wr.wr_cqe = &op->reg_cqe,
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	o2ib_frag_put(exposure->frag, (struct o2ib_frag) { mr->iova, op->buf.len });
	*desc = (struct o2ib_desc) { .key = mr->rkey, .nfrags = 1, .frags = exposure->frag };
	return 0;
}

static void invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_op *op = container_of(wc->wr_cqe, struct o2ib_op, inv_cqe);
	struct o2ib_conn *conn = cq->cq_context;

	o2ib_trace_completion(conn, wc->status, wc->vendor_err, O2IB_OP_LOCAL_INV,
			      O2IB_MSG_NONE, 0, op->posted_ns);
	if (wc->status != IB_WC_SUCCESS) {
		o2ib_conn_failed(conn, wc);
		return;
	}
	/* Only now, with the key dead, may the pages go back. */
	unmap_pages(conn, op);
	o2ib_pool_return(conn->pool, op->region);

	mutex_lock(&conn->lock);
	op->region = NULL;
	conn->sq_free++;
	op->completions--;
	o2ib_op_settle(conn, op);
	o2ib_conn_unlock(conn);
	cond_resched();
}

void o2ib_sink_invalidate(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct ib_send_wr wr = {
		.wr_cqe = &op->inv_cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = op->region->mr->rkey,
	};

	list_del_init(&op->node);
	op->inv_cqe.done = invalidated;
	op->posted_ns = o2ib_trace_clock();
	op->completions++;
	o2ib_send_post(conn, &wr, 1);
}

/* The QP is gone, but a key works on every QP of its domain until it dies. */
void o2ib_sink_abandon(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!op->region)
		return;
	o2ib_pool_discard(conn->pool, op->region);
	op->region = NULL;
	unmap_pages(conn, op);
}
