// SPDX-License-Identifier: GPL-2.0
/*
 * Messages both ways, with few send slots and few regions. A message is posted,
 * lands in a receive, and then, in either order, completes and is handled.
 */
#include "sim.h"

#define FLIGHT		2048
#define BYTES_MAX	160

enum kind { IMMEDIATE, PUT, GET, KINDS };

static const u8 opening[KINDS] = { O2IB_MSG_IMMEDIATE, O2IB_MSG_PUT_REQ, O2IB_MSG_GET_REQ };

static struct side {
	const struct sim_node *node;
	struct o2ib_credits credits;
	u32 receives;
	u32 slots;
	u32 regions;
	u32 keepalives;		/* still to fall due */
	bool keepalive_due;
	bool stuck;		/* its user takes nothing */

	u32 unsent[KINDS];
	u32 held[KINDS];
	u32 naks, get_dones, put_dones, acks;	/* queued */
	u32 unfinished;

	struct {
		u8 bytes[BYTES_MAX] ATTRIBUTE(aligned(8));
		u32 len;
		u8 type;
	} wire[FLIGHT];
	u32 posted, landed, completed, handled;
} sides[2];

static bool post(int side, u8 type, u32 *queued)
{
	struct side *me = &sides[side];
	struct o2ib_lnet_header header = {
		.type = __cpu_to_le32(type == O2IB_MSG_GET_REQ ? O2IB_LNET_GET : O2IB_LNET_PUT),
	};
	u8 frag[O2IB_FRAG_SIZE] = {};
	struct o2ib_msg msg = {
		.type = type,
		.credits = o2ib_credits_sent(&me->credits, type),
		.terms = me->node->agreed,
		.src = me->node->self,
		.dst = sides[!side].node->self,
		.header = o2ib_starts_message(type) ? &header : NULL,
		.desc = { .nfrags = 1, .frags = frag },
	};
	u32 at = me->posted++ % FLIGHT;

	require(me->posted - me->handled <= FLIGHT, "messages pile up without bound");
	me->wire[at].len = o2ib_encode(&msg, me->wire[at].bytes);
	me->wire[at].type = type;
	me->slots--;
	me->regions -= type == O2IB_MSG_GET_REQ || type == O2IB_MSG_PUT_ACK;
	me->keepalive_due = false;
	if (queued)
		--*queued;
	totals.noops += type == O2IB_MSG_NOOP;
	totals.messages += o2ib_starts_message(type);
	return true;
}

/* In the order of post_next() in lnd/engine/conn/send.c. */
static bool send(int side)
{
	struct side *me = &sides[side];
	u32 first = below(KINDS);

	if (!me->slots)
		return false;
	if (me->put_dones)
		return post(side, O2IB_MSG_PUT_DONE, &me->put_dones);
	if (me->get_dones)
		return post(side, O2IB_MSG_GET_DONE, &me->get_dones);
	if (me->naks)
		return post(side, O2IB_MSG_PUT_NAK, &me->naks);
	if (me->acks && me->regions)
		return post(side, O2IB_MSG_PUT_ACK, &me->acks);
	for (u32 i = 0; i < KINDS; i++) {
		enum kind kind = (first + i) % KINDS;

		if (me->unsent[kind] && (kind != GET || me->regions) &&
		    o2ib_credits_allow(&me->credits, opening[kind]))
			return post(side, opening[kind], &me->unsent[kind]);
	}
	return o2ib_credits_want_noop(&me->credits, me->keepalive_due) &&
	       post(side, O2IB_MSG_NOOP, NULL);
}

static bool land(int side)
{
	struct side *me = &sides[side], *peer = &sides[!side];

	if (peer->landed == peer->posted)
		return false;
	require(me->receives, "a message finds no receive");
	totals.last_receives += --me->receives < O2IB_NOOPS_MAX;
	peer->landed++;
	return true;
}

static bool complete(int side)
{
	struct side *me = &sides[side];

	if (me->completed == me->landed)
		return false;
	o2ib_credits_completed(&me->credits, me->wire[me->completed++ % FLIGHT].type);
	me->slots++;
	return true;
}

