/* SPDX-License-Identifier: GPL-2.0 */
/* Lines and table rows, drawn alike on a screen and into a pipe. */
#ifndef O2IBTOP_CANVAS_H
#define O2IBTOP_CANVAS_H

#include "common/format.h"

enum style {
	STYLE_PLAIN,
	STYLE_QUIET,
	STYLE_STRONG,
	STYLE_TITLE,
	STYLE_HEADER,
	STYLE_SENT,
	STYLE_RECEIVED,
	STYLE_WARNING,
	STYLE_ERROR,
	STYLES,
};

/* Drawn from left to right, and from the top down. */
struct canvas {
	int width;
	int height;		/* 0 for no limit */
	int x, y;
	/* Puts @length characters of @text at x and y. */
	void (*put)(const struct canvas *canvas, enum style style, const char *text, int length);
	/* Ends line y, extending @style to the edge. */
	void (*end_line)(const struct canvas *canvas, enum style style);
};

/* A table is an array of these, ended by one of width 0. */
struct column {
	const char *title;
	int width;		/* with the space before it; negative to align left */
};

struct cell {
	enum style style;
	struct text text;
};

/* Cuts @text at the right edge. */
void canvas_text(struct canvas *canvas, enum style style, const char *text);
void canvas_end_line(struct canvas *canvas, enum style style);
void canvas_line(struct canvas *canvas, enum style style, const char *text);

/* These draw a whole line, and leave out the columns that do not fit. */
void canvas_row(struct canvas *canvas, const struct column *columns, const struct cell *cells);
/* The first title says how many rows are @shown, if that is not all. */
void canvas_header(struct canvas *canvas, const struct column *columns,
		   size_t shown, size_t total);

#endif
