/* SPDX-License-Identifier: GPL-2.0 */
/* The sending end of a bulk transfer: RDMA WRITEs into the peer's sink. */
#ifndef O2IB_SOURCE_H
#define O2IB_SOURCE_H

#include <rdma/ib_verbs.h>

#include "lnd/proto/wire.h"

struct o2ib_conn;
struct o2ib_op;

void o2ib_source_write_failed(struct ib_cq *cq, struct ib_wc *wc);

/* These need the connection's lock. */
void o2ib_source_prepare(struct o2ib_conn *conn, struct o2ib_op *op,
			 const struct o2ib_desc *sink, u32 len);
struct ib_send_wr *o2ib_source_post(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_source_release(struct o2ib_conn *conn, struct o2ib_op *op);

#endif
