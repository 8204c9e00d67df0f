// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <stdint.h>
#include <string.h>

#include "o2ibtop/views/view.h"
#include "top.h"

#define ESCAPE		033
#define DELETE		0177
#define CONTROL(key)	((key) & 037)

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void type(struct choice *choice, int key)
{
	size_t length = strlen(choice->draft);

	if (is_enter(key)) {
		memcpy(choice->filter, choice->draft, sizeof(choice->filter));
		choice->typing = false;
	} else if (key == ESCAPE) {
		choice->typing = false;
	} else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		choice->draft[since(length, 1)] = '\0';
	} else if (key == CONTROL('u')) {
		choice->draft[0] = '\0';
	} else if (key > ' ' && key <= '~' && length < FILTER_MAX) {
		choice->draft[length] = (char)key;
		choice->draft[length + 1] = '\0';
	}
}

/* Returns whether @key is one that moves. */
static bool steer(struct cursor *cursor, int key)
{
	if (key == KEY_UP || key == 'k')
		cursor->index = since(cursor->index, 1);
	else if (key == KEY_DOWN || key == 'j')
		cursor->index++;
	else if (key == KEY_PPAGE)
		cursor->index = since(cursor->index, cursor->page);
	else if (key == KEY_NPAGE)
		cursor->index += cursor->page;
	else if (key == KEY_HOME || key == 'g')
		cursor->index = 0;
	else if (key == KEY_END || key == 'G')
		cursor->index = SIZE_MAX;
	else
		return false;
	cursor->moved = true;
	/* Home is for watching the top of the order, whoever is there. */
	cursor->held = key != KEY_HOME && key != 'g';
	return true;
}

/* The table's own order stands between the last column and the first. */
static void step_sort(struct choice *choice, int step)
{
	const struct column *columns = views[choice->view].table->columns;
	struct sort *sort = &choice->sorts[choice->view];
	int count = 0, at;

	while (columns[count].title)
		count++;
	at = sort->column ? (int)(sort->column - columns) : count;
	do
		at = (at + step + count + 1) % (count + 1);
	while (at < count && !columns[at].key);
	sort->column = at < count ? &columns[at] : NULL;
}

static void press_in_table(struct choice *choice, int key)
{
	struct cursor *cursor = &choice->cursors[choice->view];

	if (steer(cursor, key))
		return;
	if (is_enter(key)) {
		choice->peer = cursor->peer;
		choice->scroll.index = 0;
		cursor->held = true;
		return;
	}
	if (key == '/') {
		choice->draft[0] = '\0';
		choice->typing = true;
		return;
	}
	if (key == '<' || key == ',')
		step_sort(choice, -1);
	else if (key == '>' || key == '.')
		step_sort(choice, 1);
	else if (key == 'r')
		choice->sorts[choice->view].reverse ^= true;
	else if (key == ESCAPE)
		choice->filter[0] = '\0';
	else
		return;
	steer(cursor, KEY_HOME);
}

static void press_in_page(struct choice *choice, int key)
{
	if (steer(&choice->scroll, key) || (key != ESCAPE && !is_enter(key)))
		return;
	if (choice->help)
		choice->help = false;
	else
		choice->peer = 0;
	choice->scroll.index = 0;
}

/* VIEWS if @key chooses none. */
static enum view view_for(const struct choice *choice, int key)
{
	if (key >= '1' && key < '1' + VIEWS)
		return key - '1';
	if (key == '\t' || key == KEY_RIGHT)
		return (choice->view + 1) % VIEWS;
	if (key == KEY_BTAB || key == KEY_LEFT)
		return (choice->view + VIEWS - 1) % VIEWS;
	return VIEWS;
}

enum action keys_press(struct choice *choice, int key)
{
	if (choice->typing) {
		type(choice, key);
	} else if (key == 'q' || key == 'Q' || key == KEY_F(10)) {
		return ACTION_QUIT;
	} else if (key == 'z' && choice->peer) {
		return ACTION_ZERO;
	} else if (key == 'p' || key == ' ') {
		choice->paused = !choice->paused;
	} else if (key == '?' || key == 'h' || key == KEY_F(1)) {
		choice->help = !choice->help;
		choice->scroll.index = 0;
	} else if (view_for(choice, key) != VIEWS) {
		choice->view = view_for(choice, key);
		choice->peer = 0;
		choice->help = false;
	} else if (choice->help || choice->peer) {
		press_in_page(choice, key);
	} else {
		press_in_table(choice, key);
	}
	return ACTION_DRAW;
}
