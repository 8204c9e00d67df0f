// SPDX-License-Identifier: GPL-2.0
/* The table of region pools. */
#include "view.h"

static const struct column columns[] = {
	{ "REGION POOL", -NID_WIDTH },
	{ "CPT", 6 }, { "SIZE", 6 }, { "IN USE", 8 }, { "", -13 },
	{ "GROWN", 7 }, { "SHRUNK", 8 }, { "WAITS", 7 },
	{}
};

static struct cell meter(const struct top_pool *pool)
{
	static const char bars[] = "||||||||||";
	const int width = sizeof(bars) - 1;
	int filled;

	if (!pool->size)
		return (struct cell) { STYLE_QUIET, { "(gone)" } };
	/* Rounds up, so that one region in use shows. */
	filled = (int)(((__u64)pool->in_use * width + pool->size - 1) / pool->size);
	return (struct cell) {
		pool->in_use < pool->size ? STYLE_SENT : STYLE_WARNING,
		format_text("[%-*.*s]", width, filled, bars),
	};
}

static struct cell count(__u64 value, enum style style)
{
	return (struct cell) { value ? style : STYLE_QUIET, format_count(value) };
}

static void draw_pool(struct canvas *canvas, const struct pool_entry *pool)
{
	const struct cell cells[] = {
		{ STYLE_PLAIN, report_device(pool) },
		{ STYLE_PLAIN, format_count(pool->key.partition) },
		count(pool->value.size, STYLE_PLAIN),
		count(pool->value.in_use, STYLE_PLAIN),
		meter(&pool->value),
		count(pool->value.grown, STYLE_PLAIN),
		count(pool->value.shrunk, STYLE_PLAIN),
		count(pool->value.waits, STYLE_WARNING),
	};

	canvas_row(canvas, columns, cells);
}

void view_pools(struct canvas *canvas, const struct report *report, size_t rows)
{
	canvas_header(canvas, columns, rows, report->now->pool_count);
	for (size_t i = 0; i < rows; i++)
		draw_pool(canvas, &report->now->pools[i]);
	if (!rows)
		canvas_line(canvas, STYLE_QUIET, "none used yet");
}
