// SPDX-License-Identifier: GPL-2.0
/* The tables of pools: regions as seen since the start; regions and buffers as the driver counts. */
#include <math.h>
#include <string.h>

#include "view.h"

static struct cell meter(double in_use, double size)
{
	static const char bars[] = "||||||||||";
	const int width = sizeof(bars) - 1;

	if (!size)
		return (struct cell) { .style = STYLE_QUIET, .text = { "(gone)" } };
	/* Rounds up, so that one region in use shows. */
	return (struct cell) {
		.style = in_use < size ? STYLE_SENT : STYLE_WARNING,
		.text = format_text("[%-*.*s]", width, (int)ceil(in_use * width / size), bars),
	};
}

enum { U_DEVICE, U_PARTITION, U_SIZE, U_IN_USE, U_METER, U_GROWN, U_SHRUNK, U_WAITS };

static const struct column use_columns[] = {
	[U_DEVICE]    = { .title = "REGION POOL", .width = -23 },
	[U_PARTITION] = { .title = "CPT", .width = 6 },
	[U_SIZE]      = { .title = "SIZE", .width = 5 },
	[U_IN_USE]    = { .title = "IN USE", .width = 7 },
	[U_METER]     = { .title = " ", .width = -12 },
	[U_GROWN]     = { .title = "GROWN", .width = 6 },
	[U_SHRUNK]    = { .title = "SHRUNK", .width = 7 },
	[U_WAITS]     = { .title = "WAITS", .width = 7 },
	{}
};

static struct cell use_cell(const struct report *report, const void *row, int column)
{
	const struct pool_entry *pool = row;

	(void)report;
	switch (column) {
	case U_DEVICE:
		return cell_name(report_device(pool).s, STYLE_PLAIN);
	case U_PARTITION:
		return cell_exact(pool->key.partition);
	case U_SIZE:
		return cell_count(pool->value.size, STYLE_PLAIN);
	case U_IN_USE:
		return cell_count(pool->value.in_use, STYLE_PLAIN);
	case U_METER:
		return meter(pool->value.in_use, pool->value.size);
	case U_GROWN:
		return cell_count((double)pool->value.grown, STYLE_PLAIN);
	case U_SHRUNK:
		return cell_count((double)pool->value.shrunk, STYLE_PLAIN);
	default:
		return cell_count(pool->value.waits, STYLE_WARNING);
	}
}

static struct rows use_rows(const struct report *report)
{
	const struct snapshot *now = report->now;

	return (struct rows) { now->pools, now->pool_count, sizeof(*now->pools) };
}

static int by_key(const void *left, const void *right)
{
	const struct pool_entry *a = left, *b = right;

	return strncmp(a->key.device, b->key.device, sizeof(a->key.device)) ?:
	       COMPARE(a->key.partition, b->key.partition);
}

static __u64 use_id(const void *row)
{
	return id_of_bytes(&((const struct pool_entry *)row)->key, sizeof(struct top_pool_key));
}

const struct table pool_use_table = {
	.columns = use_columns,
	.rows = use_rows,
	.cell = use_cell,
	.order = by_key,
	.id = use_id,
	.empty = "none used yet",
};

enum {
	DEVICE, PARTITION, SIZE, IN_USE, METER, PEAK, WAITS, FAILURES, GROWN, SHRUNK, WAITERS,
	BYTES,
};

static const struct column columns[] = {
	[DEVICE]    = { .title = "DEVICE", .key = "device", .width = -8 },
	[PARTITION] = { .title = "CPT", .key = "partition", .width = 3 },
	[SIZE]	    = { .title = "SIZE", .key = "size", .width = 5 },
	[IN_USE]    = { .title = "IN USE", .key = "in-use", .width = 6 },
	[METER]	    = { .title = " ", .width = -12 },
	[PEAK]	    = { .title = "PEAK", .key = "peak", .width = 4 },
	[WAITS]	    = { .title = "WAITS", .key = "waits", .width = 5 },
	[FAILURES]  = { .title = "FAILED", .key = "failed", .width = 6 },
	[GROWN]	    = { .title = "GROWN", .key = "grown", .width = 5 },
	[SHRUNK]    = { .title = "SHRUNK", .key = "shrunk", .width = 6 },
	[WAITERS]   = { .title = "WAITING", .key = "waiting", .width = 7 },
	[BYTES]	    = { .title = "MEMORY", .key = "memory", .width = 8 },
	{}
};

struct count {
	enum o2ib_pool_value value;
	enum style style;
};

static struct cell pool_cell(const struct report *report, const void *entry, int column)
{
	static const struct count counts[] = {
		[SIZE]	   = { O2IB_POOL_SIZE, STYLE_PLAIN },
		[IN_USE]   = { O2IB_POOL_IN_USE, STYLE_PLAIN },
		[PEAK]	   = { O2IB_POOL_PEAK, STYLE_PLAIN },
		[WAITS]	   = { O2IB_POOL_WAITS, STYLE_WARNING },
		[FAILURES] = { O2IB_POOL_FAILURES, STYLE_ERROR },
		[GROWN]	   = { O2IB_POOL_GROWN, STYLE_PLAIN },
		[SHRUNK]   = { O2IB_POOL_SHRUNK, STYLE_PLAIN },
		[WAITERS]  = { O2IB_POOL_WAITERS, STYLE_WARNING },
	};
	const struct driver_row *row = entry;

