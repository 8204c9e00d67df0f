/* SPDX-License-Identifier: GPL-2.0 */
/* What a connection holds on its device: QP and message buffers. */
#ifndef O2IB_QUEUES_H
#define O2IB_QUEUES_H

#include <linux/types.h>

struct o2ib_conn;

bool o2ib_queues_create(struct o2ib_conn *conn);
void o2ib_queues_destroy(struct o2ib_conn *conn);
void o2ib_queues_free(struct o2ib_conn *conn);

#endif
