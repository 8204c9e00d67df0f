// SPDX-License-Identifier: GPL-2.0
/* The two tables of peers: traffic in each direction, and health. */
#include <math.h>

#include "common/hosts.h"
#include "view.h"

static struct rows peer_rows(const struct report *report)
{
	return (struct rows) { report->peers, report->peer_count, sizeof(*report->peers) };
}

static __u64 peer_of(const void *row)
{
	return ((const struct traffic *)row)->nid;
}

static const void *all_peers(const struct report *report)
{
	return &report->overall;
}

static int by_interest(const void *left, const void *right)
{
	const struct traffic *a = left, *b = right;

	return COMPARE(b->new_errors, a->new_errors) ?:
	       COMPARE(b->state.pace.pace, a->state.pace.pace) ?:
	       COMPARE((__u64)traffic_bytes(b), (__u64)traffic_bytes(a)) ?:
	       COMPARE((__u64)traffic_messages(b), (__u64)traffic_messages(a)) ?:
	       COMPARE(b->errors, a->errors) ?:
	       COMPARE(a->nid, b->nid);
}

static struct cell name(const struct report *report, const struct traffic *peer)
{
	if (peer == &report->overall)
		return cell_name("all peers", STYLE_STRONG);
	return cell_nid(peer->nid, peer->new_errors ? STYLE_ERROR :
				   peer->state.pace.pace ? STYLE_WARNING : STYLE_PLAIN);
}

enum {
	T_PEER, T_SENT, T_SENT_BYTES, T_RECEIVED, T_RECEIVED_BYTES, T_MEAN, T_P99, T_ERRORS,
	T_SENT_TOTAL, T_RECEIVED_TOTAL,
};

static const struct column traffic_columns[] = {
	[T_PEER]	   = { .title = "PEER", .key = "peer", .width = -23 },
	[T_SENT]	   = { .title = "MSG/s", .key = "sent", .width = 6, .group = "sent" },
	[T_SENT_BYTES]	   = { .title = "BYTES/s", .key = "sent-bytes", .width = 8,
			       .group = "sent" },
	[T_RECEIVED]	   = { .title = "MSG/s", .key = "received", .width = 6,
			       .group = "received" },
	[T_RECEIVED_BYTES] = { .title = "BYTES/s", .key = "received-bytes", .width = 8,
			       .group = "received" },
	[T_MEAN]	   = { .title = "MEAN", .key = "mean", .width = 8, .group = "latency" },
	[T_P99]		   = { .title = "P99", .key = "p99", .width = 8, .group = "latency" },
	[T_ERRORS]	   = { .title = "ERRORS", .key = "errors", .width = 6 },
	[T_SENT_TOTAL]	   = { .title = "SENT", .key = "sent-total", .width = 9, .group = "total" },
	[T_RECEIVED_TOTAL] = { .title = "RECEIVED", .key = "received-total", .width = 9,
			       .group = "total" },
	{}
};

static struct cell traffic_cell(const struct report *report, const void *row, int column)
{
	const struct traffic *peer = row;

	switch (column) {
	case T_PEER:
		return name(report, peer);
	case T_SENT:
		return cell_number(format_rate, peer->rates[TOP_SENT_MESSAGES], STYLE_SENT);
	case T_SENT_BYTES:
		return cell_number(format_bytes, peer->rates[TOP_SENT_BYTES], STYLE_SENT);
	case T_RECEIVED:
		return cell_number(format_rate, peer->rates[TOP_RECEIVED_MESSAGES], STYLE_RECEIVED);
	case T_RECEIVED_BYTES:
		return cell_number(format_bytes, peer->rates[TOP_RECEIVED_BYTES], STYLE_RECEIVED);
	case T_MEAN:
		return cell_number(format_duration, peer->latency_mean, STYLE_PLAIN);
	case T_P99:
		return cell_number(format_duration, peer->latency_p99, STYLE_PLAIN);
	case T_ERRORS:
		return cell_count((double)peer->errors, STYLE_ERROR);
	case T_SENT_TOTAL:
		return cell_number(format_bytes, (double)peer->totals[TOP_SENT_BYTES], STYLE_SENT);
	default:
		return cell_number(format_bytes, (double)peer->totals[TOP_RECEIVED_BYTES],
				   STYLE_RECEIVED);
	}
}

