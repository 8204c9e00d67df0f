// SPDX-License-Identifier: GPL-2.0
/* The tables of connections, and of their use of completion queues. */
#include <math.h>

#include "view.h"

static struct rows conn_rows(const struct report *report)
{
	const struct live *live = &report->live;

	return (struct rows) { live->conns, live->conn_rows.count, sizeof(*live->conns) };
}

static __u64 peer_of(const void *row)
{
	return ((const struct conn *)row)->row->values[O2IB_CONN_PEER];
}

static __u64 id_of(const void *row)
{
	return ((const struct conn *)row)->row->values[O2IB_CONN_ID];
}

static int busiest_first(const void *left, const void *right)
{
	const struct conn *a = left, *b = right;

	return COMPARE((__u64)b->bytes, (__u64)a->bytes) ?:
	       COMPARE((__u64)b->completions, (__u64)a->completions) ?:
	       COMPARE(id_of(a), id_of(b));
}

enum {
	C_PEER, C_ID, C_STATE, C_CREDITS, C_QUEUED, C_OLDEST, C_STAGE, C_MESSAGES, C_BYTES, C_AGE,
	C_DEPTH, C_MTU, C_QP, C_DEVICE, C_LOCAL,
};

static const struct column conn_columns[] = {
	[C_PEER]     = { .title = "PEER", .key = "peer", .width = -17 },
	[C_ID]	     = { .title = "CONN", .key = "conn", .width = 4 },
	[C_STATE]    = { .title = "STATE", .key = "state", .width = -7 },
	[C_CREDITS]  = { .title = "CREDITS", .key = "credits", .width = 7 },
	[C_QUEUED]   = { .title = "QUEUED", .key = "queued", .width = 6 },
	[C_OLDEST]   = { .title = "OLDEST", .key = "oldest", .width = 7 },
	[C_STAGE]    = { .title = "STAGE", .key = "stage", .width = -10 },
	[C_MESSAGES] = { .title = "MSG/s", .key = "messages", .width = 5 },
	[C_BYTES]    = { .title = "BYTES/s", .key = "bytes", .width = 8 },
	[C_AGE]	     = { .title = "AGE", .key = "age", .width = 4 },
	[C_DEPTH]    = { .title = "DEPTH", .key = "depth", .width = 5 },
	[C_MTU]	     = { .title = "MTU", .key = "mtu", .width = 4 },
	[C_QP]	     = { .title = "QP", .key = "qp", .width = 5 },
	[C_DEVICE]   = { .title = "DEVICE", .key = "device", .width = -6 },
	[C_LOCAL]    = { .title = "LOCAL", .key = "local", .width = -17 },
	{}
};

static struct cell code(const struct driver_row *row, int value,
			const char *(*name)(unsigned int code), enum style style)
{
	return cell_name(row->values[value] == O2IB_UNKNOWN ? NULL : name(row->values[value]),
			 style);
}

static struct cell credits(const struct driver_row *row)
{
	struct cell cell = cell_exact(live_number(row, O2IB_CONN_SEND_CREDITS));

	cell.style = cell.value == 0 ? STYLE_WARNING : STYLE_PLAIN;
	return cell;
}

static struct cell conn_cell(const struct report *report, const void *entry, int column)
{
	const struct conn *conn = entry;
	const struct driver_row *row = conn->row;
	bool open = row->values[O2IB_CONN_STATE] == O2IB_STATE_OPEN;

	(void)report;
	switch (column) {
	case C_PEER:
		return cell_nid(peer_of(conn), STYLE_PLAIN);
	case C_ID:
		return cell_exact(live_number(row, O2IB_CONN_ID));
	case C_STATE:
		return code(row, O2IB_CONN_STATE, o2ib_state_name,
			    open ? STYLE_PLAIN : STYLE_WARNING);
	case C_CREDITS:
		return credits(row);
	case C_QUEUED:
		return cell_count(live_number(row, O2IB_CONN_QUEUED), STYLE_WARNING);
	case C_OLDEST:
		return cell_number(format_duration, live_seconds(row, O2IB_CONN_OLDEST_AGE),
				   STYLE_PLAIN);
	case C_STAGE:
		return code(row, O2IB_CONN_OLDEST_STAGE, o2ib_stage_name, STYLE_PLAIN);
	case C_MESSAGES:
		return cell_number(format_rate, conn->messages, STYLE_RECEIVED);
	case C_BYTES:
		return cell_number(format_bytes, conn->bytes, STYLE_SENT);
	case C_AGE:
		return cell_number(format_age, live_seconds(row, O2IB_CONN_AGE), STYLE_PLAIN);
	case C_DEPTH:
		return cell_exact(live_number(row, O2IB_CONN_DEPTH));
	case C_MTU:
		return cell_exact(live_number(row, O2IB_CONN_MTU));
	case C_QP:
		return cell_exact(live_number(row, O2IB_CONN_QP));
	case C_DEVICE:
		return cell_name(row->device, STYLE_PLAIN);
	default:
		return cell_nid(row->nid, STYLE_PLAIN);
	}
}

