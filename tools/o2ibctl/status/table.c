// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/format.h"
#include "compat/json.h"
#include "table.h"

#define GAP	"  "

static struct text seconds_text(double seconds)
{
	if (seconds >= 120)
		return format_age(seconds);
	return seconds ? format_duration(seconds) : format_text("0");
}

static struct text cell(struct json_object *row, const struct column *column)
{
	struct json_object *value = json_object_object_get(row, column->key);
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

static void add_cell(struct table *table, int column, const char *text)
{
	int width = (int)strlen(text);

	table->widths[column] = max_t(int, table->widths[column], width);
	fwrite(text, 1, width + 1, table->cells.to);
}

void table_begin(struct table *table, const struct column *columns)
{
	int count = 0;

	while (columns[count].title)
		count++;
	*table = (struct table) {
		.columns = columns, .widths = cli_need(calloc(count + 1, sizeof(int))),
	};
	memory_open(&table->cells);
	for (int i = 0; i < count; i++)
		add_cell(table, i, columns[i].title);
}

void table_row(struct table *table, struct json_object *row)
{
	for (int i = 0; table->columns[i].title; i++)
		add_cell(table, i, cell(row, &table->columns[i]).s);
	table->rows++;
}

/* Returns the cells of the next line. */
static const char *print_line(const struct table *table, const char *text)
{
	for (int i = 0; table->columns[i].title; i++, text += strlen(text) + 1) {
		bool last = !table->columns[i + 1].title;
		int width = table->widths[i];

		if (table->columns[i].show == SHOW_TEXT)
			width = last ? 0 : -width;
		printf("%*s%s", width, text, last ? "\n" : GAP);
	}
	return text;
}

void table_end(struct table *table, const char *none)
{
	const char *text = memory_close(&table->cells);

	if (!table->rows)
		puts(none);
	for (size_t line = 0; table->rows && line <= table->rows; line++)
		text = print_line(table, text);
	free(table->cells.bytes);
	free(table->widths);
}

void table_print(struct json_object *rows, const struct column *columns, const char *none)
{
	struct table table;

	table_begin(&table, columns);
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		table_row(&table, json_object_array_get_idx(rows, i));
	table_end(&table, none);
}
