/* SPDX-License-Identifier: GPL-2.0 */
/* What "status", "peers", "conns" and "pools" share. */
#ifndef O2IBCTL_STATUS_LISTING_H
#define O2IBCTL_STATUS_LISTING_H

#include "common/base.h"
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

	/* The command fills in the rest. */
	enum o2ib_genl_command command;	/* for peers, or for connections */
	struct driver_table table;
	/* Optional: adds to @object what is worked out from @row. */
	void (*extend)(struct json_object *object, const struct driver_row *row,
		       const void *context);
	const void *context;
};

/* Reads "[PATTERN] [--view NAME] [--json]". Exits on a usage error, and after --help. */
struct listing listing_options(int argc, char **argv, const struct view *views, const char *help);

/* The driver's rows, which the caller frees. Exits, having complained, if it cannot read them. */
struct driver_table listing_read(enum o2ib_genl_command command);
/* The same, added to @root as the array @key. Only for what a node has few of. */
struct json_object *listing_json(struct json_object *root, const char *key,
				 enum o2ib_genl_command command);

/*
 * Prints the rows in the chosen view, or @root with them as the array @key. Frees
 * both. Returns an exit status.
 */
int listing_print(struct listing *listing, struct json_object *root, const char *key);

#endif
