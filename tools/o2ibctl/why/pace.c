// SPDX-License-Identifier: GPL-2.0
/* What the driver's timing says of the peer, and of the others on its interface. */
#include <stdlib.h>

#include "common/cli.h"
#include "diagnosis/slow.h"
#include "why.h"

/* A peer that was timed longer ago than this says nothing of the present. */
#define TIMED_LATELY	10.0
/* Fewer may be two rails of one host, or share a switch. */
#define ALL_OF_AT_LEAST	3

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

struct crowd why_crowd(const struct driver_table *peers, __u64 local)
{
	double *acks = cli_need(calloc(peers->count + 1, sizeof(*acks)));
	struct crowd crowd = {};

	for (size_t i = 0; i < peers->count; i++) {
		struct pace pace = pace_of_row(&peers->rows[i]);

		if (peers->rows[i].nid != local)
			continue;
		crowd.software |= pace.software;
		if (!pace_is_trouble(&pace)) {
			if (pace.ack && pace.age <= TIMED_LATELY)
				acks[crowd.well++] = pace.ack;
		} else if (pace.pace == O2IB_PACE_STARVED) {
			crowd.starved++;
			crowd.starving = pace;
		} else {
			crowd.slow += pace.pace != O2IB_PACE_LATE_ANSWERS;
		}
	}
	qsort(acks, crowd.well, sizeof(*acks), ascending);
	crowd.median_ack = acks[crowd.well / 2];
	free(acks);
	return crowd;
}

const struct crowd *why_crowd_of(const struct inquiry *inquiry, __u64 local)
{
	static const struct crowd none;

	for (size_t i = 0; i < inquiry->port_count; i++)
		if (inquiry->ports[i].iface.nid == local)
			return &inquiry->ports[i].crowd;
	return &none;
}

struct pace why_pace(const struct inquiry *inquiry, __u64 local)
{
	const struct driver_row *row = NULL;

	while ((row = why_next_row(&inquiry->after.peers, inquiry->peer, row)))
		if (row->nid == local)
			return pace_of_row(row);
	return (struct pace) {};
}

bool why_broke_lately(const struct driver_row *peer)
{
	__u64 cause = peer->values[O2IB_PEER_LAST_CAUSE];

	return pace_seconds(peer, O2IB_PEER_CLOSE_AGE) <= TIMED_LATELY &&
	       (cause == O2IB_CAUSE_TRANSPORT ||
		(cause == O2IB_CAUSE_PEER_CLOSED && peer->counters[O2IB_COUNT_FAILED]));
}

/* Only the recorder knows which connection's trouble a steady row has ended. */
static void end_recorded(struct inquiry *inquiry, struct clue steady, const struct pace *pace)
{
	for (size_t i = inquiry->count; i--;) {
		const struct clue *clue = &inquiry->facts[i].clue;

		if (clue->local != steady.local || !(clue_is_pace(clue) || clue->kind == CLUE_STEADY))
			continue;
		steady.conn = clue->conn;
		if (clue->kind != CLUE_STEADY && steady.time > clue->time + TIMED_LATELY)
			why_add(inquiry, steady, "steady again: %s", pace_figures(pace).s);
		return;
	}
}

/* A connection that keeps breaking has no pace. The others show that this node stands still. */
static void share_starving(struct inquiry *inquiry, const struct driver_row *peer)
{
	const struct crowd *crowd = why_crowd_of(inquiry, peer->nid);
	struct clue clue = { .local = peer->nid, .peer = inquiry->peer };

	if (!crowd->starved || !why_broke_lately(peer))
		return;
	clue_set_pace(&clue, &crowd->starving);
	why_add(inquiry, clue, "by the timing of other peers, %s", pace_figures(&crowd->starving).s);
}

void why_read_paces(struct inquiry *inquiry)
{
	const struct driver_row *row = NULL;

	while ((row = why_next_row(&inquiry->after.peers, inquiry->peer, row))) {
		struct clue clue = { .local = row->nid, .peer = inquiry->peer };
		struct pace pace = pace_of_row(row);

		clue_set_pace(&clue, &pace);
		if (!pace_is_trouble(&pace))
			clue.time = inquiry->now - pace.age;
		if (pace.pace != O2IB_PACE_STEADY)
			why_add(inquiry, clue, "%s%s", pace_figures(&pace).s,
				pace.alone ? ", while other peers are well" : "");
		else if (pace.ack)
			end_recorded(inquiry, clue, &pace);
		if (pace.pace != O2IB_PACE_STARVED)
			share_starving(inquiry, row);
	}
}

void why_weigh_crowd(const struct inquiry *inquiry, struct answer *answer)
{
	const struct crowd *crowd = why_crowd_of(inquiry, answer->local);
	struct verdict *verdict = &answer->latest.verdict;

	if (!verdict->count || !answer->latest.live ||
	    !(verdict_causes(verdict) & (FITS(SLOW_PATH) | FITS(PACKET_LOSS))))
		return;
	if (verdict->suspect == inquiry->peer) {
		answer->remark = "Other peers of this interface are well, so look at the peer and its link.";
	} else if (crowd->slow >= ALL_OF_AT_LEAST && !crowd->well) {
		verdict->suspect = answer->local;
		answer->remark = "Every peer that this interface has timed is slow, so look at its own link and switch.";
	} else if (!verdict->suspect) {
		answer->remark = "From here, the fault may be at either end's link or between. Ask on the peer too.";
	}
}
