// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source.h"

static size_t fill(struct source *source, char *to, size_t room)
{
	struct allowance *allowance = source->allowance;
	size_t got = source->ended || allowance->spent ? 0 : source->fill(source, to, room);

	source->ended = !got;
	*(source->unpacked ? &allowance->unpacked : &allowance->read) += got;
	allowance->spent |= allowance->unpacked >
			    UNPACKED_FREELY + UNPACKED_RATIO * allowance->read;
	return got;
}

void source_begin(struct source *source)
{
	while (source->head_length < SOURCE_HEAD && !source->ended)
		source->head_length += fill(source, source->head + source->head_length,
					    SOURCE_HEAD - source->head_length);
	source->head[source->head_length] = '\0';
}

size_t source_read(struct source *source, char *to, size_t room)
{
	size_t held = source->head_length - source->head_at;

	if (!room)
		return 0;
	if (!held)
		return fill(source, to, room);
	held = held < room ? held : room;
	memcpy(to, source->head + source->head_at, held);
	source->head_at += held;
	return held;
}

bool source_has(const struct source *source, size_t at, const char *magic, size_t length)
{
	return source->head_length >= at + length && !memcmp(source->head + at, magic, length);
}
