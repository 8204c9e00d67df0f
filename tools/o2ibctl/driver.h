/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the driver's state over generic netlink. */
#ifndef O2IBCTL_DRIVER_H
#define O2IBCTL_DRIVER_H

#include "common/base.h"
#include "lnd/o2ib_netlink.h"

struct driver_iface {
	__u64 nid;
	bool up;
	char device[64];		/* empty if none */
	__u32 depth;
	__u64 counters[O2IB_COUNTERS];
};

/* Calls @visit for each interface. Returns an exit status, having complained. */
int driver_ifaces(void (*visit)(const struct driver_iface *iface, void *data), void *data);

#endif
