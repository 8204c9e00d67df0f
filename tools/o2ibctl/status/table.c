// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

#include "common/format.h"
#include "table.h"

#define COLUMNS_MAX 16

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

static void print_cell(const struct column *column, int width, const char *text)
{
	bool last = !column[1].title;

	if (column->show == SHOW_TEXT)
		width = last ? 0 : -width;
	printf("%*s%s", width, text, last ? "\n" : "  ");
}

void table_print(struct json_object *rows, const struct column *columns)
{
	size_t count = json_object_array_length(rows);
	int widths[COLUMNS_MAX] = {};

	for (int i = 0; columns[i].title; i++) {
		widths[i] = (int)strlen(columns[i].title);
		for (size_t n = 0; n < count; n++) {
			struct text text = cell(json_object_array_get_idx(rows, n), &columns[i]);

			if ((int)strlen(text.s) > widths[i])
				widths[i] = (int)strlen(text.s);
		}
		print_cell(&columns[i], widths[i], columns[i].title);
	}
	for (size_t n = 0; n < count; n++)
		for (int i = 0; columns[i].title; i++)
			print_cell(&columns[i], widths[i],
				   cell(json_object_array_get_idx(rows, n), &columns[i]).s);
}
