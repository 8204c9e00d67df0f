/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the few lines of a large log that may matter. */
#ifndef POSTMORTEM_INPUT_LINES_H
#define POSTMORTEM_INPUT_LINES_H

#include "feed.h"

#define LINE_MAX_KEPT	2048

/* A line as it is in its file, without the newline. */
struct raw_line {
	const char *bytes;
	size_t length;
	__u64 number;
	bool marked;		/* it may matter by itself */
	bool unended;		/* the input stops before its newline */
};

/*
 * Calls @visit for the first line, for each that may be Lustre's, a panic or a heading, and for
 * the next after one for which it returned true. Returns how many lines there were in all.
 */
__u64 lines_scan(struct feed *feed, bool (*visit)(const struct raw_line *line, void *data),
		 void *data);

#endif
