/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's objects, as the rows of lnd/o2ib_netlink.h. */
#ifndef O2IB_ROWS_H
#define O2IB_ROWS_H

#include <linux/types.h>

#include "lnd/o2ib_netlink.h"
#include "trace/o2ib_records.h"

struct net;

/* It comes with unknown values, and all else 0. */
struct o2ib_row {
	u64 nid;			/* if 0, there are no counters either */
	u32 depth;			/* if 0, there is no @up either */
	bool up;
	char device[O2IB_DEVICE_NAME_SIZE];
	u64 values[O2IB_CONN_VALUE_COUNT];
	u64 counters[O2IB_COUNTERS];
};

/* Where a walk has got to, from zeroes. It holds nothing, so objects may come and go. */
struct o2ib_place {
	unsigned long major;
	unsigned long minor;
	u64 nid;
};

/* Each describes the next object, or returns false. No lock is held for longer. */
bool o2ib_next_iface_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row);
bool o2ib_next_peer_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row);
bool o2ib_next_conn_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row);
bool o2ib_next_pool_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row);
bool o2ib_next_device_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row);

#endif
