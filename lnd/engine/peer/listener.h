/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One listener for each local address, shared by the interfaces on it. It
 * follows the address from device to device, and knows whether the link is up.
 */
#ifndef O2IB_LISTENER_H
#define O2IB_LISTENER_H

#include <linux/types.h>

struct o2ib_iface;
struct o2ib_listener;

int o2ib_listeners_start(void);
void o2ib_listeners_stop(void);

int o2ib_listener_join(struct o2ib_iface *iface);
void o2ib_listener_leave(struct o2ib_iface *iface);
struct o2ib_iface *o2ib_listener_find(struct o2ib_listener *listener, u64 nid, bool *early,
				      u64 *served);

/* Have every link looked at again. For any context. */
void o2ib_links_changed(void);

#endif
