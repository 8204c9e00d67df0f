// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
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

struct driver_table listing_read(enum o2ib_genl_command command)
{
	struct driver_table table;
	int error = driver_read(command, &table);

	if (error)
		exit(driver_complain(error));
	return table;
}

struct json_object *listing_json(struct json_object *root, const char *key,
				 enum o2ib_genl_command command)
{
	struct json_object *rows = jsonout_array(root, key);
	struct driver_table table = listing_read(command);

	for (size_t i = 0; i < table.count; i++)
		driver_row_json(jsonout_append(rows), command, &table.rows[i]);
	free(table.rows);
	return rows;
}

/* The row after @row, or the first, that the pattern matches. */
static const struct driver_row *next_row(const struct listing *listing,
					 const struct driver_row *row)
{
	const struct driver_table *table = &listing->table;

	for (size_t i = row ? row - table->rows + 1 : 0; i < table->count; i++)
		if (pattern_matches(listing->pattern, table->rows[i].values[O2IB_PEER_NID]))
			return &table->rows[i];
	return NULL;
}

static void fill_array(struct json_object *array, const void *context)
{
	const struct listing *listing = context;
	const struct driver_row *row = NULL;

	while ((row = next_row(listing, row))) {
		struct json_object *object = jsonout_append(array);

		driver_row_json(object, listing->command, row);
		if (listing->extend)
			listing->extend(object, row, listing->context);
		jsonout_drain(array);
	}
}

static void print_view(const struct listing *listing, const char *what)
{
	const struct driver_row *row = NULL;
	struct table table;

	table_begin(&table, listing->view->columns);
	while ((row = next_row(listing, row))) {
		struct json_object *object = jsonout_new();

		for (const struct column *column = table.columns; column->title; column++)
			driver_field_json(object, listing->command, row, column->key);
		if (listing->extend)
			listing->extend(object, row, listing->context);
		table_row(&table, object);
		json_object_put(object);
	}
	table_end(&table, format_text("no %s%s", what, listing->pattern ? " match" : "").s);
}

int listing_print(struct listing *listing, struct json_object *root, const char *key)
{
	if (listing->json) {
		jsonout_long_array(root, key, fill_array, listing, sizeof(*listing));
		jsonout_print(root);
	} else {
		print_view(listing, key);
		json_object_put(root);
	}
	free(listing->table.rows);
	return cli_flush();
}
