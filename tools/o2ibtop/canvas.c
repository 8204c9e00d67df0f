// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "canvas.h"

static bool line_is_visible(const struct canvas *canvas)
{
	return !canvas->height || canvas->y < canvas->height;
}

void canvas_text(struct canvas *canvas, enum style style, const char *text)
{
	int length = (int)strnlen(text, canvas->width - canvas->x);

	if (line_is_visible(canvas))
		canvas->put(canvas, style, text, length);
	canvas->x += length;
}

void canvas_end_line(struct canvas *canvas, enum style style)
{
	if (line_is_visible(canvas))
		canvas->end_line(canvas, style);
	canvas->x = 0;
	canvas->y++;
}

void canvas_line(struct canvas *canvas, enum style style, const char *text)
{
	canvas_text(canvas, style, text);
	canvas_end_line(canvas, STYLE_PLAIN);
}

/* Half a number would mislead, so only the first column is ever cut. */
static bool fits(const struct canvas *canvas, const struct column *column)
{
	return column->width && (!canvas->x || canvas->x + abs(column->width) <= canvas->width);
}

static void draw_cell(struct canvas *canvas, const struct column *column,
		      enum style style, const char *text)
{
	int gap = canvas->x > 0;
	int room = abs(column->width) - gap;

	canvas_text(canvas, style,
		    format_text("%*s%*.*s", gap, "", column->width < 0 ? -room : room,
				room, text).s);
}

void canvas_row(struct canvas *canvas, const struct column *columns, const struct cell *cells)
{
	for (int i = 0; fits(canvas, &columns[i]); i++)
		draw_cell(canvas, &columns[i], cells[i].style, cells[i].text.s);
	canvas_end_line(canvas, STYLE_PLAIN);
}

void canvas_header(struct canvas *canvas, const struct column *columns,
		   size_t shown, size_t total)
{
	struct text first = format_text("%s (%zu of %zu)", columns->title, shown, total);

	draw_cell(canvas, columns, STYLE_HEADER, shown < total ? first.s : columns->title);
	for (int i = 1; fits(canvas, &columns[i]); i++)
		draw_cell(canvas, &columns[i], STYLE_HEADER, columns[i].title);
	canvas_end_line(canvas, STYLE_HEADER);
}