const struct table traffic_table = {
	.columns = traffic_columns,
	.rows = peer_rows,
	.cell = traffic_cell,
	.order = by_interest,
	.id = peer_of,
	.empty = "no traffic yet",
	.peer = peer_of,
	.total = all_peers,
};

enum {
	P_PEER, P_CONNS, P_MESSAGES, P_BYTES, P_P99, P_WAIT, P_ERRORS, P_HEARD, P_MEAN, P_QUEUED,
	P_PACE, P_HOST, P_CLOSE, P_TREND,
};

static const struct column peer_columns[] = {
	[P_PEER]     = { .title = "PEER", .key = "peer", .width = -17 },
	[P_CONNS]    = { .title = "CONNS", .key = "conns", .width = 5 },
	[P_MESSAGES] = { .title = "MSG/s", .key = "messages", .width = 5 },
	[P_BYTES]    = { .title = "BYTES/s", .key = "bytes", .width = 8 },
	[P_P99]	     = { .title = "P99", .key = "p99", .width = 7 },
	[P_WAIT]     = { .title = "WAIT", .key = "wait", .width = -7 },
	[P_ERRORS]   = { .title = "ERRORS", .key = "errors", .width = 6 },
	[P_HEARD]    = { .title = "HEARD", .key = "heard", .width = 5 },
	[P_MEAN]     = { .title = "MEAN", .key = "mean", .width = 7 },
	[P_QUEUED]   = { .title = "QUEUED", .key = "queued", .width = 6 },
	[P_PACE]     = { .title = "PACE", .key = "pace", .width = -12 },
	[P_HOST]     = { .title = "HOST", .key = "host", .width = -12 },
	[P_CLOSE]    = { .title = "LAST CLOSE", .key = "close", .width = -20 },
	[P_TREND]    = { .title = "TREND", .width = -6, .fills = true },
	{}
};

static struct cell wait_cell(enum place place)
{
	if (place == PLACE_CONNECTING)
		return cell_name("connect", STYLE_WARNING);
	return cell_name(place == PLACE_UNKNOWN ? NULL : place_name(place), STYLE_PLAIN);
}

static struct cell close_cell(const struct peer_state *state)
{
	return cell_name(isnan(state->close_age) ? NULL : o2ib_cause_name(state->last_close),
			 o2ib_cause_is_orderly(state->last_close) ? STYLE_QUIET : STYLE_WARNING);
}

static struct cell peer_cell(const struct report *report, const void *row, int column)
{
	const struct traffic *peer = row;
	const struct peer_state *state = &peer->state;

	switch (column) {
	case P_PEER:
		return name(report, peer);
	case P_CONNS:
		return cell_count((double)state->connections, STYLE_PLAIN);
	case P_MESSAGES:
		return cell_number(format_rate, traffic_messages(peer), STYLE_RECEIVED);
	case P_BYTES:
		return cell_number(format_bytes, traffic_bytes(peer), STYLE_SENT);
	case P_P99:
		return traffic_cell(report, row, T_P99);
	case P_WAIT:
		return wait_cell(peer->wait.most);
	case P_ERRORS:
		return traffic_cell(report, row, T_ERRORS);
	case P_HEARD:
		return cell_number(format_age, state->silent, STYLE_PLAIN);
	case P_MEAN:
		return traffic_cell(report, row, T_MEAN);
	case P_QUEUED:
		return cell_count((double)state->waiting, STYLE_WARNING);
	case P_PACE:
		return cell_name(state->connections ? o2ib_pace_name(state->pace.pace) : NULL,
				 state->pace.pace ? STYLE_WARNING : STYLE_QUIET);
	case P_HOST:
		return cell_name(host_name(peer->nid), STYLE_PLAIN);
	case P_CLOSE:
		return close_cell(state);
	default:
		return (struct cell) { .style = STYLE_SENT, .trend = peer->trends->bytes };
	}
}

const struct table peers_table = {
	.columns = peer_columns,
	.rows = peer_rows,
	.cell = peer_cell,
	.order = by_interest,
	.id = peer_of,
	.empty = "no peers",
	.peer = peer_of,
};
