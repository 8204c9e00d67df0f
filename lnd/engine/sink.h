/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving end of a bulk transfer: exposing pages, and taking them back. */
#ifndef O2IB_SINK_H
#define O2IB_SINK_H

#include <rdma/ib_verbs.h>

#include "lnd/proto/wire.h"

struct o2ib_conn;
struct o2ib_op;

/* Needed only until the message that carries the descriptor is posted. */
struct o2ib_exposure {
	struct ib_reg_wr reg;
	u8 frag[O2IB_FRAG_SIZE];
};

/* All need the connection's lock. */
int o2ib_sink_expose(struct o2ib_conn *conn, struct o2ib_op *op,
		     struct o2ib_exposure *exposure, struct o2ib_desc *desc);
void o2ib_sink_invalidate(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_sink_abandon(struct o2ib_conn *conn, struct o2ib_op *op);

#endif
