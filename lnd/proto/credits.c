// SPDX-License-Identifier: GPL-2.0
#include "credits.h"

/* The mark was set for @wanted_depth, and scales to the depth agreed. */
void o2ib_credits_init(struct o2ib_credits *cr, const struct o2ib_terms *terms,
		       u32 wanted_depth, u32 wanted_mark)
{
	bool old = terms->version == O2IB_VERSION_OLD;
	u32 depth = terms->depth;
	u32 mark = wanted_mark * depth / wanted_depth;

	if (mark < depth / 2)
		mark = depth / 2;
	if (mark >= depth || old)
		mark = depth - 1;

	*cr = (struct o2ib_credits) {
		.depth = depth,
		.mark = mark,
		.send = depth,
		.reserved = depth,
		.old = old,
	};
}

static bool costs_credit(const struct o2ib_credits *cr, u8 type)
{
	return o2ib_starts_message(type) || (type == O2IB_MSG_NOOP && cr->old);
}

static bool answers_request(u8 type)
{
	return type == O2IB_MSG_PUT_ACK || type == O2IB_MSG_PUT_NAK ||
	       type == O2IB_MSG_GET_DONE;
}

/* Account for a message that is being posted. Returns the credits it carries. */
u8 o2ib_credits_sent(struct o2ib_credits *cr, u8 type)
{
	u8 carried;

	if (costs_credit(cr, type))
		cr->send--;
	if (o2ib_is_request(type))
		cr->reserved--;
	if (answers_request(type))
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
enum o2ib_fault o2ib_credits_received(struct o2ib_credits *cr, u8 type,
				      u8 returned)
{
	if (cr->send + returned > cr->depth)
		return O2IB_FAULT_CREDITS;
	if (costs_credit(cr, type) && ++cr->lent > cr->depth)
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
void o2ib_credits_reposted(struct o2ib_credits *cr, u8 type)
{
	if (answers_request(type))
		cr->reserved++;
	else if (type == O2IB_MSG_PUT_DONE ||
		 (costs_credit(cr, type) && type != O2IB_MSG_PUT_REQ))
		cr->owed++;
}
