// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "buffer.h"
#include "conn.h"
#include "events.h"
#include "op.h"
#include "send.h"
#include "source.h"

/* An rdma_rw context has one remote address, so each run of a sink gets one. */
struct o2ib_write {
	struct rdma_rw_ctx ctx;
	struct sg_table pages;
	struct ib_cqe cqe;
	u32 entries;
};

struct o2ib_source {
	u32 count;
	u32 posted;
	struct o2ib_write writes[];
};

void o2ib_source_write_failed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;

	o2ib_trace_completion(conn, wc->status, wc->vendor_err, O2IB_OP_WRITE,
			      O2IB_MSG_NONE, 0, 0);
	o2ib_conn_failed(conn, wc);
}

/* The tail of any run but the last, which the DONE message completes. */
static void run_written(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS) {
		o2ib_source_write_failed(cq, wc);
		return;
	}
	o2ib_trace_completion(conn, wc->status, 0, O2IB_OP_WRITE, O2IB_MSG_NONE, 0, 0);

	mutex_lock(&conn->lock);
	/* Teardown may have freed the run, if the drain could not be posted. */
	if (o2ib_conn_usable(conn))
		conn->sq_free += container_of(wc->wr_cqe, struct o2ib_write, cqe)->entries;
	o2ib_conn_unlock(conn);
}

static int map_run(struct o2ib_conn *conn, struct o2ib_write *write,
		   struct o2ib_cursor *cursor, struct o2ib_frag run, u32 key)
{
	int err = o2ib_cursor_list(cursor, run.len, &write->pages);
	int entries;

	if (err)
		return err;
	entries = o2ib_dma_map_write(conn->cm_id, &write->ctx, &write->pages, run.addr, key);
	if (entries < 0) {
		sg_free_table(&write->pages);
		return entries;
	}
	write->entries = entries;
	write->cqe.done = run_written;
	return 0;
}

static int map_runs(struct o2ib_conn *conn, struct o2ib_op *op,
		    const struct o2ib_desc *sink, u32 len)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(&op->buf);
	struct o2ib_runs runs = { .desc = sink, .left = len };
	struct o2ib_runs ahead = runs;
	struct o2ib_source *source;
	struct o2ib_frag run;
	u32 count = 0;

	while (o2ib_next_run(&ahead, &run))
		count++;
	source = kvzalloc(struct_size(source, writes, count), GFP_KERNEL);
	if (!source)
		return -ENOMEM;
	op->source = source;

	for (; o2ib_next_run(&runs, &run); source->count++) {
		int err = map_run(conn, &source->writes[source->count], &cursor, run, sink->key);

		if (err)
			return err;
	}
	return 0;
}

/*
 * Get ready to write the first @len bytes of @op's buffer to @sink, on a usable
 * connection. If that cannot be done, nothing is written and @op fails, which
 * its DONE message tells the peer.
 */
void o2ib_source_prepare(struct o2ib_conn *conn, struct o2ib_op *op,
			 const struct o2ib_desc *sink, u32 len)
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

	/* rdma_rw allocates with GFP_KERNEL, and this is the writeback path. */
	noio = memalloc_noio_save();
	err = map_runs(conn, op, sink, len);
	memalloc_noio_restore(noio);
	if (err) {
		o2ib_source_release(conn, op);
		o2ib_op_fail(op, err, O2IB_BLAME_NOBODY);
	}
}

/* With no ib_cqe a failed request is dropped, and the first error with it. */
static struct ib_send_wr *chain_of(struct o2ib_conn *conn, struct o2ib_write *write, bool signal)
{
	struct ib_send_wr *first, *wr;

	first = rdma_rw_ctx_wrs(&write->ctx, conn->qp, conn->cm_id->port_num, &write->cqe, NULL);
	for (wr = first; wr; wr = wr->next) {
		if (wr->next || !signal) {
			wr->wr_cqe = &conn->write_cqe;
			wr->send_flags &= ~IB_SEND_SIGNALED;
		}
	}
	return first;
}

/*
 * Post the runs that fit, save the last. Returns the last run's chain once it
 * fits too, with a SEND behind it; until then NULL.
 */
struct ib_send_wr *o2ib_source_post(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_source *source = op->source;

	while (o2ib_conn_usable(conn)) {
		struct o2ib_write *write = &source->writes[source->posted];

		if (write->entries >= conn->sq_free)
			break;
		if (++source->posted == source->count)
			return chain_of(conn, write, false);
		o2ib_send_post(conn, chain_of(conn, write, true), write->entries);
	}
	return NULL;
}

void o2ib_source_release(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_source *source = op->source;
	u32 i;

	if (!source)
		return;
	for (i = 0; i < source->count; i++) {
		o2ib_dma_unmap_write(conn->cm_id, &source->writes[i].ctx,
				     &source->writes[i].pages);
		sg_free_table(&source->writes[i].pages);
	}
	kvfree(source);
	op->source = NULL;
}
