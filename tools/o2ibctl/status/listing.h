/* SPDX-License-Identifier: GPL-2.0 */
/* What "status", "peers", "conns" and "pools" share. */
#ifndef O2IBCTL_LISTING_H
#define O2IBCTL_LISTING_H

#include "common/driver.h"
#include "table.h"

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
