/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two nodes run the code of lnd/proto against each other, over real bytes, in
 * an order that a seed picks. What the engine does around that code is modelled.
 */
#ifndef O2IB_SIM_H
#define O2IB_SIM_H

#include "lnd/proto/credits.h"
#include "lnd/proto/negotiate.h"

struct sim_node {
	struct o2ib_end self;
	u16 depth;
	u16 mark;
	struct o2ib_terms agreed;
};

/* What has happened over all seeds, to show that the hard cases were reached. */
struct sim_totals {
	u64 steps;
	u64 messages;
	u64 noops;
	u64 races;
	u64 stale;
	u64 lowered;
	u64 old_version;
	u64 last_receives;	/* one of those meant for NOOPs was needed */
	u64 not_ready;		/* a shared queue was empty */
	u64 shortages;
};

extern struct sim_totals totals;

u32 below(u32 limit);
void require(bool holds, const char *otherwise);

/* Each step returns false if it cannot happen now. This runs until none can. */
typedef bool (*sim_step_t)(int side);
void interleave(const sim_step_t *steps, u32 count, u32 most);

void handshake(struct sim_node *nodes);
void traffic(const struct sim_node *nodes);
void crowd(void);

#endif
