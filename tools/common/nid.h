/* SPDX-License-Identifier: GPL-2.0 */
/* NIDs that logs have and the driver does not: IPv6, and those of other kinds of network. */
#ifndef TOOLS_NID_H
#define TOOLS_NID_H

#include "base.h"

/* Reads @length bytes as a NID. One that parse_nid() does not take gets a number. Or else 0. */
__u64 nid_of_any_net(const char *text, size_t length);

/* The text of a NID that got a number, or NULL. */
const char *nid_name(__u64 nid);

/* Whether it is 0@lo. */
bool nid_is_loopback(__u64 nid);

#endif
