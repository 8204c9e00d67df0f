// SPDX-License-Identifier: GPL-2.0
/* The report as one page. page.js draws it from JSON, so no text of a log is ever markup. */
#include <json-c/json.h>
#include <string.h>

#include "common/cli.h"
#include "common/jsonout.h"
#include "postmortem/analysis/timeline.h"
#include "report.h"

/* A browser stays quick with so many. */
#define EVENTS_MAX	50000
#define INCIDENTS_MAX	2000

#define EMBED(symbol, file)								\
	asm(".pushsection .rodata\n" #symbol ": .incbin \"tools/postmortem/report/" file "\"\n"	\
	    ".byte 0\n.popsection")

EMBED(page_style, "page.css");
EMBED(page_body, "page.html");
EMBED(page_script, "page.js");

/* The order in which events get a place on the page. page.js colours them by it. */
enum grade { GRADE_FIRST, GRADE_ERROR, GRADE_CONSEQUENCE, GRADE_STATE, GRADE_ROUTINE, GRADE_COUNT };

static enum grade grade_of(const struct entry *entry)
{
	enum clue_kind kind = entry->clue.kind;

	if (entry->episode && entry->episode->first == entry)
		return GRADE_FIRST;
	if (clue_weight(&entry->clue) >= WEIGHT_HINT || kind == CLUE_EVICTED)
		return GRADE_ERROR;
	if (clue_is_trouble(&entry->clue))
		return GRADE_CONSEQUENCE;
	return kind == CLUE_NOTE || kind == CLUE_DELIVERED ? GRADE_ROUTINE : GRADE_STATE;
}

static void push_number(struct json_object *row, __s64 number)
{
	jsonout_push(row, json_object_new_int64(number));
}

static void add_row(struct json_object *rows, const struct entry *entry)
{
	struct json_object *row = cli_need(json_object_new_array());

	jsonout_push(row, json_object_new_double_s(entry->clue.time,
						   format_text("%.6f", entry->clue.time).s));
	jsonout_push_string(row, timeline_time(entry).s);
	push_number(row, timeline_number(entry));
	push_number(row, entry->stream->node->index);
	push_number(row, grade_of(entry));
	push_number(row, entry->episode ? entry->episode->incident->number : 0);
	jsonout_push_string(row, entry->clue.peer ? format_nid(entry->clue.peer).s : "");
	jsonout_push_string(row, clue_kind_name(entry->clue.kind));
	jsonout_push_string(row, entry->clue.text);
	push_number(row, entry->twin ? (__s64)entry->twin->stream->node->index : -1);
	jsonout_push(rows, row);
}

/* A grade that does not fit is thinned evenly. */
static void add_rows(struct json_object *rows, const struct list *timeline)
{
	size_t counts[GRADE_COUNT] = {}, quotas[GRADE_COUNT], due[GRADE_COUNT], room = EVENTS_MAX;
	const struct entry *entry;

	for_each(entry, timeline)
		counts[grade_of(entry)]++;
	for (int grade = 0; grade < GRADE_COUNT; grade++) {
		quotas[grade] = counts[grade] < room ? counts[grade] : room;
		due[grade] = counts[grade] - 1;
		room -= quotas[grade];
	}
	for_each(entry, timeline) {
		enum grade grade = grade_of(entry);

		due[grade] += quotas[grade];
		if (due[grade] >= counts[grade]) {
			due[grade] -= counts[grade];
			add_row(rows, entry);
		}
	}
}

static void put_data(const struct report *report, FILE *to)
{
	struct json_object *root = report_summary(report, INCIDENTS_MAX);

	jsonout_uint(root, "events_selected", report->timeline.count);
	add_rows(jsonout_array(root, "rows"), &report->timeline);
	/* Inside a script, only "<" can begin markup. */
	for (const char *c = cli_need((void *)json_object_to_json_string_ext(root, 0)); *c; c++) {
		if (*c == '<')
			fputs("\\u003c", to);
		else
			putc_unlocked(*c, to);
	}
	json_object_put(root);
}

void report_html(const struct report *report, FILE *to)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<title>o2ib post-mortem</title>\n",
	      to);
	fprintf(to, "<style>\n%s</style>\n</head>\n<body>\n%s", page_style, page_body);
	fputs("<script type=\"application/json\" id=\"data\">", to);
	put_data(report, to);
	fprintf(to, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", page_script);
}
