// SPDX-License-Identifier: GPL-2.0
/* The table of what has gone wrong lately, from the flight recorder. */
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "view.h"

/* Below the table, for all the fields of the selected event. */
#define FIELD_LINES 4

enum { TIME, PEER, EVENT, GIST };

static const struct column columns[] = {
	[TIME]	= { .title = "TIME", .key = "time", .width = 8 },
	[PEER]	= { .title = "PEER", .key = "peer", .width = -17 },
	[EVENT]	= { .title = "EVENT", .key = "event", .width = -11 },
	[GIST]	= { .title = "WHAT", .width = -10, .fills = true },
	{}
};

/* Each $name stands for that field. */
static const struct {
	const char *event;
	const char *gist;
} gists[] = {
	{ "o2ib_mr_pool_fail",	"$device: no more regions, $in_use of $size in use" },
	{ "o2ib_fastreg_fail",	"$length bytes, $mapped of $asked mapped, $misfit" },
	{ "o2ib_conn_step",	"$step: $cause after $duration_ns" },
	{ "o2ib_conn_error",	"$status on $opcode $msg_type" },
	{ "o2ib_conn_close",	"$cause, by $closer, $aborted aborted" },
	{ "o2ib_peer_restart",	"stamp $new_stamp, was $old_stamp" },
	{ "o2ib_bad_message",	"$fault in $msg_type of $length bytes" },
	{ "o2ib_msg_fail",	"$msg_type in $stage: $health" },
	{ "o2ib_timeout",	"$msg_type in $stage for $age_ns" },
	{ "o2ib_conn_pace",	"$pace: ack in $ack_ns, $stalls stalls" },
	{ "o2ib_link_change",	"$local: $change" },
	{ "o2ib_device_change",	"$device port $port: $change" },
};

static struct text field_text(struct json_object *event, const char *key)
{
	if (strstr(key, "_ns"))
		return format_duration(seconds(event_number(event, key)));
	return format_text("%s", json_object_get_string(json_object_object_get(event, key)) ?: "?");
}

static struct text expand(const char *gist, struct json_object *event)
{
	struct text text = {};
	const char *key;

	while ((key = strchr(gist, '$'))) {
		int length = (int)strspn(key + 1, "abcdefghijklmnopqrstuvwxyz_");

		text = format_text("%s%.*s%s", text.s, (int)(key - gist), gist,
				   field_text(event, format_text("%.*s", length, key + 1).s).s);
		gist = key + 1 + length;
	}
	return format_text("%s%s", text.s, gist);
}

static struct o2ib_rec_terms terms_of(struct json_object *event, const char *side)
{
	return (struct o2ib_rec_terms) {
		.version = event_number(event, format_text("%s_version", side).s),
		.depth = event_number(event, format_text("%s_depth", side).s),
		.frags = event_number(event, format_text("%s_frags", side).s),
		.msg_size = event_number(event, format_text("%s_msg_size", side).s),
	};
}

#define AS_CODE(symbol, value, name) !strcmp(text, name) ? (value) :

static __u16 reason_named(const char *text)
{
	return O2IB_REJECT_REASONS(AS_CODE) O2IB_REJ_NONE;
}

static __u8 fault_named(const char *text)
{
	return O2IB_FAULTS(AS_CODE) O2IB_FAULT_NONE;
}

static struct text gist_of_reject(struct json_object *event)
{
	const struct top_reject_key key = {
		.offered = terms_of(event, "offered"),
		.allowed = terms_of(event, "allowed"),
		.cm_status = json_object_get_int(json_object_object_get(event, "cm_status")),
		.reason = reason_named(event_string(event, "reason")),
		.fault = fault_named(event_string(event, "fault")),
	};
	struct text terms = reject_terms(&key);
	bool any = strcmp(terms.s, "-");

	return format_text("%s %s%s%s", event_number(event, "sent") ? "sent" : "received",
			   event_string(event, "reason"), any ? ", " : "", any ? terms.s : "");
}

static struct text gist_of(struct json_object *event)
{
	const char *name = event_string(event, "event");

	if (!strcmp(name, "o2ib_conn_reject"))
		return gist_of_reject(event);
	for (size_t i = 0; i < ARRAY_SIZE(gists); i++)
		if (!strcmp(name, gists[i].event))
			return expand(gists[i].gist, event);
	return (struct text) {};
}

