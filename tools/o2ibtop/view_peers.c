// SPDX-License-Identifier: GPL-2.0
/* The table of peers. Its last two columns need a wide terminal. */
#include "view.h"

static const struct column groups[] = {
	{ "", -NID_WIDTH }, { "", 16 }, { "", 16 }, { "", 16 }, { "", 7 }, { "", 20 }, {}
};

static const struct column columns[] = {
	{ "PEER", -NID_WIDTH },
	{ "MSG/s", 6 }, { "BYTES/s", 10 },
	{ "MSG/s", 7 }, { "BYTES/s", 9 },
	{ "MEAN", 8 }, { "P99", 8 },
	{ "ERRORS", 7 },
	{ "SENT", 10 }, { "RECEIVED", 10 },
	{}
};

static void draw_groups(struct canvas *canvas)
{
	static const struct cell cells[] = {
		{},
		{ STYLE_SENT,	  { "---- sent -----" } },
		{ STYLE_RECEIVED, { "-- received ---" } },
		{ STYLE_PLAIN,	  { "--- latency ---" } },
		{},
		{ STYLE_PLAIN,	  { "------ total ------" } },
	};

	canvas_row(canvas, groups, cells);
}

static struct cell amount(struct text (*format)(double), double value, enum style style)
{
	return (struct cell) { value > 0 ? style : STYLE_QUIET, format(value) };
}

static struct cell latency(const struct traffic *traffic, double seconds)
{
	if (!traffic->latency_samples)
		return (struct cell) { STYLE_QUIET, { "-" } };
	return (struct cell) { STYLE_PLAIN, format_duration(seconds) };
}

static void draw_traffic(struct canvas *canvas, struct cell name, const struct traffic *traffic)
{
	const struct cell cells[] = {
		name,
		amount(format_rate, traffic->rates[TOP_SENT_MESSAGES], STYLE_SENT),
		amount(format_bytes, traffic->rates[TOP_SENT_BYTES], STYLE_SENT),
		amount(format_rate, traffic->rates[TOP_RECEIVED_MESSAGES], STYLE_RECEIVED),
		amount(format_bytes, traffic->rates[TOP_RECEIVED_BYTES], STYLE_RECEIVED),
		latency(traffic, traffic->latency_mean),
		latency(traffic, traffic->latency_p99),
		{ traffic->errors ? STYLE_ERROR : STYLE_QUIET, format_count(traffic->errors) },
		amount(format_bytes, (double)traffic->totals[TOP_SENT_BYTES], STYLE_SENT),
		amount(format_bytes, (double)traffic->totals[TOP_RECEIVED_BYTES], STYLE_RECEIVED),
	};

	canvas_row(canvas, columns, cells);
}

void view_peers(struct canvas *canvas, const struct report *report, size_t rows)
{
	draw_groups(canvas);
	canvas_header(canvas, columns, rows, report->now->peer_count);
	draw_traffic(canvas, (struct cell) { STYLE_STRONG, { "all peers" } }, &report->overall);
	for (size_t i = 0; i < rows; i++) {
		const struct traffic *peer = &report->peers[i];
		enum style style = peer->new_errors ? STYLE_ERROR : STYLE_PLAIN;

		draw_traffic(canvas, (struct cell) { style, format_nid(peer->nid) }, peer);
	}
	if (!rows)
		canvas_line(canvas, STYLE_QUIET, "no traffic yet");
}
