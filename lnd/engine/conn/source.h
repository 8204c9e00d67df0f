/* SPDX-License-Identifier: GPL-2.0 */
/* The sending end of a bulk transfer: RDMA WRITEs into the peer's sink. */
#ifndef O2IB_SOURCE_H
#define O2IB_SOURCE_H

#include <rdma/ib_verbs.h>

#include "cq.h"
#include "lnd/engine/mem/scratch.h"
#include "lnd/proto/plan.h"

struct o2ib_conn;
struct o2ib_op;
struct o2ib_writer;

/* A part of a connection, for all the writes within runs. The CQ's softirq counts, with no lock. */
struct o2ib_writes {
	struct o2ib_done done;
	atomic_t failed;
};

/* The writes into one run of a sink, which are posted together. */
struct o2ib_chain {
	struct ib_send_wr *first;
	u32 entries;
	struct o2ib_done done;
};

/* It lies in its operation's @scratch, as does all that its writer needs. */
struct o2ib_source {
	struct o2ib_scratch *scratch;
	const struct o2ib_writer *writer;
	void *state;			/* the writer's; NULL once unmapped */
	u32 key;
	u32 count;
	u32 posted;
	struct o2ib_chain chains[];
};

void o2ib_source_init(struct o2ib_conn *conn);

/* These two need no lock, only a connection that is pinned or being torn down. */
void o2ib_source_map(struct o2ib_conn *conn, struct o2ib_op *op, const struct o2ib_desc *sink,
		     u32 len);
void o2ib_source_unmap(struct o2ib_conn *conn, struct o2ib_op *op);

/* This needs the connection's lock. */
struct ib_send_wr *o2ib_source_post(struct o2ib_conn *conn, struct o2ib_op *op);

#endif