/* The time of day if it is today, and else the date. */
static struct cell time_cell(const struct report *report, __u64 unix_ns)
{
	const int date = strlen("2026-01-31");
	struct text then = format_time(unix_ns);
	struct text now = format_time(report->time.tv_sec * NSEC_PER_SEC);

	return (struct cell) {
		.style = STYLE_QUIET,
		.value = (double)unix_ns,
		.text = strncmp(then.s, now.s, date) ? format_text("%.*s", date, then.s) :
						       format_text("%.8s", then.s + date + 1),
	};
}

static struct cell error_cell(const struct report *report, const void *row, int column)
{
	const struct error_entry *error = row;

	switch (column) {
	case TIME:
		return time_cell(report, error->unix_ns);
	case PEER:
		return error->peer ? cell_nid(error->peer, STYLE_PLAIN) :
				     cell_name(NULL, STYLE_QUIET);
	case EVENT:
		return cell_name(event_string(error->event, "event") + strlen("o2ib_"),
				 STYLE_WARNING);
	default:
		if (!error->repeats)
			return cell_name(gist_of(error->event).s, STYLE_PLAIN);
		return cell_name(format_text("%sx %s", format_count(error->repeats + 1).s,
					     gist_of(error->event).s).s, STYLE_PLAIN);
	}
}

static struct rows error_rows(const struct report *report)
{
	const struct live *live = &report->live;

	return (struct rows) { live->errors, live->error_count, sizeof(*live->errors) };
}

/* They lie oldest first, by a clock that is never set back. */
static int latest_first(const void *left, const void *right)
{
	return COMPARE(right, left);
}

static __u64 id_of(const void *row)
{
	return ((const struct error_entry *)row)->unix_ns;
}

static __u64 peer_of(const void *row)
{
	return ((const struct error_entry *)row)->peer;
}

const char *recorder_problem(const struct live *live)
{
	switch (live->recorder_error) {
	case 0:
		return NULL;
	case -EACCES:
	case -EPERM:
		return "not allowed to read the flight recorder; run this as root";
	case -ENOENT:
		return "there is no flight recorder; load the driver with recorder_kib above 0";
	default:
		return "cannot read /proc/" O2IB_RECORDER_FILE;
	}
}

__u64 recorder_overwritten(const struct live *live)
{
	const __u64 *lost = live->recording.overwritten;

	return lost[O2IB_RING_ERRORS] + lost[O2IB_RING_CHANGES] + lost[O2IB_RING_REPEATS];
}

static const char *errors_problem(const struct report *report)
{
	return recorder_problem(&report->live);
}

const struct table errors_table = {
	.columns = columns,
	.rows = error_rows,
	.cell = error_cell,
	.order = latest_first,
	.id = id_of,
	.empty = "none",
	.problem = errors_problem,
	.peer = peer_of,
};

static void draw_fields(struct canvas *canvas, struct json_object *event)
{
	char *text = event_text(event), *rest = text;

	for (const char *word; (word = strsep(&rest, " "));) {
		if (canvas->x && canvas->x + (int)strlen(word) > canvas->width)
			canvas_end_line(canvas, STYLE_PLAIN);
		canvas_text(canvas, word == text ? STYLE_STRONG : STYLE_PLAIN, word);
		canvas_text(canvas, STYLE_PLAIN, " ");
	}
	canvas_end_line(canvas, STYLE_PLAIN);
	free(text);
}

void view_errors(struct canvas *canvas, const struct listing *listing, struct choice *choice)
{
	struct cursor *cursor = view_cursor(canvas, choice);
	size_t page = since(canvas_room(canvas), table_heading_lines(listing->table));
	bool fields = cursor && listing->count && page > 2 * (FIELD_LINES + 1);
	const struct error_entry *selected;

	table_draw(canvas, listing, fields ? page - FIELD_LINES - 1 : page, cursor);
	if (!fields)
		return;
	while (canvas_room(canvas) > FIELD_LINES)
		canvas_end_line(canvas, STYLE_PLAIN);
	selected = listing->rows[cursor->index].row;
	draw_fields(canvas, selected->event);
}
