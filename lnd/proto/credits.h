/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One connection's flow control. Each end posts 2 * depth + 2 receives: depth
 * for the peer's own messages, depth for answers to its requests, 2 for NOOPs.
 */
#ifndef O2IB_CREDITS_H
#define O2IB_CREDITS_H

#include "wire.h"

#define O2IB_NOOPS_MAX	2

struct o2ib_credits {
	u16 depth;
	u16 mark;	/* owing this many is worth a NOOP */
	u16 send;	/* receives of the peer that we may fill */
	u16 reserved;	/* receives of ours not yet promised to an answer */
	u16 owed;	/* reposted, and the peer not yet told */
	u16 lent;	/* spent by the peer and not yet handed back */
	u16 asked;	/* requests of the peer not yet answered */
	u8 noops;	/* posted and not completed */
	bool old;	/* version 0x11, where a NOOP costs a credit */
};

static inline u32 o2ib_receives_for(u32 depth)
{
	return 2 * depth + O2IB_NOOPS_MAX;
}

static inline bool o2ib_is_request(u8 type)
{
	return type == O2IB_MSG_PUT_REQ || type == O2IB_MSG_GET_REQ;
}

/* Whether it carries the header of a message of the layer above. */
static inline bool o2ib_starts_message(u8 type)
{
	return type == O2IB_MSG_IMMEDIATE || o2ib_is_request(type);
}

void o2ib_credits_init(struct o2ib_credits *cr, const struct o2ib_terms *terms,
		       u32 wanted_depth, u32 wanted_mark);

bool o2ib_credits_allow(const struct o2ib_credits *cr, u8 type);
bool o2ib_credits_want_noop(const struct o2ib_credits *cr, bool keepalive);
u8 o2ib_credits_sent(struct o2ib_credits *cr, u8 type);
void o2ib_credits_completed(struct o2ib_credits *cr, u8 type);

enum o2ib_fault o2ib_credits_received(struct o2ib_credits *cr, u8 type,
				      u8 returned);
void o2ib_credits_reposted(struct o2ib_credits *cr, u8 type);

#endif
