// SPDX-License-Identifier: GPL-2.0
#include "negotiate.h"

/* A hello has no credits to return, so stock sends 0 in that byte and never reads it. */
#define FEATURES_TAG		0xa0
#define FEATURES_TAG_MASK	0xf0

u8 o2ib_features_byte(u8 features)
{
	return features ? FEATURES_TAG | features : 0;
}

/* Those of our features that the sender of a CONNREQ or CONNACK has too. */
u8 o2ib_features_of(const struct o2ib_msg *hello)
{
	if ((hello->credits & FEATURES_TAG_MASK) != FEATURES_TAG)
		return 0;
	return hello->credits & O2IB_FEATURES;
}

/* The most that a node with a depth limit of @depth takes in @version. */
struct o2ib_terms o2ib_terms_for(u16 version, u16 depth)
{
	if (version == O2IB_VERSION_OLD && depth > O2IB_DEPTH_OLD)
		depth = O2IB_DEPTH_OLD;

	return (struct o2ib_terms) {
		.version = version,
		.depth = depth,
		.frags = O2IB_FRAGS_MAX,
		.msg_size = O2IB_MSG_SIZE,
	};
}

static enum o2ib_fault judge_terms(const struct o2ib_terms *terms,
				   const struct o2ib_terms *limit)
{
	if (terms->depth > limit->depth || terms->depth < O2IB_DEPTH_MIN)
		return O2IB_FAULT_DEPTH;
	if (terms->frags > limit->frags || !terms->frags)
		return O2IB_FAULT_FRAGS;
	if (terms->msg_size > limit->msg_size)
		return O2IB_FAULT_MSG_SIZE;
	return O2IB_FAULT_NONE;
}

/**
 * o2ib_judge_request() - judge a well-formed request for one of our NIDs
 * @req: the request
 * @stamp: the interface's stamp
 * @depth: the deepest queue that it allows
 * @rej: filled with the limits that any reject of this request must carry
 *
 * A request is taken whole or rejected. Stock would accept a CONNACK with a
 * lower depth, but it then frees its receives by the wrong size.
 *
 * Return: the verdict, before any other connection with the peer is weighed.
 */
struct o2ib_verdict o2ib_judge_request(const struct o2ib_msg *req, u64 stamp,
				       u16 depth, struct o2ib_reject *rej)
{
	bool old = req->terms.version == O2IB_VERSION_OLD;
	enum o2ib_fault fault;

	rej->stamp = stamp;
	rej->allowed = o2ib_terms_for(req->terms.version, depth);
	if (req->dst.stamp && req->dst.stamp != stamp) {
		rej->allowed.version = O2IB_VERSION;
		return o2ib_verdict(O2IB_REJ_CONN_STALE, O2IB_FAULT_STAMP);
	}
	if (req->type != O2IB_MSG_CONNREQ)
		return o2ib_verdict(O2IB_REJ_FATAL, O2IB_FAULT_TYPE);
	/* LNet believes what the driver says of a neighbour's network. */
	if (req->src.nid >> 32 != req->dst.nid >> 32)
		return o2ib_verdict(O2IB_REJ_FATAL, O2IB_FAULT_NID);

	fault = judge_terms(&req->terms, &rej->allowed);
	if (fault == O2IB_FAULT_DEPTH && !old)
		return o2ib_verdict(O2IB_REJ_MSG_QUEUE_SIZE, fault);
	if (fault == O2IB_FAULT_FRAGS && !old)
		return o2ib_verdict(O2IB_REJ_RDMA_FRAGS, fault);
	return o2ib_verdict(fault ? O2IB_REJ_FATAL : O2IB_REJ_NONE, fault);
}

/* The key that Lustre 2.16 and later compare, on a little-endian host. */
static u32 race_hash(u64 nid)
{
	return (u32)(nid >> 32) ^ swab32(o2ib_nid_addr(nid));
}

/*
 * Up to 2.15 the lower NID loses, and from 2.16 the lower hash. The wire does
 * not say which rule the peer follows. Two accepts make a harmless second
 * connection and two rejects a loop, so reject only where both rules agree.
 */
bool o2ib_loses_race(u64 initiator, u64 acceptor)
{
	return initiator < acceptor && race_hash(initiator) < race_hash(acceptor);
}

/*
 * Prepare @offer for a new round of dialling. Limits that the peer has taught
 * us are kept, which saves a reject. Its stamp goes with them, so that we are
 * told if it has restarted and may now allow more.
 */
void o2ib_offer_renew(struct o2ib_offer *offer, u16 depth)
{
	const struct o2ib_terms *terms = &offer->terms;

	if (offer->stamp && terms->version == O2IB_VERSION && terms->depth <= depth &&
	    (terms->depth < depth || terms->frags < O2IB_FRAGS_MAX))
		return;

	offer->terms = o2ib_terms_for(O2IB_VERSION, depth);
	offer->stamp = 0;
}

static bool lower(u16 *offered, u16 allowed, u16 least)
{
	if (allowed >= *offered || allowed < least)
		return false;
	*offered = allowed;
	return true;
}

/**
 * o2ib_offer_amend() - learn from a reject
 * @offer: what was rejected; changed to what should be tried next
 * @rej: the reject
 * @depth: the deepest queue that this end wants
 *
 * Return: whether another attempt can succeed.
 */
bool o2ib_offer_amend(struct o2ib_offer *offer, const struct o2ib_reject *rej,
		      u16 depth)
{
	u16 version = rej->allowed.version;
	bool other_version = version != offer->terms.version;
	/* Version 0x11 promises nothing beyond the reason. */
	bool trusted = version == O2IB_VERSION;
	bool retry;

	switch (rej->reason) {
	case O2IB_REJ_CM_STALE:
		return true;
	case O2IB_REJ_CONN_RACE:
		retry = true;
		break;
	case O2IB_REJ_CONN_STALE:
		if (offer->stamp && offer->stamp != rej->stamp)
			offer->terms = o2ib_terms_for(version, depth);
		retry = true;
		break;
	case O2IB_REJ_CONN_UNCOMPAT:
		retry = other_version;
		break;
	case O2IB_REJ_FATAL:
		retry = other_version && version == O2IB_VERSION_OLD;
		break;
	case O2IB_REJ_MSG_QUEUE_SIZE:
		retry = trusted &&
			lower(&offer->terms.depth, rej->allowed.depth, O2IB_DEPTH_MIN);
		break;
	case O2IB_REJ_RDMA_FRAGS:
		retry = trusted && lower(&offer->terms.frags, rej->allowed.frags, 1);
		break;
	default:
		retry = false;
	}
	if (!retry)
		return false;

	if (other_version)
		offer->terms = o2ib_terms_for(version, depth);
	offer->stamp = trusted ? rej->stamp : 0;
	return true;
}

enum o2ib_fault o2ib_judge_ack(const struct o2ib_msg *ack,
			       const struct o2ib_terms *offered,
			       const struct o2ib_end *local)
{
	if (ack->type != O2IB_MSG_CONNACK)
		return O2IB_FAULT_TYPE;
	if (ack->terms.version != offered->version)
		return O2IB_FAULT_VERSION;
	if (ack->dst.nid != local->nid)
		return O2IB_FAULT_NID;
	if (ack->dst.stamp != local->stamp)
		return O2IB_FAULT_STAMP;
	return judge_terms(&ack->terms, offered);
}
