/* SPDX-License-Identifier: GPL-2.0 */
/* Tables: how one is described, and its rows filtered, sorted and drawn. */
#ifndef O2IBTOP_VIEWS_TABLE_H
#define O2IBTOP_VIEWS_TABLE_H

#include "canvas.h"
#include "choice.h"
#include "o2ibtop/data/report.h"

#define COLUMNS_MAX 16

/* Columns that do not fit are left out from the right, all but one that fills. */
struct column {
	const char *title;	/* NULL ends the list */
	const char *key;	/* for --sort; NULL if it cannot be sorted by */
	int width;		/* at least; negative for names, which go left and sort upwards */
	const char *group;	/* a title above this and its like */
	bool fills;		/* the last may take what room is left */
};

/* A number is formatted only if it is drawn, since most are only sorted. */
struct cell {
	enum style style;
	double value;		/* NAN is drawn as "-", and sorts last */
	struct text (*format)(double value);
	const float *trend;
	struct text text;	/* if there is neither of those */
};

struct rows {
	const void *first;
	size_t count;
	size_t size;
};

struct table {
	const struct column *columns;
	struct rows (*rows)(const struct report *report);
	struct cell (*cell)(const struct report *report, const void *row, int column);
	int (*order)(const void *a, const void *b);
	/* What tells a row from the others, from one update to the next. */
	__u64 (*id)(const void *row);
	/* What to say if there are no rows. */
	const char *empty;
	/* These three are optional. The first says why no rows can be had, or gives NULL. */
	const char *(*problem)(const struct report *report);
	__u64 (*peer)(const void *row);
	const void *(*total)(const struct report *report);
};

struct listed {
	const void *row;
	double value;		/* in the sorted column */
};

/* The rows that a choice shows, in its order. */
struct listing {
	const struct table *table;
	const struct report *report;
	struct sort sort;
	struct listed *rows;
	size_t count;
	size_t unfiltered;
};

/* The sort is used only for the table of the chosen view. */
struct listing listing_make(const struct table *table, const struct report *report,
			    const struct choice *choice);
void listing_free(struct listing *listing);
/* Keeps @cursor on a row, and that row among the @page that are shown. */
void listing_place_cursor(const struct listing *listing, struct cursor *cursor, size_t page);

/* The lines above the rows. */
size_t table_heading_lines(const struct table *table);
/* Draws the heading, and up to @page rows or one line if there are none. @cursor may be NULL. */
void table_draw(struct canvas *canvas, const struct listing *listing, size_t page,
		struct cursor *cursor);

/* A number has @style if it is above 0. */
struct cell cell_number(struct text (*format)(double), double value, enum style style);
struct cell cell_count(double count, enum style style);
struct cell cell_exact(double number);
struct cell cell_name(const char *name, enum style style);
struct cell cell_nid(__u64 nid, enum style style);
struct text cell_text(const struct cell *cell);
__u64 id_of_bytes(const void *bytes, size_t size);

#endif
