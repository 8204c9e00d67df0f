// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "common/pattern.h"
#include "listing.h"

_Static_assert((int)O2IB_PEER_NID == (int)O2IB_CONN_PEER, "rows differ in where the peer is");

static const struct view *find_view(const struct view *views, const char *name)
{
	for (; views->name; views++)
		if (!strcmp(views->name, name))
			return views;
	cli_usage_error("there is no view '%s'", name);
}

struct listing listing_options(int argc, char **argv, const struct view *views, const char *help)
{
	static const struct option options[] = {
		{ "view", required_argument, NULL, 'v' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct listing listing = { .view = views };
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1) {
		if (option == 'j')
			listing.json = true;
		else
			listing.view = find_view(views, optarg);
	}
	if (optind < argc)
		listing.pattern = cli_pattern("PATTERN", argv[optind++]);
	cli_no_more(argv + optind);
	return listing;
}

struct json_object *listing_read(struct json_object *root, const char *key,
				 enum o2ib_genl_command command, const char *pattern)
{
	struct json_object *rows = jsonout_array(root, key);
	struct driver_table table;
	int error = driver_read(command, &table);

	if (error)
		exit(driver_complain(error));
	for (size_t i = 0; i < table.count; i++)
		if (pattern_matches(pattern, table.rows[i].values[O2IB_PEER_NID]))
			driver_row_json(jsonout_append(rows), command, &table.rows[i]);
	free(table.rows);
	return rows;
}

int listing_print(const struct listing *listing, struct json_object *root,
		  struct json_object *rows, const char *what)
{
	if (listing->json) {
		jsonout_print(root);
		return cli_flush();
	}
	table_print(rows, listing->view->columns,
		    format_text("no %s%s", what, listing->pattern ? " match" : "").s);
	json_object_put(root);
	return cli_flush();
}
