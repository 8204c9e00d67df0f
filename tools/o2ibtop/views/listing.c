// SPDX-License-Identifier: GPL-2.0
/* Which of a table's rows are shown, in what order, and which is selected. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/pattern.h"
#include "view.h"

static struct cell sorted_cell(const struct listing *listing, const void *row)
{
	return listing->table->cell(listing->report, row,
				    (int)(listing->sort.column - listing->table->columns));
}

static int by_column(const struct listing *listing, const struct listed *a, const struct listed *b)
{
	int upwards = COMPARE(a->value, b->value);

	if (listing->sort.column->width > 0)
		return -upwards;
	return upwards ?: strverscmp(sorted_cell(listing, a->row).text.s,
				     sorted_cell(listing, b->row).text.s);
}

static int compare(const void *left, const void *right, void *context)
{
	const struct listed *a = left, *b = right;
	const struct listing *listing = context;
	int order = 0;

	if (isnan(a->value) != isnan(b->value))
		return isnan(a->value) ? 1 : -1;
	if (listing->sort.column && !isnan(a->value))
		order = by_column(listing, a, b);
	order = order ?: listing->table->order(a->row, b->row);
	return listing->sort.reverse ? -order : order;
}

static bool is_chosen(const struct table *table, const void *row, const struct choice *choice)
{
	if (!table->peer)
		return true;
	if (choice->peer)
		return table->peer(row) == choice->peer;
	return !*choice->filter ||
	       (table->peer(row) && pattern_matches(choice->filter, table->peer(row)));
}

struct listing listing_make(const struct table *table, const struct report *report,
			    const struct choice *choice)
{
	struct rows rows = table->rows(report);
	struct listing listing = {
		.table = table,
		.report = report,
		.rows = cli_need(reallocarray(NULL, rows.count + 1, sizeof(*listing.rows))),
		.unfiltered = rows.count,
	};

	if (!choice->peer && table == views[choice->view].table)
		listing.sort = choice->sorts[choice->view];
	for (size_t i = 0; i < rows.count; i++) {
		const void *row = (const char *)rows.first + i * rows.size;

		if (is_chosen(table, row, choice))
			listing.rows[listing.count++] = (struct listed) {
				row, listing.sort.column ? sorted_cell(&listing, row).value : 0,
			};
	}
	qsort_r(listing.rows, listing.count, sizeof(*listing.rows), compare, &listing);
	return listing;
}

void listing_free(struct listing *listing)
{
	free(listing->rows);
}

static void follow_row(const struct listing *listing, struct cursor *cursor)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listing->table->id(listing->rows[i].row) == cursor->id)
			cursor->index = i;
}

void listing_place_cursor(const struct listing *listing, struct cursor *cursor, size_t page)
{
	const struct table *table = listing->table;
	size_t last_top = since(listing->count, page);
	const void *row;

	if (cursor->held && !cursor->moved)
		follow_row(listing, cursor);
	cursor->moved = false;
	cursor->page = page;
	cursor->peer = 0;
	if (cursor->index >= listing->count)
		cursor->index = since(listing->count, 1);
	if (cursor->top + page <= cursor->index)
		cursor->top = cursor->index + 1 - page;
	if (cursor->top > cursor->index)
		cursor->top = cursor->index;
	if (cursor->top > last_top)
		cursor->top = last_top;
	if (!listing->count)
		return;
	row = listing->rows[cursor->index].row;
	cursor->id = table->id(row);
	cursor->peer = table->peer ? table->peer(row) : 0;
}
