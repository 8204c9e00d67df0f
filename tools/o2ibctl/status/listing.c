// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
#include <libsmartcols/libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "common/pattern.h"
#include "listing.h"

static struct text seconds_text(double seconds)
{
	if (seconds >= 120)
		return format_age(seconds);
	return seconds ? format_duration(seconds) : format_text("0");
}

static struct text cell(struct json_object *row, const struct column *column)
{
	struct json_object *value = json_object_object_get(row, column->key) ?:
		json_object_object_get(json_object_object_get(row, "counters"), column->key);
	struct text text;

	if (!value)
		return format_text("-");
	if (json_object_is_type(value, json_type_boolean))
		return format_text(json_object_get_boolean(value) ? "yes" : "no");

	switch (column->show) {
	case SHOW_HEX:
		return format_text("%#x", json_object_get_int(value));
	case SHOW_BYTES:
		return format_bytes(json_object_get_double(value));
	case SHOW_SECONDS:
		return seconds_text(json_object_get_double(value));
	case SHOW_NS:
		return seconds_text(json_object_get_double(value) / NSEC_PER_SEC);
	case SHOW_STAMP:
		/* Both drivers take the time of day, in microseconds. */
		return format_text("%.19s", format_time(json_object_get_uint64(value) * 1000).s);
	default:
		text = format_text("%s", json_object_get_string(value));
		make_printable(text.s);
		return text;
	}
}

void table_print(struct json_object *rows, const struct column *columns, const char *none)
{
	struct libscols_table *table = cli_need(scols_new_table());

	scols_table_set_column_separator(table, "  ");
	/* A terminal gets what a pipe does. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	for (int i = 0; columns[i].title; i++)
		cli_need(scols_table_new_column(table, columns[i].title, 0,
						columns[i].show == SHOW_TEXT ? 0 : SCOLS_FL_RIGHT));
	for (size_t n = 0; n < json_object_array_length(rows); n++) {
		struct json_object *row = json_object_array_get_idx(rows, n);
		struct libscols_line *line = cli_need(scols_table_new_line(table, NULL));

		for (int i = 0; columns[i].title; i++)
			scols_line_refer_data(line, i, cli_need(strdup(cell(row, &columns[i]).s)));
	}
	if (json_object_array_length(rows))
		scols_print_table(table);
	else
		puts(none);
	scols_unref_table(table);
}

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
