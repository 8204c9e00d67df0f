// SPDX-License-Identifier: GPL-2.0
/* With no recorder to read, a peer's row still says how its last connection ended. */
#include "why.h"

static const enum clue_kind kinds[] = {
	[O2IB_CAUSE_NONE]	    = CLUE_NOTE,
	[O2IB_CAUSE_SHUTDOWN]	    = CLUE_CLOSED_HERE,
	[O2IB_CAUSE_OPERATOR]	    = CLUE_CLOSED_HERE,
	[O2IB_CAUSE_DELETED]	    = CLUE_CLOSED_HERE,
	[O2IB_CAUSE_PEER_CLOSED]    = CLUE_CLOSED_BY_PEER,
	[O2IB_CAUSE_PEER_RESTARTED] = CLUE_RESTARTED,
	[O2IB_CAUSE_REJECTED]	    = CLUE_REJECT_OTHER,
	[O2IB_CAUSE_NO_ADDRESS]	    = CLUE_NO_ADDRESS,
	[O2IB_CAUSE_NO_ROUTE]	    = CLUE_NO_ROUTE,
	[O2IB_CAUSE_NO_HANDSHAKE]   = CLUE_NO_HANDSHAKE,
	[O2IB_CAUSE_CM_ERROR]	    = CLUE_CLOSED,
	[O2IB_CAUSE_BAD_MESSAGE]    = CLUE_BAD_MESSAGE,
	[O2IB_CAUSE_TIMEOUT]	    = CLUE_WAIT_UNKNOWN,
	[O2IB_CAUSE_TRANSPORT]	    = CLUE_CLOSED,
	[O2IB_CAUSE_LOCAL_ERROR]    = CLUE_LOCAL_ERROR,
	[O2IB_CAUSE_NO_RESOURCES]   = CLUE_NO_RESOURCES,
	[O2IB_CAUSE_LINK_DOWN]	    = CLUE_LINK_DOWN,
	[O2IB_CAUSE_DEVICE_GONE]    = CLUE_DEVICE_GONE,
	[O2IB_CAUSE_ADDR_CHANGE]    = CLUE_LINK_DOWN,
};

/* The counters tell the last transport error only if all have been of one kind. */
static enum clue_kind transport_error(const __u64 *counters)
{
	bool lost = counters[O2IB_COUNT_UNACKED_SMALL] || counters[O2IB_COUNT_UNACKED_LARGE];
	bool not_ready = counters[O2IB_COUNT_NOT_READY];

	if (lost == not_ready)
		return CLUE_CLOSED;
	return lost ? CLUE_RETRIES : CLUE_NOT_READY;
}

static double time_of(const struct inquiry *inquiry, const struct driver_row *row, int age)
{
	return inquiry->now - (double)row->values[age] / NSEC_PER_SEC;
}

static void add_last_close(struct inquiry *inquiry, const struct driver_row *peer, struct clue clue)
{
	__u64 cause = peer->values[O2IB_PEER_LAST_CAUSE];
	const char *reason = "";

	clue.time = time_of(inquiry, peer, O2IB_PEER_CLOSE_AGE);
	clue.kind = cause < ARRAY_SIZE(kinds) ? kinds[cause] : CLUE_CLOSED;
	if (cause == O2IB_CAUSE_TRANSPORT) {
		clue.kind = transport_error(peer->counters);
	} else if (cause == O2IB_CAUSE_NO_RESOURCES && peer->counters[O2IB_COUNT_REGION_WAITS] &&
		   peer->counters[O2IB_COUNT_TIMEOUTS]) {
		clue.kind = CLUE_WAIT_REGION;
	} else if (cause == O2IB_CAUSE_REJECTED) {
		reason = o2ib_reject_name(peer->values[O2IB_PEER_LAST_REJECT]);
		clue.kind = clue_kind_of_reject(reason);
	}
	why_add(inquiry, clue, "the last connection or attempt ended with: %s%s%s",
		o2ib_cause_name(cause), *reason ? ", " : "", reason);
}

/* Its time is not kept, so it counts only while no connection has ever opened. */
static void add_sent_reject(struct inquiry *inquiry, const struct driver_row *peer,
			    struct clue clue)
{
	const char *reason = o2ib_reject_name(peer->values[O2IB_PEER_LAST_REJECT]);

	if (!peer->counters[O2IB_COUNT_REJECTS_SENT] || peer->counters[O2IB_COUNT_CONNECTIONS])
		return;
	clue.kind = clue_kind_of_reject(reason);
	clue.sent = true;
	why_add(inquiry, clue, "no connection has opened; requests rejected: %llu, the last as %s",
		peer->counters[O2IB_COUNT_REJECTS_SENT], reason);
}

static void add_open(struct inquiry *inquiry, const struct driver_row *conn)
{
	struct clue clue = { .kind = CLUE_OPENED, .local = conn->nid, .peer = inquiry->peer };

	if (conn->values[O2IB_CONN_STATE] != O2IB_STATE_OPEN)
		return;
	/* Its age runs from before the handshake; the peer was heard after that. */
	clue.time = time_of(inquiry, conn, O2IB_CONN_SILENT);
	why_add(inquiry, clue, "the peer was last heard, on connection %llu",
		conn->values[O2IB_CONN_ID]);
}

void why_read_counters(struct inquiry *inquiry)
{
	const struct driver_row *row = NULL;

	while ((row = why_next_row(&inquiry->after.peers, inquiry->peer, row))) {
		struct clue clue = { .local = row->nid, .peer = inquiry->peer };

		inquiry->from_counters = true;
		if (row->values[O2IB_PEER_LAST_CAUSE] != O2IB_UNKNOWN)
			add_last_close(inquiry, row, clue);
		else
			add_sent_reject(inquiry, row, clue);
	}
	while ((row = why_next_row(&inquiry->after.conns, inquiry->peer, row)))
		add_open(inquiry, row);
}
