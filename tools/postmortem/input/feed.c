// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "feed.h"

#define CHUNK	(1 << 16)

static size_t read_raw(struct feed *feed, char *to, size_t room)
{
	if (feed->source)
		return source_read(feed->source, to, room);
	room = room < feed->left ? room : feed->left;
	if (room) {
		memcpy(to, feed->memory, room);
		feed->memory += room;
		feed->left -= room;
	}
	return room;
}

static size_t read_converted(struct feed *feed, char *to, size_t room)
{
	char *end = to;
	size_t got;

	do {
		char *from = feed->raw;

		got = read_raw(feed, feed->raw + feed->raw_length,
			       sizeof(feed->raw) - feed->raw_length);
		feed->raw_length += got;
		while (iconv(feed->converter, &from, &feed->raw_length, &end, &room) ==
			       (size_t)-1 &&
		       errno == EILSEQ) {
			from += 2;
			feed->raw_length -= 2;
		}
		memmove(feed->raw, from, feed->raw_length);
	} while (got && end == to);
	return end - to;
}

/* UTF-16 is known by its mark, or by the zeroes in its first two characters. */
static const char *wide_encoding(const char *head)
{
	if (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2))
		return "UTF-16";
	if (head[0] && !head[1] && head[2] && !head[3])
		return "UTF-16LE";
	return !head[0] && head[1] && !head[2] && head[3] ? "UTF-16BE" : NULL;
}

static void read_head(struct feed *feed)
{
	const char *encoding;

	feed->head_length = read_raw(feed, feed->head, FEED_HEAD);
	encoding = wide_encoding(feed->head);
	if (encoding) {
		feed->converter = iconv_open("UTF-8", encoding);
		feed->converts = (long)feed->converter != -1;
		if (!feed->converts) {
			input_warn(feed->input, true,
				   "this system cannot read UTF-16; save it as UTF-8");
			return;
		}
		memcpy(feed->raw, feed->head, feed->head_length);
		feed->raw_length = feed->head_length;
		feed->head_length = read_converted(feed, feed->head, FEED_HEAD);
	} else if (!memcmp(feed->head, "\xef\xbb\xbf", 3)) {
		feed->head_length -= 3;
		memmove(feed->head, feed->head + 3, feed->head_length);
	}
	feed->head[feed->head_length] = '\0';
	feed->only_returns = strlen(feed->head) == feed->head_length && strchr(feed->head, '\r') &&
			     !strchr(feed->head, '\n');
}

void feed_open(struct feed *feed, struct input *input, struct source *source)
{
	*feed = (struct feed) { .input = input, .source = source };
	read_head(feed);
}

void feed_open_memory(struct feed *feed, struct input *input, const void *bytes, size_t size)
{
	*feed = (struct feed) { .input = input, .memory = bytes, .left = size };
	read_head(feed);
}

void feed_close(struct feed *feed)
{
	if (feed->converts)
		iconv_close(feed->converter);
}

static size_t read_on(struct feed *feed, char *to, size_t room)
{
	if (feed->head_at < feed->head_length) {
		memcpy(to, feed->head, feed->head_length);
		feed->head_at = feed->head_length;
		return feed->head_length;
	}
	return feed->converts ? read_converted(feed, to, room) : read_raw(feed, to, room);
}

size_t feed_read(struct feed *feed, char *to, size_t room)
{
	size_t got = read_on(feed, to, room);

	for (size_t i = 0; feed->only_returns && i < got; i++)
		if (to[i] == '\r')
			to[i] = '\n';
	return got;
}

char *feed_read_all(struct feed *feed, size_t limit, size_t *size)
{
	size_t room = 0, got;
	char *bytes = NULL;

	*size = 0;
	do {
		if (room - *size <= CHUNK) {
			room = 2 * room + CHUNK + 1;
			bytes = cli_need(realloc(bytes, room));
		}
		got = feed_read(feed, bytes + *size, CHUNK);
		*size += got;
	} while (got && *size <= limit);
	bytes[*size] = '\0';
	if (got)
		input_warn(feed->input, true, "only its first %s were read, which is the limit",
			   format_bytes((double)limit).s);
	return bytes;
}
