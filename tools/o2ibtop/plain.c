// SPDX-License-Identifier: GPL-2.0
/* The tables as plain text, for a pipe or a file. */
#include <stdio.h>
#include <string.h>

#include "output.h"
#include "view.h"

#define WIDTH 80

static char line[WIDTH];

static void put(const struct canvas *canvas, enum style style, const char *text, int length)
{
	(void)style;
	memcpy(line + canvas->x, text, length);
}

static void end_line(const struct canvas *canvas, enum style style)
{
	int length = canvas->x;

	(void)style;
	while (length && line[length - 1] == ' ')
		length--;
	printf("%.*s\n", length, line);
}

void plain_show(const struct report *report)
{
	struct canvas canvas = { .width = WIDTH, .put = put, .end_line = end_line };

	view_draw(&canvas, report);
	putchar('\n');
}
