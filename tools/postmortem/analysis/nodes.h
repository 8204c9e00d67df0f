/* SPDX-License-Identifier: GPL-2.0 */
/* Which node each stream is of. */
#ifndef POSTMORTEM_NODES_H
#define POSTMORTEM_NODES_H

#include "postmortem/evidence.h"

/* Streams that share a name or a NID are of one node. Fills in the local NIDs that stock omits. */
void nodes_find(struct evidence *evidence);

/* The first NID of @node on the network of @other, or else its first, or 0. */
__u64 node_nid_towards(const struct node *node, __u64 other);

#endif
