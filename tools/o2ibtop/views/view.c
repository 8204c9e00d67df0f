// SPDX-License-Identifier: GPL-2.0
/* The frame around every view: title, tabs, notices and keys. */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "view.h"

#define NOTICES_MAX 5

struct notices {
	int count;
	struct cell lines[NOTICES_MAX];
};

struct cursor *view_cursor(const struct canvas *canvas, struct choice *choice)
{
	return canvas->screen ? &choice->cursors[choice->view] : NULL;
}

static void draw_table(struct canvas *canvas, const struct listing *listing, struct choice *choice)
{
	table_draw(canvas, listing, since(canvas_room(canvas), table_heading_lines(listing->table)),
		   view_cursor(canvas, choice));
}

const struct view_kind views[VIEWS] = {
	[VIEW_OVERVIEW]	= { "overview",	&traffic_table,	0,		view_overview },
	[VIEW_PEERS]	= { "peers",	&peers_table,	LIVE_PEERS,	draw_table },
	[VIEW_CONNS]	= { "conns",	&conns_table,	LIVE_CONNS,	draw_table },
	[VIEW_CQS]	= { "cqs",	&cqs_table,	LIVE_CONNS,	draw_table },
	[VIEW_POOLS]	= { "pools",	&pools_table,	LIVE_POOLS,	view_pools },
	[VIEW_ERRORS]	= { "errors",	&errors_table,	LIVE_ERRORS,	view_errors },
	[VIEW_REJECTS]	= { "rejects",	&rejects_table,	0,		draw_table },
};

static struct text describe_time(const struct report *report)
{
	unsigned long up = (unsigned long)(report->elapsed + 0.5);
	struct tm now = {};

	localtime_r(&report->time.tv_sec, &now);
	return format_text("watched %lu:%02lu:%02lu   %02d:%02d:%02d", up / 3600, up / 60 % 60,
			   up % 60, now.tm_hour, now.tm_min, now.tm_sec);
}

static void draw_title(struct canvas *canvas, const struct report *report, bool paused)
{
	struct text time = describe_time(report);
	size_t peers = report->peer_count;
	struct utsname host = {};
	int time_x = canvas->width - (int)strlen(time.s);

	uname(&host);
	canvas_text(canvas, STYLE_TITLE, "o2ibtop");
	canvas_text(canvas, STYLE_STRONG,
		    format_text(" on %.28s", make_printable(host.nodename)).s);
	canvas_text(canvas, STYLE_PLAIN,
		    format_text(", %zu peer%s%s", peers, peers == 1 ? "" : "s",
				report->live.parts & LIVE_PEERS ? "" : " seen").s);
	if (paused)
		canvas_text(canvas, STYLE_WARNING, "  PAUSED");
	if (canvas->x < time_x) {
		canvas_pad(canvas, STYLE_PLAIN, time_x);
		canvas_text(canvas, STYLE_QUIET, time.s);
	}
	canvas_end_line(canvas, STYLE_PLAIN);
}

static void draw_tabs(struct canvas *canvas, const struct choice *choice)
{
	for (int view = 0; view < VIEWS; view++) {
		bool chosen = view == (int)choice->view && !choice->peer && !choice->help;

		canvas_text(canvas, chosen ? STYLE_SELECTED : STYLE_TITLE,
			    format_text(" %d", view + 1).s);
		canvas_text(canvas, chosen ? STYLE_SELECTED : STYLE_PLAIN,
			    format_text(" %s ", views[view].name).s);
	}
	canvas_end_line(canvas, STYLE_PLAIN);
}

static void notice(struct notices *notices, enum style style, struct text text)
{
	notices->lines[notices->count++] = (struct cell) { .style = style, .text = text };
}

static void note_choice(struct notices *notices, const struct choice *choice)
{
	const struct sort *sort = &choice->sorts[choice->view];
	struct text order = {};

	if (sort->column || sort->reverse)
		order = format_text("Sorted by %s%s.  ",
				    sort->column ? sort->column->key : "default",
				    sort->reverse ? ", reversed" : "");
	if (*choice->filter && views[choice->view].table->peer)
		order = format_text("%sFilter: %s", order.s, choice->filter);
	if (*order.s)
		notice(notices, STYLE_WARNING, order);
}

