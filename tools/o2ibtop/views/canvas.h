/* SPDX-License-Identifier: GPL-2.0 */
/* Lines of text and small charts, drawn alike on a screen and into a pipe. */
#ifndef O2IBTOP_VIEWS_CANVAS_H
#define O2IBTOP_VIEWS_CANVAS_H

#include "common/format.h"

enum style {
	STYLE_PLAIN,
	STYLE_QUIET,
	STYLE_STRONG,
	STYLE_TITLE,
	STYLE_HEADER,
	STYLE_SORTED,
	STYLE_SELECTED,
	STYLE_SENT,
	STYLE_RECEIVED,
	STYLE_WARNING,
	STYLE_ERROR,
	STYLES,
};

/* Drawn from left to right, and from the top down. */
struct canvas {
	bool screen;		/* it has a cursor, and keys */
	int width;
	int height;		/* INT_MAX for no limit */
	int x, y;
	int skip;		/* lines still to be left out, since they have scrolled off */
	/* Puts @length bytes of @text at x and y. */
	void (*put)(const struct canvas *canvas, enum style style, const char *text, int length);
	/* Ends line y, extending @style to the edge. */
	void (*end_line)(const struct canvas *canvas, enum style style);
};

/* Charts are drawn with block characters if the locale is UTF-8, and else in ASCII. */
void canvas_use_locale(void);

/* All of these stop at the right edge. Text is ASCII. */
void canvas_text(struct canvas *canvas, enum style style, const char *text);
/* Spaces, up to column @x. */
void canvas_pad(struct canvas *canvas, enum style style, int x);
void canvas_end_line(struct canvas *canvas, enum style style);
void canvas_line(struct canvas *canvas, enum style style, const char *text);
/* One column for each value, as high as its part of the largest. 0 is blank. */
void canvas_spark(struct canvas *canvas, enum style style, const float *values, int count);
void canvas_bar(struct canvas *canvas, enum style style, int length);

/* The lines that are left, from this one on. */
size_t canvas_room(const struct canvas *canvas);

#endif
