/* SPDX-License-Identifier: GPL-2.0 */
/* The decisions of the handshake, for both roles. */
#ifndef O2IB_NEGOTIATE_H
#define O2IB_NEGOTIATE_H

#include "wire.h"

/* Below 4, stock's credit mark can be 0, and it then sends NOOPs for ever. */
#define O2IB_DEPTH_MIN		4
#define O2IB_DEPTH_MAX		255
#define O2IB_DEPTH_OLD		8	/* the most that version 0x11 allows */

/* Refusals in a row after which the winner of a race gives way. */
#define O2IB_RACES_MAX		20

/* What the next CONNREQ to a peer will say. */
struct o2ib_offer {
	struct o2ib_terms terms;
	u64 stamp;		/* the peer's, or 0 */
};

/* The answer to a CONNREQ. It is accepted if @reason is O2IB_REJ_NONE. */
struct o2ib_verdict {
	enum o2ib_reject_reason reason;
	enum o2ib_fault fault;
};

static inline struct o2ib_verdict o2ib_verdict(enum o2ib_reject_reason reason,
					       enum o2ib_fault fault)
{
	return (struct o2ib_verdict) { .reason = reason, .fault = fault };
}

/* What this driver does beyond stock. See "Extensions" in docs/dev/protocol.md. */
#define O2IB_FEATURE_WHOLE_REPLIES	0x01
#define O2IB_FEATURE_INVALIDATE		0x02
#define O2IB_FEATURES			(O2IB_FEATURE_WHOLE_REPLIES | O2IB_FEATURE_INVALIDATE)

u8 o2ib_features_byte(u8 features);
u8 o2ib_features_of(const struct o2ib_msg *hello);

struct o2ib_terms o2ib_terms_for(u16 version, u16 depth);

struct o2ib_verdict o2ib_judge_request(const struct o2ib_msg *req, u64 stamp,
				       u16 depth, struct o2ib_reject *rej);
bool o2ib_loses_race(u64 initiator, u64 acceptor);

void o2ib_offer_renew(struct o2ib_offer *offer, u16 depth);
bool o2ib_offer_amend(struct o2ib_offer *offer, const struct o2ib_reject *rej,
		      u16 depth);
enum o2ib_fault o2ib_judge_ack(const struct o2ib_msg *ack,
			       const struct o2ib_terms *offered,
			       const struct o2ib_end *local);

#endif
