/* SPDX-License-Identifier: GPL-2.0 */
/* From a message that is out of its envelope to the entries of its stream. */
#ifndef POSTMORTEM_INPUT_SCRIBE_H
#define POSTMORTEM_INPUT_SCRIBE_H

#include "place.h"
#include "postmortem/catalogue/trace.h"

/* What is kept from one line of a log to the next. */
struct scribe {
	struct evidence *evidence;
	struct table targets;	/* an entry with the NID of each */
	struct table details;	/* each is kept once */
	__u64 trace_until;	/* up to this line, any may be of a stack trace */
};

/* And from one line of a stream to the next. */
struct page {
	struct stream *stream;
	double time;		/* of the line at hand */
	struct entry *last;	/* from the line before, if that gave one */
	__u64 site;
	struct trace trace;
};

/* Returns whether the message is known. */
bool scribe_read(const struct line *line, const struct envelope *envelope, struct reading *reading);

void scribe_write(struct scribe *scribe, struct page *page, const struct line *line,
		  const struct envelope *envelope, struct reading *reading, bool known);

void scribe_finish(struct scribe *scribe);

#endif
