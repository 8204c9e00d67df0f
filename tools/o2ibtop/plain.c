// SPDX-License-Identifier: GPL-2.0
/* The tables as plain text, for a pipe or a file. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "o2ibtop/views/view.h"
#include "top.h"

#define WIDTH 80

static char line[WIDTH * MB_LEN_MAX];
static int used;

static void put(const struct canvas *canvas, enum style style, const char *text, int length)
{
	(void)canvas;
	(void)style;
	memcpy(line + used, text, length);
	used += length;
}

static void end_line(const struct canvas *canvas, enum style style)
{
	(void)canvas;
	(void)style;
	while (used && line[used - 1] == ' ')
		used--;
	printf("%.*s\n", used, line);
	used = 0;
}

void plain_show(const struct report *report, const struct choice *choice)
{
	struct canvas canvas = {
		.width = WIDTH, .height = INT_MAX, .put = put, .end_line = end_line,
	};
	struct choice whole = *choice;

	/* This may be the last frame of a screen. */
	whole.help = false;
	whole.typing = false;
	whole.scroll.index = 0;
	view_draw(&canvas, report, &whole);
	putchar('\n');
}
