// SPDX-License-Identifier: GPL-2.0
/* Drawing a table, with columns as wide as what is in them. */
#include <stdlib.h>
#include <string.h>

#include "table.h"

struct layout {
	const struct listing *listing;
	const struct column *columns;
	size_t first, shown;		/* rows */
	struct text title;		/* of the first column */
	int widths[COLUMNS_MAX];	/* without the space before; 0 if left out */
};

static const void *total_of(const struct listing *listing)
{
	return listing->table->total ? listing->table->total(listing->report) : NULL;
}

static struct cell cell_at(const struct listing *listing, const void *row, int column)
{
	return listing->table->cell(listing->report, row, column);
}

static const char *title_of(const struct layout *layout, int column)
{
	return column ? layout->columns[column].title : layout->title.s;
}

static int widen(int width, const char *text)
{
	return width > (int)strlen(text) ? width : (int)strlen(text);
}

static int width_needed(const struct layout *layout, int column)
{
	const struct listing *listing = layout->listing;
	int width = widen(abs(layout->columns[column].width), title_of(layout, column));

	for (size_t i = layout->first; i < layout->first + layout->shown; i++) {
		struct cell cell = cell_at(listing, listing->rows[i].row, column);

		width = widen(width, cell_text(&cell).s);
	}
	return width;
}

/* Only the first column, and one that fills, can be too narrow. */
static void share_width(struct layout *layout, int room)
{
	int last = 0, kept;

	while (layout->columns[last + 1].title)
		last++;
	kept = layout->columns[last].fills ? abs(layout->columns[last].width) + 1 : 0;
	for (int i = 0; i <= last && !layout->columns[i].fills; i++) {
		int width = width_needed(layout, i);

		if (i && width + 1 + kept > room)
			break;
		layout->widths[i] = width;
		room -= width + !!i;
	}
	if (kept && room >= kept)
		layout->widths[last] = room - 1;
}

/* Leaves out whole words, since half a number would mislead. */
static struct text shorten(struct text text, int width)
{
	static const char mark[] = " ...";
	int length = width - (int)strlen(mark);

	if ((int)strlen(text.s) <= width)
		return text;
	while (length > 0 && text.s[length] != ' ')
		length--;
	return format_text("%.*s%s", length, text.s, mark + !length);
}

static void draw_cell(struct canvas *canvas, const struct layout *layout, int column,
		      const struct cell *cell)
{
	int width = layout->widths[column], end = canvas->x + !!column + width;
	int points = width < TREND_LENGTH ? width : TREND_LENGTH;
	struct text text = shorten(cell_text(cell), width);

	if (!width)
		return;
	canvas_pad(canvas, cell->style,
		   end - (layout->columns[column].width < 0 ? width : (int)strlen(text.s)));
	if (cell->trend)
		canvas_spark(canvas, cell->style, cell->trend + TREND_LENGTH - points, points);
	else
		canvas_text(canvas, cell->style, text.s);
	canvas_pad(canvas, cell->style, end);
}

static void draw_row(struct canvas *canvas, const struct layout *layout, const void *row,
		     bool selected)
{
	for (int i = 0; layout->columns[i].title; i++) {
		struct cell cell;

		if (!layout->widths[i])
			continue;
		cell = cell_at(layout->listing, row, i);
		/* In reverse video a chart would hang upside down. */
		if (selected && !cell.trend)
			cell.style = STYLE_SELECTED;
		draw_cell(canvas, layout, i, &cell);
	}
	canvas_end_line(canvas, selected ? STYLE_SELECTED : STYLE_PLAIN);
}

static void draw_header(struct canvas *canvas, const struct layout *layout)
{
	for (int i = 0; layout->columns[i].title; i++) {
		bool sorted = &layout->columns[i] == layout->listing->sort.column;
		struct cell cell = cell_name(title_of(layout, i),
					     sorted ? STYLE_SORTED : STYLE_HEADER);

		draw_cell(canvas, layout, i, &cell);
	}
	canvas_end_line(canvas, STYLE_HEADER);
}

static void draw_group(struct canvas *canvas, const char *title, int start, int end)
{
	static const char rule[] = "--------------------------------";
	int dashes = end - start - (int)strlen(title) - 2;

	if (dashes < 2)
		return;
	canvas_pad(canvas, STYLE_PLAIN, start);
	canvas_text(canvas, STYLE_QUIET,
		    format_text("%.*s %s %.*s", dashes / 2, rule, title, dashes - dashes / 2,
				rule).s);
}

static bool same_group(const struct column *a, const struct column *b)
{
	return a->group && b->group && !strcmp(a->group, b->group);
}

static void draw_groups(struct canvas *canvas, const struct layout *layout)
{
	const struct column *columns = layout->columns;
	int x = layout->widths[0], start = 0;

	for (int i = 1; columns[i].title && layout->widths[i]; i++) {
		if (!same_group(&columns[i - 1], &columns[i]))
			start = x + 1;
		x += 1 + layout->widths[i];
		if (columns[i].group && !same_group(&columns[i], &columns[i + 1]))
			draw_group(canvas, columns[i].group, start, x);
	}
	canvas_end_line(canvas, STYLE_PLAIN);
}

static bool has_groups(const struct table *table)
{
	for (const struct column *column = table->columns; column->title; column++)
		if (column->group)
			return true;
	return false;
}

size_t table_heading_lines(const struct table *table)
{
	return 1 + has_groups(table) + !!table->total;
}

static struct text describe_rows(const struct layout *layout, const struct cursor *cursor)
{
	const char *title = layout->columns->title;
	size_t count = layout->listing->count;

	if (layout->shown == count)
		return format_text("%s", title);
	if (cursor)
		return format_text("%s %zu/%zu", title, cursor->index + 1, count);
	return format_text("%s (%zu of %zu)", title, layout->shown, count);
}

static const char *why_empty(const struct listing *listing)
{
	const struct table *table = listing->table;

	if (listing->unfiltered)
		return "none matches; a filter is a NID, or a pattern such as 192.0.[2-5].*";
	return (table->problem ? table->problem(listing->report) : NULL) ?: table->empty;
}

void table_draw(struct canvas *canvas, const struct listing *listing, size_t page,
		struct cursor *cursor)
{
	const struct table *table = listing->table;
	struct layout layout = {
		.listing = listing,
		.columns = table->columns,
		.shown = listing->count < page ? listing->count : page,
	};

	if (cursor) {
		listing_place_cursor(listing, cursor, page);
		layout.first = cursor->top;
	}
	layout.title = describe_rows(&layout, cursor);
	share_width(&layout, canvas->width);

	if (has_groups(table))
		draw_groups(canvas, &layout);
	draw_header(canvas, &layout);
	if (table->total)
		draw_row(canvas, &layout, total_of(listing), false);
	for (size_t i = layout.first; i < layout.first + layout.shown; i++)
		draw_row(canvas, &layout, listing->rows[i].row, cursor && i == cursor->index);
	if (!listing->count)
		canvas_line(canvas, STYLE_QUIET, why_empty(listing));
}
