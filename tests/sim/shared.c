// SPDX-License-Identifier: GPL-2.0
/*
 * Many peers burst into one shared receive queue, as lnd/engine/conn/srq.c keeps
 * it. Buffers come late, and the user holds all that some of the peers send.
 */
#include "lnd/proto/share.h"
#include "sim.h"

#define PEERS_MAX	48

static struct peer {
	u32 unsent;
	u32 credits;		/* for messages, and for answers to this node */
	u32 filled;		/* not yet seen by a thread */
	u32 held;
	bool stuck;
} peers[PEERS_MAX];

static struct o2ib_share share;
static u32 npeers, posted, in_device, spare, armed, relaxes, closes;
static bool waiting, reported;

static void post(void)
{
	posted++;
	require(++in_device <= share.capacity, "a shared queue overflows");
}

static void refill(void)
{
	for (; o2ib_share_lacks(&share, posted) && spare; spare--) {
		share.owned++;
		post();
	}
	waiting = o2ib_share_lacks(&share, posted);
	require(share.owned <= share.promise + share.missing, "there are more receives than were promised");
}

static struct peer *any_peer(int side, bool (*can)(const struct peer *peer))
{
	u32 first = below(npeers);

	for (u32 i = 0; i < npeers; i++) {
		u32 at = (first + i) % npeers;

		if ((int)at % 2 == side && can(&peers[at]))
			return &peers[at];
	}
	return NULL;
}

static bool can_send(const struct peer *peer)
{
	return peer->unsent && peer->credits;
}

static bool has_filled(const struct peer *peer)
{
	return peer->filled;
}

static bool can_give_back(const struct peer *peer)
{
	return peer->held && !peer->stuck;
}

/* One that finds no receive tries again, for ever. */
static bool land(int side)
{
	struct peer *peer = any_peer(side, can_send);

	totals.not_ready += peer && !in_device;
	if (!peer || !in_device)
		return false;
	peer->unsent--;
	peer->credits--;
	peer->filled++;
	if (--in_device < armed) {
		armed = 0;
		reported = true;
	}
	return true;
}

static bool serve(int side)
{
	struct peer *peer = any_peer(side, has_filled);

	if (!peer)
		return false;
	peer->filled--;
	peer->held++;
	if (o2ib_share_is_low(&share, --posted))
		refill();
	return true;
}

static bool give_back(int side)
{
	struct peer *peer = any_peer(side, can_give_back);

	if (!peer)
		return false;
	peer->held--;
	peer->credits++;
	if (o2ib_share_keeps(&share, posted)) {
		post();
	} else {
		share.owned--;
		spare++;
	}
	return true;
}

static bool grow_pool(int side)
{
	if (side || !waiting)
		return false;
	spare += 1 + below(16);
	refill();
	return true;
}

static bool tend(int side)
{
	if (side ? !relaxes : !reported)
		return false;
	if (side) {
		relaxes--;
		o2ib_share_relax(&share);
	} else {
		reported = false;
		totals.shortages++;
		o2ib_share_ran_short(&share);
	}
	refill();
	armed = o2ib_share_limit(&share);
	return true;
}

/* A connection goes, and on some devices takes a receive with it unreported. */
static bool close_one(int side)
{
	if (!closes || o2ib_share_is_worn(&share))
		return false;
	closes--;
	in_device -= side && in_device;
	share.missing++;
	refill();
	return true;
}

static void begin(void)
{
	npeers = 1 + below(PEERS_MAX);
	share = o2ib_share_for((16U << below(7)) - 1);
	posted = in_device = spare = 0;
	reported = false;
	relaxes = below(3);
	closes = below(2) ? below(200) : 0;
	for (u32 i = 0; i < npeers; i++) {
		u32 depth = 2 + below(15);

		share.promise += o2ib_receives_for(depth);
		peers[i] = (struct peer) { below(5 * depth), 2 * depth, .stuck = below(3) };
	}
	refill();
	armed = o2ib_share_limit(&share);
}

void crowd(void)
{
	static const sim_step_t steps[] = { land, serve, give_back, grow_pool, tend, close_one };
	u32 most = 100000;

	begin();
	interleave(steps, ARRAY_SIZE(steps), most);
	for (u32 i = 0; i < npeers; i++) {
		require(peers[i].stuck || !(peers[i].unsent + peers[i].held),
			"held receives starve another peer");
		peers[i].stuck = false;
	}
	require(in_device, "held receives leave none for a message that returns credits");
	interleave(steps, ARRAY_SIZE(steps), most);
	for (u32 i = 0; i < npeers; i++)
		require(!peers[i].unsent && !peers[i].held, "a message of a burst is lost");

	/* Idle, but for one keepalive at a time. */
	relaxes = 8;
	interleave(steps, ARRAY_SIZE(steps), most);
	for (u32 left = share.owned; left; left--) {
		peers[0].unsent = 1;
		require(land(0) && serve(0) && give_back(0), "a keepalive finds no receive");
	}
	require(share.owned <= O2IB_SHARE_BASE + share.missing, "an idle queue does not shrink");
}
