/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family, which the tools read. */
#ifndef O2IB_STATUS_H
#define O2IB_STATUS_H

void o2ib_status_start(void);
void o2ib_status_stop(void);

#endif
