// SPDX-License-Identifier: GPL-2.0
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#include "canvas.h"

/* Short of a full block, which would run into the line above. */
#define LEVELS 7

static const char *const ascii[LEVELS + 1] = { " ", "_", ".", "-", "=", "+", "*", "#" };
static const char *const blocks[LEVELS + 1] = {
	" ", "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587",
};

static const char *const *glyphs = ascii;

/* Not LC_NUMERIC, which would put commas into the JSON. */
void canvas_use_locale(void)
{
	if (setlocale(LC_CTYPE, "") && !strcmp(nl_langinfo(CODESET), "UTF-8"))
		glyphs = blocks;
}

static bool line_is_visible(const struct canvas *canvas)
{
	return !canvas->skip && canvas->y < canvas->height;
}

void canvas_text(struct canvas *canvas, enum style style, const char *text)
{
	int length = (int)strnlen(text, canvas->width - canvas->x);

	if (length && line_is_visible(canvas))
		canvas->put(canvas, style, text, length);
	canvas->x += length;
}

void canvas_pad(struct canvas *canvas, enum style style, int x)
{
	static const char spaces[] = "                                ";
	const int most = sizeof(spaces) - 1;

	while (canvas->x < x && canvas->x < canvas->width)
		canvas_text(canvas, style,
			    x - canvas->x < most ? spaces + most - (x - canvas->x) : spaces);
}

void canvas_end_line(struct canvas *canvas, enum style style)
{
	if (line_is_visible(canvas))
		canvas->end_line(canvas, style);
	canvas->x = 0;
	if (canvas->skip)
		canvas->skip--;
	else
		canvas->y++;
}

void canvas_line(struct canvas *canvas, enum style style, const char *text)
{
	canvas_text(canvas, style, text);
	canvas_end_line(canvas, STYLE_PLAIN);
}

static void put_glyph(struct canvas *canvas, enum style style, int level)
{
	if (canvas->x == canvas->width)
		return;
	if (line_is_visible(canvas))
		canvas->put(canvas, style, glyphs[level], (int)strlen(glyphs[level]));
	canvas->x++;
}

void canvas_spark(struct canvas *canvas, enum style style, const float *values, int count)
{
	float largest = 0;

	for (int i = 0; i < count; i++)
		largest = fmaxf(largest, values[i]);
	/* Rounds up, so that anything but 0 shows. */
	for (int i = 0; i < count; i++)
		put_glyph(canvas, style,
			  values[i] > 0 ? (int)ceilf(values[i] / largest * LEVELS) : 0);
}

void canvas_bar(struct canvas *canvas, enum style style, int length)
{
	while (length-- > 0)
		put_glyph(canvas, style, LEVELS);
}

size_t canvas_room(const struct canvas *canvas)
{
	return canvas->y < canvas->height ? canvas->height - canvas->y : 0;
}
