// SPDX-License-Identifier: GPL-2.0
/* Both nodes dial at once, and either may restart with other limits meanwhile. */
#include "sim.h"

/* A race may be lost many times. A stale stamp and a depth cost one each. */
#define REJECTS_MAX	(O2IB_RACES_MAX + 2)

enum attempt { NONE, REQUESTED, ACCEPTED, REJECTED };

static struct side {
	struct sim_node *node;
	struct o2ib_offer offer;
	enum attempt attempt;
	u8 bytes[O2IB_HELLO_SIZE] ATTRIBUTE(aligned(8));	/* on their way */
	u64 connected_to;	/* the peer's stamp */
	u32 rejects;		/* in this round */
	u32 races_won;
	bool lost_race;
} sides[2];

static u32 upsets;		/* restarts and disconnects still to come */
static u64 last_stamp;
static bool old;

static void boot(struct side *side, struct sim_node *node)
{
	*side = (struct side) { .node = node };
	node->self.stamp = ++last_stamp;
	node->depth = O2IB_DEPTH_MIN + below(below(8) ? 9 : O2IB_DEPTH_MAX - O2IB_DEPTH_MIN + 1);
	node->mark = below(node->depth + 1);
}

static bool is_connected(int side)
{
	return sides[side].connected_to == sides[!side].node->self.stamp;
}

static void write_hello(struct side *dialler, u8 type, struct o2ib_terms terms,
			struct o2ib_end from, struct o2ib_end to)
{
	struct o2ib_msg msg = { .type = type, .terms = terms, .src = from, .dst = to };

	o2ib_seal(dialler->bytes, o2ib_encode(&msg, dialler->bytes));
}

static bool dial(int side)
{
	struct side *me = &sides[side];

	if (me->attempt || is_connected(side))
		return false;
	if (!me->rejects && old)
		me->offer = (struct o2ib_offer) {
			.terms = o2ib_terms_for(O2IB_VERSION_OLD, O2IB_DEPTH_MIN)
		};
	else if (!me->rejects)
		o2ib_offer_renew(&me->offer, me->node->depth);
	write_hello(me, O2IB_MSG_CONNREQ, me->offer.terms, me->node->self,
		    (struct o2ib_end) { sides[!side].node->self.nid, me->offer.stamp });
	me->attempt = REQUESTED;
	return true;
}

static bool judge(int side)
{
	struct side *me = &sides[side], *peer = &sides[!side];
	struct o2ib_reject rej;
	struct o2ib_msg req;

	if (peer->attempt != REQUESTED)
		return false;
	require(!o2ib_decode(peer->bytes, O2IB_HELLO_SIZE, &req), "a request is unreadable");
	rej.reason = o2ib_judge_request(&req, me->node->self.stamp, me->node->depth, &rej).reason;
	if (!rej.reason && me->attempt && o2ib_loses_race(req.src.nid, req.dst.nid) &&
	    ++me->races_won <= O2IB_RACES_MAX) {
		rej.reason = O2IB_REJ_CONN_RACE;
		peer->lost_race = true;
		require(!me->lost_race, "both ends lose the race");
	}
	if (rej.reason) {
		o2ib_reject_encode(&rej, peer->bytes);
		peer->attempt = REJECTED;
		return true;
	}
	me->races_won = 0;
	me->connected_to = req.src.stamp;
	me->node->agreed = req.terms;
	write_hello(peer, O2IB_MSG_CONNACK, req.terms, me->node->self, req.src);
	peer->attempt = ACCEPTED;
	return true;
}

static bool take_reject(int side)
{
	struct side *me = &sides[side];
	struct o2ib_reject rej;

	if (me->attempt != REJECTED)
		return false;
	o2ib_reject_decode(me->bytes, O2IB_REJECT_SIZE, &rej);
	require(o2ib_offer_amend(&me->offer, &rej, me->node->depth), "a dialler gives up");
	require(++me->rejects <= REJECTS_MAX * (1 + last_stamp - 2), "too many rejects");
	totals.races += rej.reason == O2IB_REJ_CONN_RACE;
	totals.stale += rej.reason == O2IB_REJ_CONN_STALE;
	totals.lowered += rej.reason == O2IB_REJ_MSG_QUEUE_SIZE;
	me->attempt = NONE;
	return true;
}

static bool take_ack(int side)
{
	struct side *me = &sides[side];
	struct o2ib_msg ack;

	if (me->attempt != ACCEPTED)
		return false;
	require(!o2ib_decode(me->bytes, O2IB_HELLO_SIZE, &ack) &&
		!o2ib_judge_ack(&ack, &me->offer.terms, &me->node->self), "a CONNACK is refused");
	if (!is_connected(side)) {
		me->connected_to = ack.src.stamp;
		me->node->agreed = ack.terms;
	}
	me->attempt = NONE;
	me->rejects = 0;
	return true;
}

static bool upset(int side)
{
	bool idle = !sides[0].attempt && !sides[1].attempt;

	if (!upsets || (!idle && below(4)))
		return false;
	upsets--;
	if (!idle || below(2)) {
		boot(&sides[side], sides[side].node);
		return true;
	}
	/* The connection closes, and both remember what they have learnt. */
	for (int i = 0; i < 2; i++) {
		sides[i].connected_to = 0;
		sides[i].rejects = 0;
	}
	return true;
}

void handshake(struct sim_node *nodes)
{
	static const sim_step_t steps[] = { dial, judge, take_reject, take_ack, upset };

	last_stamp = 0;
	upsets = below(4);
	old = !below(8);
	for (int i = 0; i < 2; i++) {
		nodes[i].self.nid = o2ib_nid(0, 2 * below(1U << 31) + i);
		boot(&sides[i], &nodes[i]);
	}
	interleave(steps, ARRAY_SIZE(steps), 1000);

	for (int i = 0; i < 2; i++) {
		require(is_connected(i), "no connection");
		require(old || nodes[i].agreed.depth == min(nodes[0].depth, nodes[1].depth),
			"the depth is not the smaller of the two");
	}
	/* Two attempts can both succeed. Traffic takes one of the connections. */
	nodes[1].agreed = nodes[0].agreed;
	totals.old_version += nodes[0].agreed.version == O2IB_VERSION_OLD;
}
