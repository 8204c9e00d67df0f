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

static inline void o2ib_credits_completed(struct o2ib_credits *cr, u8 type)
{
	if (type == O2IB_MSG_NOOP)
		cr->noops--;
}

static inline bool o2ib_costs_credit(const struct o2ib_credits *cr, u8 type)
{
	return o2ib_starts_message(type) || (type == O2IB_MSG_NOOP && cr->old);
}

static inline bool o2ib_answers_request(u8 type)
{
	return type == O2IB_MSG_PUT_ACK || type == O2IB_MSG_PUT_NAK ||
	       type == O2IB_MSG_GET_DONE;
}

/* Account for a message that is being posted. Returns the credits it carries. */
static __always_inline u8 o2ib_credits_sent(struct o2ib_credits *cr, u8 type)
{
	u8 carried;

	if (o2ib_costs_credit(cr, type))
		cr->send--;
	if (o2ib_is_request(type))
		cr->reserved--;
	if (o2ib_answers_request(type))
		cr->asked--;
	if (type == O2IB_MSG_NOOP)
		cr->noops++;
	/* No PUT_DONE will come, so the PUT_REQ's receive is free after all. */
	if (type == O2IB_MSG_PUT_NAK)
		cr->owed++;

	carried = (u8)cr->owed;
	cr->lent -= carried;
	cr->owed = 0;
	return carried;
}

/*
 * Account for a message that has arrived. Holding the peer to its credits is
 * what bounds the memory that it can make us use.
 */
static __always_inline enum o2ib_fault o2ib_credits_received(struct o2ib_credits *cr, u8 type,
							     u8 returned)
{
	if (cr->send + returned > cr->depth)
		return O2IB_FAULT_CREDITS;
	if (o2ib_costs_credit(cr, type) && ++cr->lent > cr->depth)
		return O2IB_FAULT_OVERRUN;
	if (o2ib_is_request(type) && ++cr->asked > cr->depth)
		return O2IB_FAULT_OVERRUN;
	cr->send += returned;
	return O2IB_FAULT_NONE;
}

/*
 * The receive that held a @type is posted again. That of a PUT_REQ is promised
 * to the PUT_DONE, so its credit returns with that, or with a PUT_NAK.
 */
static __always_inline void o2ib_credits_reposted(struct o2ib_credits *cr, u8 type)
{
	if (o2ib_answers_request(type))
		cr->reserved++;
	else if (type == O2IB_MSG_PUT_DONE ||
		 (o2ib_costs_credit(cr, type) && type != O2IB_MSG_PUT_REQ))
		cr->owed++;
}

#endif
