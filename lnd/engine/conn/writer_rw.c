// SPDX-License-Identifier: GPL-2.0
/* Writes built by the RDMA core's rdma_rw, which also maps the pages. */
#include "lnd/engine/mem/buffer.h"
#include "conn.h"
#include "source.h"

/* A context has one remote address, so each run of a sink gets one. */
struct context {
	struct rdma_rw_ctx rw;
	struct sg_table pages;
};

static int map_run(struct o2ib_conn *conn, struct o2ib_source *source, u32 index,
		   struct context *context, struct o2ib_cursor *cursor, struct o2ib_frag run)
{
	int err = o2ib_cursor_list(cursor, run.len, &context->pages, source->scratch);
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

static void release(struct o2ib_conn *conn, struct context *contexts, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		o2ib_dma_unmap_write(conn->cm_id, &contexts[i].rw, &contexts[i].pages);
}

static int map(struct o2ib_conn *conn, struct o2ib_source *source,
	       const struct o2ib_buf *buf, struct o2ib_runs runs)
{
	struct context *contexts = o2ib_scratch_take(source->scratch,
						     source->count * sizeof(*contexts));
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct o2ib_frag run;
	u32 i;

	if (!contexts)
		return -ENOMEM;
	for (i = 0; o2ib_next_run(&runs, &run); i++) {
		int err = map_run(conn, source, i, &contexts[i], &cursor, run);

		if (err) {
			release(conn, contexts, i);
			return err;
		}
	}
	source->state = contexts;
	return 0;
}

static void unmap(struct o2ib_conn *conn, struct o2ib_source *source)
{
	release(conn, source->state, source->count);
}

const struct o2ib_writer o2ib_writer_rw = { map, unmap, O2IB_COUNT_WRITTEN_RW };