static void note_trouble(struct notices *notices, const struct report *report)
{
	const struct lost_events *lost = &report->now->lost;
	int error = report->live.driver_error;

	if (!report->driver_loaded)
		notice(notices, STYLE_WARNING,
		       format_text("The driver is not loaded; waiting for it."));
	else if (error == -ETIMEDOUT)
		notice(notices, STYLE_ERROR,
		       format_text("Netlink is blocked: %s.", driver_why_stuck()));
	else if (error)
		notice(notices, STYLE_ERROR,
		       format_text("Cannot read the driver's state: %s",
				   error == -EIO ? "netlink failed." :
						   "it is stock's, or older than this tool."));
	if (*report->without_bpf.s)
		notice(notices, STYLE_WARNING,
		       format_text("Counters only: %s", report->without_bpf.s));
	if (recorder_overwritten(&report->live))
		notice(notices, STYLE_QUIET,
		       format_text("The recorder has overwritten %s older events.",
				   format_count(recorder_overwritten(&report->live)).s));
	if (lost->map_full || lost->unreadable || lost->missed)
		notice(notices, STYLE_ERROR,
		       format_text("Lost events: map full %s, unreadable %s, missed %s%s",
				   format_count(lost->map_full).s, format_count(lost->unreadable).s,
				   format_count(lost->missed).s,
				   lost->map_full ? "; raise --max-peers" : ""));
}

static void draw_prompt(struct canvas *canvas, const char *draft)
{
	size_t room;

	canvas_text(canvas, STYLE_TITLE, "Filter by NID: ");
	room = since(canvas->width, canvas->x + 1);
	canvas_text(canvas, STYLE_STRONG, draft + since(strlen(draft), room));
	canvas_text(canvas, STYLE_SELECTED, " ");
	if (!*draft)
		canvas_text(canvas, STYLE_QUIET, " as in 192.0.[2-5].*; Enter applies, Esc cancels");
}

static void draw_keys(struct canvas *canvas, const struct choice *choice)
{
	static const char *const in_table[] = {
		"q", "quit", "?", "help", "Enter", "detail", "/", "filter", "< >", "sort",
		"r", "reverse", "p", "pause", NULL
	};
	static const char *const in_detail[] = {
		"q", "quit", "?", "help", "Esc", "back", "Up Down", "scroll", "z", "zero",
		"p", "pause", NULL
	};
	static const char *const in_help[] = { "q", "quit", "Esc", "back", NULL };
	const char *const *key = choice->help ? in_help : choice->peer ? in_detail : in_table;

	for (; *key; key += 2) {
		canvas_text(canvas, STYLE_TITLE, key[0]);
		canvas_text(canvas, STYLE_PLAIN, format_text(" %s   ", key[1]).s);
	}
}

/* Draws it once unseen, to learn how far it can scroll. */
static void draw_scrolled(struct canvas *canvas, const struct report *report, struct choice *choice)
{
	typeof(view_help) *draw = choice->help ? view_help : view_detail;
	struct canvas unseen = { .width = canvas->width, .screen = canvas->screen };
	struct cursor *scroll = &choice->scroll;

	if (scroll->index) {
		draw(&unseen, report, choice);
		if (scroll->index > since(unseen.y, canvas_room(canvas)))
			scroll->index = since(unseen.y, canvas_room(canvas));
	}
	scroll->page = canvas_room(canvas);
	canvas->skip = (int)scroll->index;
	draw(canvas, report, choice);
}

static void draw_body(struct canvas *canvas, const struct report *report, struct choice *choice)
{
	struct listing listing;

	if (choice->help || choice->peer) {
		draw_scrolled(canvas, report, choice);
		return;
	}
	listing = listing_make(views[choice->view].table, report, choice);
	views[choice->view].draw(canvas, &listing, choice);
	listing_free(&listing);
}

void view_draw(struct canvas *canvas, const struct report *report, struct choice *choice)
{
	struct notices notices = {};
	int height = canvas->height;

	if (!choice->help && !choice->peer)
		note_choice(&notices, choice);
	if (!choice->help)
		note_trouble(&notices, report);

	if (canvas->screen)
		canvas->height = (int)since(height, notices.count + 1);
	draw_title(canvas, report, choice->paused);
	if (canvas->screen)
		draw_tabs(canvas, choice);
	draw_body(canvas, report, choice);
	if (canvas->screen)
		canvas->y = canvas->height;
	canvas->height = height;

	for (int i = 0; i < notices.count; i++)
		canvas_line(canvas, notices.lines[i].style, notices.lines[i].text.s);
	if (choice->typing)
		draw_prompt(canvas, choice->draft);
	else if (canvas->screen)
		draw_keys(canvas, choice);
}
