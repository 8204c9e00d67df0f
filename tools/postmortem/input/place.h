/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each line of a log its host and its time, also where only the lines around it tell. */
#ifndef POSTMORTEM_INPUT_PLACE_H
#define POSTMORTEM_INPUT_PLACE_H

#include "envelope.h"
#include "lines.h"

struct line {
	char text[LINE_MAX_KEPT];	/* printable, without colours or trailing blanks */
	__u64 number;
	__u32 order;
	__u32 more;			/* it stands for so many others like it */
	bool unended;			/* the input stops before its newline */
};

/*
 * Calls @visit for each line that may matter, and for the next after one for which it returned
 * true. Sets the input's count of lines, and warns of what it had to guess or could not read.
 */
void place_scan(struct evidence *evidence, struct feed *feed,
		bool (*visit)(const struct line *line, const struct envelope *envelope, void *data),
		void *data);

#endif
