/* SPDX-License-Identifier: GPL-2.0 */
/* Finding this node's IPv4 addresses. */
#ifndef O2IBCTL_ADDRESS_H
#define O2IBCTL_ADDRESS_H

#include "common/format.h"

/* The first address of an interface, or of an alias such as ib0:1. Returns an exit status. */
int address_of_interface(const char *name, __be32 *addr);

/* The source address that the routing table picks for @peer. Returns false with the @problem. */
bool address_towards(__be32 peer, __u16 port, __be32 *addr, struct text *problem);

#endif
