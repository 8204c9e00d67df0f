// SPDX-License-Identifier: GPL-2.0
/* One peer: where its messages wait, and the evidence. */
#include <math.h>
#include <stdint.h>

#include "common/hosts.h"
#include "view.h"

/* A stage with less of the time than this gets only its line in the table. */
#define BARS_FROM_SHARE	0.1
#define BAR_WIDTH	50

static void draw_heading(struct canvas *canvas, const struct traffic *peer)
{
	const struct peer_state *state = &peer->state;

	canvas_text(canvas, STYLE_STRONG, format_nid(peer->nid).s);
	if (host_name(peer->nid))
		canvas_text(canvas, STYLE_STRONG, format_text(" (%.24s)", host_name(peer->nid)).s);
	canvas_text(canvas, STYLE_PLAIN, format_text(": %llu connection%s", state->connections,
						     state->connections == 1 ? "" : "s").s);
	if (!isnan(state->silent))
		canvas_text(canvas, STYLE_PLAIN,
			    format_text(", heard %s ago", format_age(state->silent).s).s);
	if (peer->errors)
		canvas_text(canvas, STYLE_ERROR,
			    format_text(", %s error%s", format_count(peer->errors).s,
					peer->errors == 1 ? "" : "s").s);
	if (!isnan(state->close_age) && !state->connections)
		canvas_text(canvas, STYLE_PLAIN,
			    format_text(", %s", o2ib_cause_name(state->last_close)).s);
	canvas_end_line(canvas, STYLE_PLAIN);
}

static void draw_verdict(struct canvas *canvas, const struct detail *detail)
{
	canvas_line(canvas, detail->advice ? STYLE_TITLE : STYLE_STRONG, detail->verdict.s);
	if (detail->advice)
		canvas_line(canvas, STYLE_PLAIN, detail->advice);
	if (isnan(detail->split.shares[PLACE_HERE]))
		return;
	canvas_text(canvas, STYLE_QUIET, format_text("Over %s, %s failed: ",
						     format_duration(detail->window).s,
						     format_count(detail->failed).s).s);
	for (int place = 0; place < PLACES; place++)
		canvas_text(canvas, STYLE_QUIET,
			    format_text("%s%s %.0f%%", place ? ", " : "", place_name(place),
					100 * detail->split.shares[place]).s);
	canvas_end_line(canvas, STYLE_PLAIN);
}

static struct text duration(double value)
{
	return isnan(value) ? format_text("-") : format_duration(value);
}

static const char *whose(int time)
{
	if (time == O2IB_STAGE_CREDIT || time == O2IB_STAGE_SEND_QUEUE)
		return "queue";
	return time == TOP_WHOLE || time == O2IB_STAGE_CONNECTION ? "" :
	       place_name(place_of_stage(time));
}

static void draw_stage(struct canvas *canvas, const struct detail *detail, int time)
{
	const struct histogram *histogram = &detail->times[time];
	double share = detail_share(detail, time);
	enum style style = !histogram->samples ? STYLE_QUIET :
			   time == TOP_WHOLE ? STYLE_STRONG :
			   share > 0.5 ? STYLE_WARNING : STYLE_PLAIN;
	float heights[TOP_BUCKETS];

	for (int i = 0; i < TOP_BUCKETS; i++)
		heights[i] = (float)histogram->buckets[i];
	canvas_text(canvas, style,
		    format_text("%-10s %-6s %5s %7s %7s %5s ", detail_time_name(time), whose(time),
				format_count(histogram->samples).s, duration(histogram->mean).s,
				duration(histogram->p99).s,
				histogram->samples ? format_text("%.0f%%", 100 * share).s : "-").s);
	canvas_spark(canvas, style == STYLE_PLAIN ? STYLE_RECEIVED : style, heights, TOP_BUCKETS);
	canvas_end_line(canvas, STYLE_PLAIN);
}

/* Ten buckets make a factor of 1,024, and the fourth starts at 1,024 ns. */
static void draw_stages(struct canvas *canvas, const struct detail *detail)
{
	canvas_text(canvas, STYLE_HEADER,
		    "STAGE      WHERE  COUNT    MEAN     P99 SHARE    |1us      |1ms      |1s");
	canvas_end_line(canvas, STYLE_HEADER);
	for (int time = 0; time < TOP_TIMES; time++)
		draw_stage(canvas, detail, time);
	canvas_end_line(canvas, STYLE_PLAIN);
}

static void draw_bars(struct canvas *canvas, const struct detail *detail, int time)
{
	const __u64 *buckets = detail->times[time].buckets;
	int first = TOP_BUCKETS, last = -1;
	double largest = 0;

	for (int i = 0; i < TOP_BUCKETS; i++) {
		if (!buckets[i])
			continue;
		first = first < i ? first : i;
		last = i;
		largest = fmax(largest, (double)buckets[i]);
	}
	canvas_end_line(canvas, STYLE_PLAIN);
	canvas_text(canvas, STYLE_HEADER,
		    format_text("STAGE %-12s %6s", detail_time_name(time), "COUNT").s);
	canvas_end_line(canvas, STYLE_HEADER);
	for (int i = first; i <= last; i++) {
		canvas_text(canvas, STYLE_PLAIN,
			    format_text("%7s to %7s %6s ", format_duration(bucket_start(i)).s,
					i + 1 < TOP_BUCKETS ?
					format_duration(bucket_start(i + 1)).s : "more",
					format_count(buckets[i]).s).s);
		canvas_bar(canvas, STYLE_RECEIVED,
			   (int)ceil((double)buckets[i] / largest * BAR_WIDTH));
		canvas_end_line(canvas, STYLE_PLAIN);
	}
}

static void draw_conns(struct canvas *canvas, const struct report *report,
		       const struct choice *choice)
{
	struct listing conns = listing_make(&conns_table, report, choice);

	if (conns.count)
		table_draw(canvas, &conns, SIZE_MAX, NULL);
	listing_free(&conns);
}

void view_detail(struct canvas *canvas, const struct report *report, const struct choice *choice)
{
	const struct detail *detail = &report->detail;
	struct traffic peer = report_peer(report, detail->nid);

	draw_heading(canvas, &peer);
	draw_verdict(canvas, detail);
	canvas_end_line(canvas, STYLE_PLAIN);
	if (!*report->without_bpf.s)
		draw_stages(canvas, detail);
	draw_conns(canvas, report, choice);
	view_trends(canvas, &peer);
	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		if (detail_share(detail, stage) >= BARS_FROM_SHARE)
			draw_bars(canvas, detail, stage);
}
