/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the findings that was asked for, and the forms that it is given in. */
#ifndef POSTMORTEM_REPORT_H
#define POSTMORTEM_REPORT_H

#include <stdio.h>

#include "common/base.h"
#include "postmortem/analysis/incidents.h"

struct json_object;

struct filter {
	const char *nid;		/* a pattern, or NULL */
	struct stamp since, until;	/* STAMP_NONE if not given */
	double before_eviction;		/* seconds; 0 for all times */
};

struct report {
	const struct evidence *evidence;
	struct filter filter;
	bool with_timeline;
	size_t incidents_found;
	struct list incidents;
	struct list timeline;
};

/* Fills the report's lists with what its filter lets through. */
void report_select(struct report *report, const struct list *incidents);

void report_text(const struct report *report, FILE *to);
void report_json(const struct report *report, FILE *to);
void report_html(const struct report *report, FILE *to);
void report_perfetto(const struct report *report, FILE *to);

/* The JSON report without its timeline, and of at most so many @incidents. */
struct json_object *report_summary(const struct report *report, size_t incidents);

/* Writes @before and @object, and frees that. */
void report_put_json(FILE *to, const char *before, struct json_object *object);

/* page.css, page.html and page.js, which html.c builds into the program. */
extern const char page_style[] ATTRIBUTE(visibility("hidden"));
extern const char page_body[] ATTRIBUTE(visibility("hidden"));
extern const char page_script[] ATTRIBUTE(visibility("hidden"));

#endif
