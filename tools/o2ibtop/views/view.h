/* SPDX-License-Identifier: GPL-2.0 */
/* A report as tables. */
#ifndef O2IBTOP_VIEWS_VIEW_H
#define O2IBTOP_VIEWS_VIEW_H

#include "table.h"

struct view_kind {
	const char *name;
	const struct table *table;
	unsigned int parts;	/* of enum live_part */
	/* Fills the canvas from its line on. @listing is of @table. */
	void (*draw)(struct canvas *canvas, const struct listing *listing, struct choice *choice);
};

extern const struct view_kind views[VIEWS];
extern const struct table traffic_table, peers_table, conns_table, cqs_table, pool_use_table,
	pools_table, errors_table, rejects_table;

/* Draws a whole frame, and tells @choice where its cursor now is. */
void view_draw(struct canvas *canvas, const struct report *report, struct choice *choice);

/* The chosen view's cursor, or NULL if the canvas is no screen. */
struct cursor *view_cursor(const struct canvas *canvas, struct choice *choice);
void view_overview(struct canvas *canvas, const struct listing *listing, struct choice *choice);
void view_pools(struct canvas *canvas, const struct listing *listing, struct choice *choice);
void view_errors(struct canvas *canvas, const struct listing *listing, struct choice *choice);
void view_detail(struct canvas *canvas, const struct report *report, const struct choice *choice);
void view_help(struct canvas *canvas, const struct report *report, const struct choice *choice);

/* Messages, bytes and latency, each with its trend, on a line of its own. */
void view_trends(struct canvas *canvas, const struct traffic *traffic);

/* The one term that a reject was about, or else whatever is known. */
struct text reject_terms(const struct top_reject_key *key);
/* Why there is no recording, or NULL if there is one. */
const char *recorder_problem(const struct live *live);
/* Events that the recorder no longer has, of the rings that errors go to. */
__u64 recorder_overwritten(const struct live *live);

#endif
