// SPDX-License-Identifier: GPL-2.0
/* Trends, peers, pools and rejects together, and how they share the height. */
#include "view.h"

/* The line of errors, and a blank one above each lower table. */
#define OTHER_LINES	3
#define LABEL_WIDTH	19

enum { PEERS, POOLS, REJECTS, TABLES };

static void draw_trend(struct canvas *canvas, const char *label, struct cell now,
		       const float *trend)
{
	int points = (int)since(canvas->width, LABEL_WIDTH + 1);

	points = points < TREND_LENGTH ? points : TREND_LENGTH;
	canvas_text(canvas, STYLE_QUIET, format_text("%-10s", label).s);
	canvas_text(canvas, STYLE_STRONG, format_text("%9s ", cell_text(&now).s).s);
	canvas_spark(canvas, now.style, trend + TREND_LENGTH - points, points);
	canvas_end_line(canvas, STYLE_PLAIN);
}

void view_trends(struct canvas *canvas, const struct traffic *traffic)
{
	const struct trends *trends = traffic->trends;

	draw_trend(canvas, "Messages/s",
		   cell_number(format_rate, traffic_messages(traffic), STYLE_RECEIVED),
		   trends->messages);
	draw_trend(canvas, "Bytes/s", cell_number(format_bytes, traffic_bytes(traffic), STYLE_SENT),
		   trends->bytes);
	draw_trend(canvas, "Latency",
		   cell_number(format_duration, traffic->latency_mean, STYLE_WARNING),
		   trends->latency);
}

/* Deals out the lines in turn, two to the peers for one to each other table. */
static void share_lines(size_t room, const struct listing lists[TABLES], size_t rows[TABLES])
{
	static const int turns[] = { PEERS, PEERS, REJECTS, POOLS };
	size_t spare = since(room, OTHER_LINES);
	bool dealt = true;

	for (int table = 0; table < TABLES; table++) {
		rows[table] = 1;
		spare = since(spare, table_heading_lines(lists[table].table) + 1);
	}
	while (dealt) {
		dealt = false;
		for (size_t i = 0; i < ARRAY_SIZE(turns) && spare; i++) {
			if (rows[turns[i]] >= lists[turns[i]].count)
				continue;
			rows[turns[i]]++;
			spare--;
			dealt = true;
		}
	}
}

static void draw_errors(struct canvas *canvas, const struct traffic *overall)
{
	static const char *const names[TOP_COUNTERS] = {
		[TOP_FAILED_COMPLETIONS]	= "Errors: completions ",
		[TOP_BAD_MESSAGES]		= ", bad messages ",
		[TOP_REGISTRATION_FAILURES]	= ", registrations ",
		[TOP_ABNORMAL_CLOSES]		= ", abnormal closes ",
	};

	for (int i = TOP_FIRST_ERROR; i < TOP_COUNTERS; i++) {
		canvas_text(canvas, STYLE_QUIET, names[i]);
		canvas_text(canvas, overall->totals[i] ? STYLE_ERROR : STYLE_QUIET,
			    format_count(overall->totals[i]).s);
	}
	canvas_end_line(canvas, STYLE_PLAIN);
}

void view_overview(struct canvas *canvas, const struct listing *listing, struct choice *choice)
{
	const struct report *report = listing->report;
	struct listing lists[TABLES] = {
		[PEERS] = *listing,
		[POOLS] = listing_make(&pool_use_table, report, choice),
		[REJECTS] = listing_make(&rejects_table, report, choice),
	};
	size_t rows[TABLES];

	view_trends(canvas, &report->overall);
	share_lines(canvas_room(canvas), lists, rows);
	table_draw(canvas, listing, rows[PEERS], view_cursor(canvas, choice));
	draw_errors(canvas, &report->overall);
	for (int table = POOLS; table < TABLES; table++) {
		canvas_end_line(canvas, STYLE_PLAIN);
		table_draw(canvas, &lists[table], rows[table], NULL);
		listing_free(&lists[table]);
	}
}
