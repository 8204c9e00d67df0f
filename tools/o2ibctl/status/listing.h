/* SPDX-License-Identifier: GPL-2.0 */
/* What "status", "peers", "conns" and "pools" share. */
#ifndef O2IBCTL_STATUS_LISTING_H
#define O2IBCTL_STATUS_LISTING_H

#include "common/base.h"
#include "common/driver.h"

/* An array of JSON objects as a table, so that text and JSON cannot disagree. */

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

/* An array of these ends with one that has no name. The first is the default. */
struct view {
	const char *name;
	const struct column *columns;
};

struct listing {
	bool json;
	const char *pattern;		/* of peers, or NULL */
	const struct view *view;
};

/* Reads "[PATTERN] [--view NAME] [--json]". Exits on a usage error, and after --help. */
struct listing listing_options(int argc, char **argv, const struct view *views, const char *help);

/* Adds the driver's rows to @root, as the array @key. Exits, having complained, if it cannot. */
struct json_object *listing_read(struct json_object *root, const char *key,
				 enum o2ib_genl_command command, const char *pattern);

/* Prints @root, or its @rows in the chosen view; and frees it. Returns an exit status. */
int listing_print(const struct listing *listing, struct json_object *root,
		  struct json_object *rows, const char *what);

#endif
