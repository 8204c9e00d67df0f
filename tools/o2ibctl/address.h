/* SPDX-License-Identifier: GPL-2.0 */
/* Finding this node's IPv4 addresses. Both complain and return an exit status. */
#ifndef O2IBCTL_ADDRESS_H
#define O2IBCTL_ADDRESS_H

#include "common/base.h"

/* The first address of an interface, or that of an alias such as ib0:1. */
int address_of_interface(const char *name, __be32 *addr);

/* The source address that the routing table picks for @peer. Sends nothing. */
int address_towards(__be32 peer, __be32 *addr);

#endif
