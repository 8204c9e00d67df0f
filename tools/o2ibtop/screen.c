// SPDX-License-Identifier: GPL-2.0
/* The tables on a terminal. */
#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "o2ibtop/views/view.h"
#include "top.h"

#define DEFAULT_COLOR	(-1)
#define ESCAPE_MS	50

/* Each style is also the number of its colour pair. */
static const struct {
	attr_t attributes;
	short color;
} styles[STYLES] = {
	[STYLE_PLAIN]	 = { A_NORMAL,	DEFAULT_COLOR },
	[STYLE_QUIET]	 = { A_DIM,	DEFAULT_COLOR },
	[STYLE_STRONG]	 = { A_BOLD,	DEFAULT_COLOR },
	[STYLE_TITLE]	 = { A_BOLD,	COLOR_CYAN },
	[STYLE_HEADER]	 = { A_REVERSE,	COLOR_CYAN },
	[STYLE_SORTED]	 = { A_REVERSE | A_UNDERLINE, COLOR_YELLOW },
	[STYLE_SELECTED] = { A_REVERSE,	DEFAULT_COLOR },
	[STYLE_SENT]	 = { A_NORMAL,	COLOR_GREEN },
	[STYLE_RECEIVED] = { A_NORMAL,	COLOR_CYAN },
	[STYLE_WARNING]	 = { A_NORMAL,	COLOR_YELLOW },
	[STYLE_ERROR]	 = { A_BOLD,	COLOR_RED },
};

static SCREEN *terminal;
static bool colored;

static void start_colors(void)
{
	const char *no_color = getenv("NO_COLOR");

	if ((no_color && *no_color) || !has_colors())
		return;
	colored = start_color() == OK && use_default_colors() == OK;
	for (int style = STYLE_PLAIN + 1; colored && style < STYLES; style++)
		init_pair((short)style, styles[style].color, DEFAULT_COLOR);
}

bool screen_open(void)
{
	if (!isatty(STDOUT_FILENO))
		return false;
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return false;
	/* A dumb terminal cannot move its cursor. */
	if (!tigetstr("cup")) {
		screen_close();
		return false;
	}
	start_colors();
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_MS);
	curs_set(0);
	return true;
}

void screen_close(void)
{
	endwin();
	delscreen(terminal);
}

static chtype look(enum style style)
{
	return styles[style].attributes | (colored ? COLOR_PAIR(style) : 0);
}

static void put(const struct canvas *canvas, enum style style, const char *text, int length)
{
	/* The screen has been erased, and most of what is drawn is blank. */
	if (!(look(style) & A_REVERSE) && strspn(text, " ") >= (size_t)length)
		return;
	attrset(look(style));
	mvaddnstr(canvas->y, canvas->x, text, length);
	attrset(A_NORMAL);
}

static void end_line(const struct canvas *canvas, enum style style)
{
	if (style != STYLE_PLAIN)
		mvhline(canvas->y, canvas->x, ' ' | look(style), canvas->width - canvas->x);
}

void screen_show(const struct report *report, struct choice *choice)
{
	struct canvas canvas = {
		.screen = true, .width = COLS, .height = LINES, .put = put, .end_line = end_line,
	};

	erase();
	view_draw(&canvas, report, choice);
	refresh();
}

int screen_input(void)
{
	return isatty(STDIN_FILENO) ? STDIN_FILENO : -1;
}

int screen_key(void)
{
	int key = getch();

	return key == ERR || screen_input() < 0 ? -1 : key;
}
