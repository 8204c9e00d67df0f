// SPDX-License-Identifier: GPL-2.0
/* The frame around the tables, and how they share its height. */
#include <string.h>
#include <sys/utsname.h>

#include "view.h"

/* The title, a blank line above each lower table, and the two at the foot. */
#define FRAME_LINES	5
#define FIXED_LINES	(FRAME_LINES + PEERS_HEADING_LINES + POOLS_HEADING_LINES + \
			 REJECTS_HEADING_LINES)

enum { PEERS, POOLS, REJECTS, TABLES };

/* Deals out the lines in turn, two to the peers for one to each other table. */
static void share_lines(int height, const size_t wanted[TABLES], size_t rows[TABLES])
{
	static const int turns[] = { PEERS, PEERS, REJECTS, POOLS };
	int spare = height - FIXED_LINES - TABLES;
	bool dealt = true;

	for (int table = 0; table < TABLES; table++)
		rows[table] = height ? wanted[table] > 0 : wanted[table];
	while (dealt) {
		dealt = false;
		for (size_t i = 0; i < ARRAY_SIZE(turns) && spare > 0; i++) {
			if (rows[turns[i]] == wanted[turns[i]])
				continue;
			rows[turns[i]]++;
			spare--;
			dealt = true;
		}
	}
}

static struct text describe_time(const struct report *report)
{
	unsigned long up = (unsigned long)(report->elapsed + 0.5);
	struct tm now = {};

	localtime_r(&report->time.tv_sec, &now);
	return format_text("watched %lu:%02lu:%02lu   %02d:%02d:%02d", up / 3600, up / 60 % 60,
			   up % 60, now.tm_hour, now.tm_min, now.tm_sec);
}

static void draw_title(struct canvas *canvas, const struct report *report)
{
	struct text time = describe_time(report);
	size_t peers = report->now->peer_count;
	struct utsname host = {};
	int time_x = canvas->width - (int)strlen(time.s);

	uname(&host);
	canvas_text(canvas, STYLE_TITLE, "o2ibtop");
	canvas_text(canvas, STYLE_STRONG,
		    format_text(" on %.28s", make_printable(host.nodename)).s);
	canvas_text(canvas, STYLE_PLAIN, format_text(", %zu peer%s", peers,
						     peers == 1 ? "" : "s").s);
	if (canvas->x < time_x) {
		while (canvas->x < time_x)
			canvas_text(canvas, STYLE_PLAIN, " ");
		canvas_text(canvas, STYLE_QUIET, time.s);
	}
	canvas_end_line(canvas, STYLE_PLAIN);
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

static void draw_status(struct canvas *canvas, const struct lost_events *lost)
{
	if (canvas->height) {
		canvas_text(canvas, STYLE_TITLE, "q");
		canvas_text(canvas, STYLE_PLAIN, " quit   ");
	}
	if (lost->map_full || lost->unreadable || lost->missed)
		canvas_text(canvas, STYLE_ERROR,
			    format_text("Lost events: map full %s, unreadable %s, missed %s",
					format_count(lost->map_full).s,
					format_count(lost->unreadable).s,
					format_count(lost->missed).s).s);
	if (canvas->x)
		canvas_end_line(canvas, STYLE_PLAIN);
}

void view_draw(struct canvas *canvas, const struct report *report)
{
	const struct snapshot *now = report->now;
	const size_t wanted[TABLES] = { now->peer_count, now->pool_count, now->reject_count };
	size_t rows[TABLES];

	share_lines(canvas->height, wanted, rows);
	draw_title(canvas, report);
	view_peers(canvas, report, rows[PEERS]);
	draw_errors(canvas, &report->overall);
	canvas_end_line(canvas, STYLE_PLAIN);
	view_pools(canvas, report, rows[POOLS]);
	canvas_end_line(canvas, STYLE_PLAIN);
	view_rejects(canvas, report, rows[REJECTS]);
	while (canvas->y < canvas->height - 1)
		canvas_end_line(canvas, STYLE_PLAIN);
	draw_status(canvas, &now->lost);
}