const struct table conns_table = {
	.columns = conn_columns,
	.rows = conn_rows,
	.cell = conn_cell,
	.order = busiest_first,
	.id = id_of,
	.empty = "no connections",
	.peer = peer_of,
};

enum {
	Q_PEER, Q_ID, Q_VECTOR, Q_CPU, Q_COMPLETIONS, Q_BATCH, Q_LARGEST, Q_DELAY, Q_LONGEST,
	Q_WAKEUPS, Q_PARTITION, Q_DEVICE,
};

static const struct column cq_columns[] = {
	[Q_PEER]	= { .title = "PEER", .key = "peer", .width = -17 },
	[Q_ID]		= { .title = "CONN", .key = "conn", .width = 4 },
	[Q_VECTOR]	= { .title = "VECTOR", .key = "vector", .width = 6 },
	[Q_CPU]		= { .title = "CPU", .key = "cpu", .width = 3 },
	[Q_COMPLETIONS]	= { .title = "CQE/s", .key = "completions", .width = 6 },
	[Q_BATCH]	= { .title = "MEAN", .key = "batch", .width = 5, .group = "batch" },
	[Q_LARGEST]	= { .title = "MAX", .key = "max-batch", .width = 5, .group = "batch" },
	[Q_DELAY]	= { .title = "MEAN", .key = "delay", .width = 8, .group = "delay" },
	[Q_LONGEST]	= { .title = "MAX", .key = "max-delay", .width = 8, .group = "delay" },
	[Q_WAKEUPS]	= { .title = "WAKE/s", .key = "wakeups", .width = 6 },
	[Q_PARTITION]	= { .title = "CPT", .key = "partition", .width = 3 },
	[Q_DEVICE]	= { .title = "DEVICE", .key = "device", .width = -6 },
	{}
};

static struct cell cq_cell(const struct report *report, const void *entry, int column)
{
	const struct conn *conn = entry;
	const struct driver_row *row = conn->row;

	switch (column) {
	case Q_PEER:
		return conn_cell(report, conn, C_PEER);
	case Q_ID:
		return conn_cell(report, conn, C_ID);
	case Q_VECTOR:
		return cell_exact(live_number(row, O2IB_CONN_VECTOR));
	case Q_CPU:
		return cell_exact(live_number(row, O2IB_CONN_CPU));
	case Q_COMPLETIONS:
		return cell_number(format_rate, conn->completions, STYLE_RECEIVED);
	case Q_BATCH:
		return cell_number(format_rate, conn->batch, STYLE_PLAIN);
	case Q_LARGEST:
		return cell_count(live_number(row, O2IB_CONN_LARGEST_BATCH), STYLE_PLAIN);
	case Q_DELAY:
		return cell_number(format_duration, conn->delay, STYLE_PLAIN);
	case Q_LONGEST:
		return cell_number(format_duration, live_seconds(row, O2IB_CONN_LONGEST_DELAY),
				   STYLE_PLAIN);
	case Q_WAKEUPS:
		return cell_number(format_rate, conn->wakeups, STYLE_RECEIVED);
	case Q_PARTITION:
		return cell_exact(live_number(row, O2IB_CONN_PARTITION));
	default:
		return conn_cell(report, conn, C_DEVICE);
	}
}

const struct table cqs_table = {
	.columns = cq_columns,
	.rows = conn_rows,
	.cell = cq_cell,
	.order = busiest_first,
	.id = id_of,
	.empty = "no connections",
	.peer = peer_of,
};
