/* SPDX-License-Identifier: GPL-2.0 */
/* What the user has chosen to see, by flags or by keys. */
#ifndef O2IBTOP_VIEWS_CHOICE_H
#define O2IBTOP_VIEWS_CHOICE_H

#include "common/base.h"

#define FILTER_MAX 100

enum view {
	VIEW_OVERVIEW,
	VIEW_PEERS,
	VIEW_CONNS,
	VIEW_CQS,
	VIEW_POOLS,
	VIEW_ERRORS,
	VIEW_REJECTS,
	VIEWS,
};

struct sort {
	const struct column *column;	/* NULL for the table's own order */
	bool reverse;
};

/* Keys move @index; drawing keeps it in range, and fills in the rest. */
struct cursor {
	size_t index;
	bool moved;		/* since it was last drawn */
	bool held;		/* it keeps to the row with @id as the order changes */
	__u64 id;
	__u64 peer;		/* of that row, or 0 */
	size_t top;		/* the first row on the screen */
	size_t page;		/* how many there is room for */
};

struct choice {
	enum view view;
	__u64 peer;		/* if not 0, its detail is shown in place of the view */
	char filter[FILTER_MAX + 1];
	struct sort sorts[VIEWS];

	/* The rest is only for a terminal. */
	struct cursor cursors[VIEWS];
	struct cursor scroll;	/* the first line shown of the detail or the help */
	bool help;
	bool paused;
	bool typing;
	char draft[FILTER_MAX + 1];
};

#endif