static bool repost(struct side *me, u8 type)
{
	me->receives++;
	o2ib_credits_reposted(&me->credits, type);
	return true;
}

static bool handle(int side)
{
	struct side *me = &sides[side], *peer = &sides[!side];
	u32 at = peer->handled % FLIGHT;
	struct o2ib_msg msg;

	if (peer->handled == peer->landed)
		return false;
	peer->handled++;
	require(!o2ib_decode(peer->wire[at].bytes, peer->wire[at].len, &msg),
		"a message is unreadable");
	require(!o2ib_credits_received(&me->credits, msg.type, msg.credits),
		"an honest peer is refused");

	for (u32 kind = 0; kind < KINDS; kind++) {
		if (msg.type == opening[kind]) {
			me->held[kind]++;
			return true;
		}
	}
	me->put_dones += msg.type == O2IB_MSG_PUT_ACK;
	me->regions += msg.type == O2IB_MSG_PUT_DONE || msg.type == O2IB_MSG_GET_DONE;
	me->unfinished -= msg.type == O2IB_MSG_PUT_NAK || msg.type == O2IB_MSG_GET_DONE;
	peer->unfinished -= msg.type == O2IB_MSG_PUT_DONE;
	return repost(me, msg.type);
}

/* The user takes what it holds in any order. */
static bool take(int side)
{
	struct side *me = &sides[side];
	u32 first = below(KINDS);

	for (u32 i = 0; i < KINDS && !me->stuck; i++) {
		enum kind kind = (first + i) % KINDS;

		if (!me->held[kind])
			continue;
		me->held[kind]--;
		if (kind == IMMEDIATE)
			sides[!side].unfinished--;
		else if (kind == GET)
			me->get_dones++;
		else if (below(4))
			me->acks++;
		else
			me->naks++;
		return repost(me, opening[kind]);
	}
	return false;
}

/* It takes an idle time, in which all that was sent has been handled. */
static bool keepalive(int side)
{
	struct side *me = &sides[side];

	if (!me->keepalives || me->handled != me->posted)
		return false;
	me->keepalives--;
	me->keepalive_due = true;
	return true;
}

static void begin(struct side *side, const struct sim_node *node)
{
	u32 depth = node->agreed.depth, kinds = below(8);

	memset(side, 0, offsetof(struct side, wire));
	side->posted = side->landed = side->completed = side->handled = 0;
	side->node = node;
	o2ib_credits_init(&side->credits, &node->agreed, node->depth, node->mark);
	side->receives = o2ib_receives_for(depth);
	side->slots = below(2) ? 2 * depth : depth / 2 + below(depth);
	side->regions = 1 + below(2 * depth);
	side->keepalives = below(4);
	for (u32 kind = 0; kind < KINDS; kind++) {
		side->unsent[kind] = kinds >> kind & 1 ? below(4 * depth) : 0;
		side->unfinished += side->unsent[kind];
	}
}

void traffic(const struct sim_node *nodes)
{
	static const sim_step_t steps[] = { send, land, complete, handle, take, keepalive };
	u32 depth = nodes[0].agreed.depth;

	begin(&sides[0], &nodes[0]);
	begin(&sides[1], &nodes[1]);

	/* A router may hold all that it receives, and must still be able to send. */
	if (nodes[0].agreed.version == O2IB_VERSION && !below(4)) {
		sides[0].stuck = true;
		sides[1].regions += depth;
		interleave(steps, ARRAY_SIZE(steps), 2000 * depth);
		require(!sides[0].unfinished, "a node that holds its receives cannot send");
		sides[0].stuck = false;
	}
	interleave(steps, ARRAY_SIZE(steps), 2000 * depth);

	for (int i = 0; i < 2; i++) {
		const struct o2ib_credits *credits = &sides[i].credits;

		require(!sides[i].unfinished, "deadlock");
		require(credits->send + sides[!i].credits.owed == depth &&
			credits->reserved == depth && !credits->asked && !credits->noops &&
			sides[i].receives == o2ib_receives_for(depth), "a credit is lost");
	}
}
