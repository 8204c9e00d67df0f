/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: what is posted next, and what its completion means. */
#ifndef O2IB_SEND_H
#define O2IB_SEND_H

#include <rdma/ib_verbs.h>

#include "trace/o2ib_names.h"

#define O2IB_SHORT_NONE	O2IB_SHORTAGE_COUNT

struct o2ib_conn;
struct o2ib_done;
struct o2ib_op;

void o2ib_send_done(struct o2ib_conn *conn, struct o2ib_done *done);
bool o2ib_send_submit(struct o2ib_conn *conn, struct o2ib_op *op);

/* These need the connection's lock. */
void o2ib_send_add(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_send_queue(struct o2ib_conn *conn, struct o2ib_op *op, u8 type);
void o2ib_send_pump(struct o2ib_conn *conn);
bool o2ib_send_post(struct o2ib_conn *conn, const struct ib_send_wr *chain, u32 entries);

/* Under the lock, once all that can be posted has been. */
void o2ib_note_shortage(struct o2ib_conn *conn);

#endif
