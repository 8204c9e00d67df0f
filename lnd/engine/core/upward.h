/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only calls from a folder of the engine to one above it. Each has one
 * implementation, so a table of callbacks would only hide them.
 */
#ifndef O2IB_UPWARD_H
#define O2IB_UPWARD_H

#include <linux/types.h>

#include "trace/o2ib_names.h"

struct o2ib_conn;
struct o2ib_dev;
struct o2ib_op;

/* From a connection to its peer. Each takes iface->lock, so conn->lock is not held. */
void o2ib_peer_conn_opened(struct o2ib_conn *conn);
void o2ib_peer_conn_ended(struct o2ib_conn *conn);
void o2ib_peer_conn_gone(struct o2ib_conn *conn);
void o2ib_peer_submit(u64 nid, struct o2ib_op *op);

/* From a device to its connections, under the lock of mem/device.c. */
void o2ib_conns_end_on(struct o2ib_dev *dev, enum o2ib_cause cause, int err);

/* From a device to the listeners: have every link looked at again. For any context. */
void o2ib_links_changed(void);

#endif