	(void)report;
	switch (column) {
	case DEVICE:
		return cell_name(row->device, STYLE_PLAIN);
	case PARTITION:
		return cell_exact(live_number(row, O2IB_POOL_PARTITION));
	case METER:
		if (!row->values[O2IB_POOL_SIZE])
			return cell_name("(empty)", STYLE_WARNING);
		return meter(live_number(row, O2IB_POOL_IN_USE), live_number(row, O2IB_POOL_SIZE));
	case BYTES:
		return cell_number(format_bytes, live_number(row, O2IB_POOL_BYTES), STYLE_PLAIN);
	default:
		return cell_count(live_number(row, counts[column].value), counts[column].style);
	}
}

static struct rows pool_rows(const struct report *report)
{
	const struct driver_table *pools = &report->live.pools;

	return (struct rows) { pools->rows, pools->count, sizeof(*pools->rows) };
}

static int by_device(const void *left, const void *right)
{
	const struct driver_row *a = left, *b = right;

	return strverscmp(a->device, b->device) ?:
	       COMPARE(a->values[O2IB_POOL_PARTITION], b->values[O2IB_POOL_PARTITION]);
}

static __u64 pool_id(const void *entry)
{
	const struct driver_row *row = entry;

	return id_of_bytes(row->device, strlen(row->device)) + row->values[O2IB_POOL_PARTITION];
}

const struct table pools_table = {
	.columns = columns,
	.rows = pool_rows,
	.cell = pool_cell,
	.order = by_device,
	.id = pool_id,
	.empty = "no pools; the first connection on a device makes one",
};

enum {
	B_DEVICE, B_PARTITION, B_SENDS, B_SENDS_IN_USE, B_SEND_WAITS, B_RECEIVES, B_POSTED,
	B_RECEIVES_IN_USE, B_RECEIVE_WAITS, B_SHORTAGES, B_FAILURES,
};

static const struct column buffer_columns[] = {
	[B_DEVICE]	    = { .title = "BUFFERS", .width = -8 },
	[B_PARTITION]	    = { .title = "CPT", .width = 3 },
	[B_SENDS]	    = { .title = "SIZE", .width = 5, .group = "send" },
	[B_SENDS_IN_USE]    = { .title = "IN USE", .width = 6, .group = "send" },
	[B_SEND_WAITS]	    = { .title = "WAITS", .width = 5, .group = "send" },
	[B_RECEIVES]	    = { .title = "SIZE", .width = 5, .group = "receive" },
	[B_POSTED]	    = { .title = "POSTED", .width = 6, .group = "receive" },
	[B_RECEIVES_IN_USE] = { .title = "IN USE", .width = 6, .group = "receive" },
	[B_RECEIVE_WAITS]   = { .title = "WAITS", .width = 5, .group = "receive" },
	[B_SHORTAGES]	    = { .title = "SHORT", .width = 5, .group = "receive" },
	[B_FAILURES]	    = { .title = "FAILED", .width = 6 },
	{}
};

static struct cell buffer_cell(const struct report *report, const void *row, int column)
{
	static const struct count counts[] = {
		[B_SENDS]	    = { O2IB_POOL_SENDS, STYLE_PLAIN },
		[B_SENDS_IN_USE]    = { O2IB_POOL_SENDS_IN_USE, STYLE_PLAIN },
		[B_SEND_WAITS]	    = { O2IB_POOL_SEND_WAITS, STYLE_WARNING },
		[B_RECEIVES]	    = { O2IB_POOL_RECEIVES, STYLE_PLAIN },
		[B_POSTED]	    = { O2IB_POOL_RECEIVES_POSTED, STYLE_PLAIN },
		[B_RECEIVES_IN_USE] = { O2IB_POOL_RECEIVES_IN_USE, STYLE_PLAIN },
		[B_RECEIVE_WAITS]   = { O2IB_POOL_RECEIVE_WAITS, STYLE_WARNING },
		[B_SHORTAGES]	    = { O2IB_POOL_RECEIVE_SHORTAGES, STYLE_WARNING },
		[B_FAILURES]	    = { O2IB_POOL_BUFFER_FAILURES, STYLE_ERROR },
	};

	if (column == B_DEVICE || column == B_PARTITION)
		return pool_cell(report, row, column == B_DEVICE ? DEVICE : PARTITION);
	return cell_count(live_number(row, counts[column].value), counts[column].style);
}

static const struct table buffers_table = {
	.columns = buffer_columns,
	.rows = pool_rows,
	.cell = buffer_cell,
	.order = by_device,
	.id = pool_id,
};

/* The buffers have the same rows as the regions above them, so the two sort and scroll as one. */
void view_pools(struct canvas *canvas, const struct listing *listing, struct choice *choice)
{
	size_t headings = table_heading_lines(&pools_table) + 1 + table_heading_lines(&buffers_table);
	size_t page = since(canvas_room(canvas), headings) / 2 ?: 1;
	struct cursor *cursor = view_cursor(canvas, choice);
	struct listing buffers = *listing;

	table_draw(canvas, listing, page, cursor);
	if (!listing->count)
		return;
	buffers.table = &buffers_table;
	canvas_end_line(canvas, STYLE_PLAIN);
	table_draw(canvas, &buffers, page, cursor);
}
