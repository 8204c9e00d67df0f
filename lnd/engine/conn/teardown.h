/* SPDX-License-Identifier: GPL-2.0 */
/* The one path by which a connection ends, and who is blamed for it. */
#ifndef O2IB_TEARDOWN_H
#define O2IB_TEARDOWN_H

#include "lnd/engine/engine.h"

struct o2ib_conn;

void o2ib_teardown(struct o2ib_conn *conn);

bool o2ib_cause_is_local(const struct o2ib_iface *iface, enum o2ib_cause cause);
enum o2ib_blame o2ib_blame_undelivered(const struct o2ib_iface *iface, enum o2ib_cause cause,
				       unsigned long since);

#endif
