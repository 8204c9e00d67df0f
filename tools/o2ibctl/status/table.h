/* SPDX-License-Identifier: GPL-2.0 */
/* An array of JSON objects as a table, so that text and JSON cannot disagree. */
#ifndef O2IBCTL_TABLE_H
#define O2IBCTL_TABLE_H

#include "common/base.h"

struct json_object;

enum show { SHOW_TEXT, SHOW_NUMBER, SHOW_HEX, SHOW_BYTES, SHOW_SECONDS, SHOW_NS, SHOW_STAMP };

/* A table is an array of these, ended by one with no title. */
struct column {
	const char *title;
	const char *key;	/* of the row, or of its "counters" */
	enum show show;
};

/* Prints the line @none in place of a table without rows. */
void table_print(struct json_object *rows, const struct column *columns, const char *none);

#endif
