/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving end of a bulk transfer: exposing pages, and taking them back. */
#ifndef O2IB_SINK_H
#define O2IB_SINK_H

#include <rdma/ib_verbs.h>

#include "cq.h"
#include "lnd/engine/mem/buffer.h"
#include "lnd/engine/mem/pool.h"
#include "lnd/o2ib_netlink.h"
#include "lnd/proto/wire.h"

struct o2ib_conn;
struct o2ib_op;

struct o2ib_sink {
	struct sg_table pages;		/* mapped */
	int error;			/* with which that failed */
	bool doubts_reply;		/* the peer may claim bytes that it has not written */
	struct o2ib_region *for_gaps;	/* to be its region, in place of one from the pool */
	struct o2ib_region *region;	/* while the key may be live */
	struct o2ib_bounce *bounce;	/* exposed in place of the user's buffer */
	struct o2ib_canary canary;
	struct ib_reg_wr reg;
	struct o2ib_done registered;
	struct o2ib_done invalidated;
};

static inline bool o2ib_sink_has_key(const struct o2ib_sink *sink, u32 key)
{
	return sink->region && sink->region->mr->rkey == key;
}

/* These two need no lock, only a connection that is pinned or being torn down. */
void o2ib_sink_map(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_sink_unmap(struct o2ib_conn *conn, struct o2ib_op *op);

/* These need the connection's lock. */
int o2ib_sink_expose(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_sink_invalidate(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_sink_release(struct o2ib_conn *conn, struct o2ib_op *op, enum o2ib_counter how);

#endif
