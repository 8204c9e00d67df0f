// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "conn.h"
#include "lnd/engine/mem/device.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/params.h"
#include "op.h"
#include "send.h"
#include "source.h"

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
	o2ib_trace_completion(conn, done->status, done->vendor_err, O2IB_OP_WRITE,
			      O2IB_MSG_NONE, 0, 0);
	o2ib_conn_failed(conn, done, O2IB_OP_WRITE, O2IB_MSG_NONE,
			 done->status == IB_WC_WR_FLUSH_ERR ? 0 : bytes_being_written(conn));
}

/* All but the first of them were flushed. */
static void writes_failed(struct o2ib_conn *conn, struct o2ib_done *done)
{
	struct o2ib_done each = { .status = done->status, .vendor_err = done->vendor_err };
	int count = atomic_xchg(&conn->failed_writes, 0);

	for (; count; count--, each.status = IB_WC_WR_FLUSH_ERR)
		write_failed(conn, &each);
}

/* In softirq, for any write but the tail of a run. It frees no entry, so only a failure matters. */
static void write_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = container_of(wc->wr_cqe, struct o2ib_conn, writes.cqe);

	if (wc->status != IB_WC_SUCCESS && atomic_inc_return(&conn->failed_writes) == 1)
		o2ib_completed(cq, wc);
}

void o2ib_source_init(struct o2ib_conn *conn)
{
	o2ib_done_init(&conn->writes, conn, writes_failed);
	conn->writes.cqe.done = write_completed;
}

/* The tail of any run but the last, which the DONE message completes. */
static void run_written(struct o2ib_conn *conn, struct o2ib_done *done)
{
	if (done->status != IB_WC_SUCCESS) {
		write_failed(conn, done);
		return;
	}
	o2ib_trace_completion(conn, done->status, 0, O2IB_OP_WRITE, O2IB_MSG_NONE, 0, 0);
	conn->sq_free += container_of(done, struct o2ib_chain, done)->entries;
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
	op->scratch.home = &conn->pool->blocks;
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

	o2ib_done_init(&chain->done, conn, run_written);
	for (wr = chain->first; wr; wr = wr->next) {
		bool tail = signal && !wr->next;

		wr->wr_cqe = tail ? &chain->done.cqe : &conn->writes.cqe;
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
