/* SPDX-License-Identifier: GPL-2.0 */
/* The receive queue: checking what arrives, and acting on it. */
#ifndef O2IB_RECV_H
#define O2IB_RECV_H

#include <rdma/ib_verbs.h>

#include "trace/o2ib_names.h"

struct o2ib_conn;
struct o2ib_rx;

void o2ib_recv_init(struct o2ib_rx *rx, struct o2ib_conn *conn);
int o2ib_recv_post(struct o2ib_rx *rx);
void o2ib_recv_early(struct o2ib_conn *conn);
void o2ib_trace_bad_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len);
void o2ib_refuse_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len);

#endif
