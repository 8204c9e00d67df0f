/* SPDX-License-Identifier: GPL-2.0 */
/* The stack trace that follows a crash, a lockup or a warning, and says where it was. */
#ifndef POSTMORTEM_CATALOGUE_TRACE_H
#define POSTMORTEM_CATALOGUE_TRACE_H

#include "catalogue.h"

/* The one that a host is printing. */
struct trace {
	struct entry *head;	/* or NULL */
	struct detail *place;
	enum clue_kind kind;	/* that the head's own words have */
	double time;		/* of its last line */
	__u64 line;
};

/* Each entry is shown to it. @site is "file:line:function()", if the line has that. */
void trace_see_entry(struct trace *trace, struct entry *entry, const char *site);

/* Returns false if no trace is under way. */
bool trace_see_frame(struct trace *trace, const struct frame *frame, double time, __u64 line);

#endif
