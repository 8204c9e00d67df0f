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

/* May an IMMEDIATE or a request go? 0x11 keeps its last credit for a NOOP. */
static inline bool o2ib_credits_allow(const struct o2ib_credits *cr, u8 type)
{
	if (o2ib_is_request(type) && !cr->reserved)
		return false;
	return cr->send > (cr->old ? 1 : 0);
}

/* Ask only when no other message can go, since any would carry the credits. */
static inline bool o2ib_credits_want_noop(const struct o2ib_credits *cr, bool keepalive)
{
	if ((cr->owed < cr->mark && !keepalive) || cr->noops >= O2IB_NOOPS_MAX)
		return false;
	return !cr->old || cr->send > (cr->owed ? 0 : 1);
}

u8 o2ib_credits_sent(struct o2ib_credits *cr, u8 type);

static inline void o2ib_credits_completed(struct o2ib_credits *cr, u8 type)
{
	if (type == O2IB_MSG_NOOP)
		cr->noops--;
}

enum o2ib_fault o2ib_credits_received(struct o2ib_credits *cr, u8 type,
				      u8 returned);
void o2ib_credits_reposted(struct o2ib_credits *cr, u8 type);

#endif
