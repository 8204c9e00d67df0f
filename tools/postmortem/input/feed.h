/* SPDX-License-Identifier: GPL-2.0 */
/* The text of an input, in UTF-8 if it was UTF-16. */
#ifndef POSTMORTEM_INPUT_FEED_H
#define POSTMORTEM_INPUT_FEED_H

#include <iconv.h>

#include "common/archive/source.h"
#include "postmortem/evidence.h"

#define FEED_HEAD	4096

struct feed {
	struct input *input;	/* which gets the warnings */
	struct source *source;	/* or else: */
	const char *memory;
	size_t left;

	char head[FEED_HEAD + 1];	/* how it begins, then a NUL */
	size_t head_length, head_at;
	bool only_returns;	/* its lines end in CR, as some serial consoles save them */

	bool converts;
	iconv_t converter;
	char raw[FEED_HEAD];
	size_t raw_length;
};

void feed_open(struct feed *feed, struct input *input, struct source *source);
void feed_open_memory(struct feed *feed, struct input *input, const void *bytes, size_t size);
void feed_close(struct feed *feed);

/* Give it room for 2 * FEED_HEAD. Returns 0 at the end, or after an error. */
size_t feed_read(struct feed *feed, char *to, size_t room);

/* The rest of it, up to @limit bytes, and then a NUL. The caller frees that. */
char *feed_read_all(struct feed *feed, size_t limit, size_t *size);

#endif
