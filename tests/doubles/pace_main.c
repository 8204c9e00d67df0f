// SPDX-License-Identifier: GPL-2.0
/*
 * Runs lnd/proto/pace.c as the driver does, with a tick of a millisecond. A line of input is
 *
 *	CONN PEER POSTED ACKED BYTES FLYING HALTED
 *
 * and each window that ends gives: CONN TIME PACE ALONE ACK_NS USUAL_NS
 *
 * HALTED is 0, or how long before ACKED the node last stood still.
 * With BYTES of 0 the connection breaks at ACKED, and the next send is on a new one.
 * What is sent in no time is taken to come back as briskly.
 */
#include <stdio.h>
#include <stdlib.h>

#include "lnd/proto/pace.h"

#define HZ	1000
#define CONNS	64

static u32 next_number(char **at)
{
	return (u32)strtoul(*at, at, 10);
}

int main(int argc, char **argv)
{
	static struct o2ib_pacer pacers[CONNS];
	static struct o2ib_standing peers[CONNS];
	u32 slow_ms = argc > 1 ? next_number(&argv[1]) : 0;
	struct o2ib_census census = {};
	char line[128];

	while (fgets(line, sizeof(line), stdin)) {
		char *at = line;
		u32 conn = next_number(&at) % CONNS;
		u32 peer = next_number(&at) % CONNS;
		struct o2ib_pacer *pacer = &pacers[conn];
		struct o2ib_stall stall = { O2IB_STALLERS };
		struct o2ib_ack ack;
		u32 ago;

		ack.posted = next_number(&at);
		ack.acked = next_number(&at);
		ack.bytes = next_number(&at);
		ack.flying = next_number(&at);
		ago = next_number(&at);
		ack.halted = ago;
		ack.halted_at = ack.acked - ago;
		if (!ack.bytes) {
			o2ib_pace_broke(&peers[peer], ack.acked);
			pacer->hz = 0;
			continue;
		}
		if (!pacer->hz)
			o2ib_pace_init(pacer, HZ, ack.posted, slow_ms);
		o2ib_pace_sample(pacer, (ack.acked - ack.posted) * 1000000ULL + 1);
		if (!o2ib_pace_prompt(pacer, ack.posted, ack.acked, ack.bytes))
			stall = o2ib_pace_acked(pacer, &ack);
		else
			o2ib_pace_brisk(pacer, O2IB_STALL_ANSWER, ack.bytes);
		if (stall.who != O2IB_STALLERS)
			o2ib_pace_note(pacer, &peers[peer], &stall);
		if (!o2ib_pace_due(pacer))
			continue;
		o2ib_pace_judge(pacer, &peers[peer], &census, slow_ms);
		printf("%u %u %s %d %llu %llu\n", conn, ack.acked, o2ib_pace_name(pacer->view.pace),
		       pacer->view.alone, pacer->view.ack_ns, pacer->view.usual_ns);
	}
	return 0;
}
