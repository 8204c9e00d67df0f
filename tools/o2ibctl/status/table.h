/* SPDX-License-Identifier: GPL-2.0 */
/* JSON objects as a table, so that text and JSON cannot disagree. */
#ifndef O2IBCTL_STATUS_TABLE_H
#define O2IBCTL_STATUS_TABLE_H

#include "common/base.h"
#include "common/cli.h"

struct json_object;

enum show { SHOW_TEXT, SHOW_NUMBER, SHOW_HEX, SHOW_BYTES, SHOW_SECONDS, SHOW_NS, SHOW_STAMP };

/* A table has an array of these, ended by one with no title. */
struct column {
	const char *title;
	const char *key;
	enum show show;
};

/* Only the text is kept until the widths are known: there may be 100,000 rows. */
struct table {
	const struct column *columns;
	int *widths;
	struct memory cells;	/* strings, one after another, from the titles on */
	size_t rows;
};

void table_begin(struct table *table, const struct column *columns);
void table_row(struct table *table, struct json_object *row);
/* Prints it, or the line @none if it has no rows; and frees it. */
void table_end(struct table *table, const char *none);

/* All three, for the array @rows. */
void table_print(struct json_object *rows, const struct column *columns, const char *none);

#endif
