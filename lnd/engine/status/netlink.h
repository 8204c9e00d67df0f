/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family, which the tools read. */
#ifndef O2IB_ENGINE_NETLINK_H
#define O2IB_ENGINE_NETLINK_H

void o2ib_netlink_start(void);
void o2ib_netlink_stop(void);

#endif
