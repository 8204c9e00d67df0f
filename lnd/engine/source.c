// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "conn.h"
#include "events.h"
#include "iface.h"
#include "lnd/params.h"
#include "op.h"
#include "send.h"
#include "source.h"

/* A write names no operation. That of the oldest source is the likeliest. */
static u32 bytes_being_written(struct o2ib_conn *conn)
{
	const struct o2ib_op *op;
	u32 bytes = 0;

	mutex_lock(&conn->lock);
	list_for_each_entry(op, &conn->ops, conn_node) {
		if (op->source && op->source->posted) {
			bytes = op->result.len;
			break;
		}
	}
	mutex_unlock(&conn->lock);
	return bytes;
}

/* Any write but the tail of a run. It frees no entry, so only its failure matters. */
void o2ib_source_write_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;

	if (wc->status == IB_WC_SUCCESS)
		return;
	o2ib_trace_completion(conn, wc->status, wc->vendor_err, O2IB_OP_WRITE,
			      O2IB_MSG_NONE, 0, 0);
	o2ib_conn_failed(conn, wc, O2IB_OP_WRITE, O2IB_MSG_NONE,
			 wc->status == IB_WC_WR_FLUSH_ERR ? 0 : bytes_being_written(conn));
}

/* The tail of any run but the last, which the DONE message completes. */
static void run_written(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS) {
		o2ib_source_write_done(cq, wc);
		return;
	}
	o2ib_wakeups_served(&conn->wakeups);
	o2ib_trace_completion(conn, wc->status, 0, O2IB_OP_WRITE, O2IB_MSG_NONE, 0, 0);

	mutex_lock(&conn->lock);
	conn->sq_free += container_of(wc->wr_cqe, struct o2ib_chain, cqe)->entries;
	o2ib_conn_unlock(conn);
}

static int map_with(struct o2ib_conn *conn, struct o2ib_source *source,
		    const struct o2ib_buf *buf, struct o2ib_runs runs)
{
	if (!buf->mapper && READ_ONCE(o2ib_params.writer) == O2IB_WRITER_RW) {
		int err;

		source->writer = &o2ib_writer_rw;
		err = source->writer->map(conn, source, buf, runs);
		/* With ib_core.force_mr it wants regions, of which our QPs have none. */
		if (err != -EAGAIN)
			return err;
	}
	source->writer = &o2ib_writer_direct;
	return source->writer->map(conn, source, buf, runs);
}

static int map_source(struct o2ib_conn *conn, struct o2ib_op *op,
		      const struct o2ib_desc *sink, u32 len)
{
	struct o2ib_runs runs = { .desc = sink, .left = len };
	struct o2ib_runs ahead = runs;
	struct o2ib_buf buf = op->buf;
	struct o2ib_source *source;
	struct o2ib_frag run;
	u32 count = 0;
	int err;

	while (o2ib_next_run(&ahead, &run))
		count++;
	source = kvzalloc(struct_size(source, chains, count), GFP_KERNEL);
	if (!source)
		return -ENOMEM;
	source->key = sink->key;
	source->count = count;

	buf.len = len;
	err = map_with(conn, source, &buf, runs);
	if (err) {
		kvfree(source);
		return err;
	}
	o2ib_conn_count(conn, source->writer->counter, 1);
	op->source = source;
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
	err = map_source(conn, op, sink, len);
	memalloc_noio_restore(noio);
	if (err)
		o2ib_op_fail(op, err, O2IB_BLAME_NOBODY);
}

/*
 * Soft-iWARP completes a request once TCP has it, and copies only a signalled
 * one. TCP would read the pages of any other after their owner has them back.
 */
static bool signals_each_write(const struct o2ib_conn *conn)
{
	return conn->qp->device->ops.driver_id == RDMA_DRIVER_SIW;
}

/* With no ib_cqe a failed request is dropped, and the first error with it. */
static struct ib_send_wr *ready(struct o2ib_conn *conn, struct o2ib_chain *chain, bool signal)
{
	bool each = signals_each_write(conn);
	struct ib_send_wr *wr;

	chain->cqe.done = run_written;
	for (wr = chain->first; wr; wr = wr->next) {
		bool tail = signal && !wr->next;

		wr->wr_cqe = tail ? &chain->cqe : &conn->write_cqe;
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

		if (chain->entries >= conn->sq_free)
			break;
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

/* Apart from the unmapping, since a completion in the CQ may point into it. */
void o2ib_source_free(struct o2ib_op *op)
{
	kvfree(op->source);
	op->source = NULL;
}
