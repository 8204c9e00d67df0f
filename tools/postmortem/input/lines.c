// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "lines.h"

#define BUFFER_SIZE	(256 << 10)
#define ESCAPE		'\033'

#define CHUNK_SIZE	16
/* The compiler compares all the bytes of one at once. */
#define CHUNK		signed char ATTRIBUTE(vector_size(CHUNK_SIZE))

/* The search looks this far past the text. */
#define SLACK		(2 * CHUNK_SIZE)

struct scan {
	bool (*visit)(struct line *line, void *data);
	void *data;
	bool wants_next;
	__u64 newlines;
	struct line line;
};

/* A line matters only if it has one of these. */
static const char *const marks[] = {
	"LNet", "Lustre", "Kernel panic", "o2iblnd", "())", "==> ", "----------",
};

/* Where one of the marks may begin, by its first and third bytes. */
static inline CHUNK candidates(const char *text)
{
	CHUNK a;
	CHUNK c;

	memcpy(&a, text, sizeof(a));
	memcpy(&c, text + 2, sizeof(c));
	return ((a == 'L') & ((c == 'e') | (c == 's'))) | ((a == 'K') & (c == 'r')) |
	       ((a == 'o') & (c == 'i')) | ((a == '(') & (c == ')')) | ((a == '=') & (c == '>')) |
	       ((a == '-') & (c == '-'));
}

static bool is_mark(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (*text == *marks[i] && !strncmp(text, marks[i], strlen(marks[i])))
			return true;
	return false;
}

static __u64 count_newlines(const char *text, const char *end)
{
	__u64 count = 0;

	for (; (text = memchr(text, '\n', end - text)); text++)
		count++;
	return count;
}

/* Returns the first mark, or @end. */
static const char *find_mark(const char *text, const char *end)
{
	for (; text < end; text += CHUNK_SIZE) {
		CHUNK found = candidates(text);
		__u64 halves[2];

		memcpy(halves, &found, sizeof(halves));
		if (!(halves[0] | halves[1]))
			continue;
		for (size_t i = 0; i < CHUNK_SIZE && text + i < end; i++)
			if (found[i] && is_mark(text + i))
				return text + i;
	}
	return end;
}

/* Returns the last byte of the colour code or the like that begins at @text. */
static const char *skip_escape(const char *text, const char *end)
{
	for (text += 2; text < end && *text >= ' ' && *text < '@'; text++)
		;
	return text < end ? text : end - 1;
}

static void clean(char *to, const char *text, const char *end)
{
	size_t length = 0;

	for (; text < end && length < LINE_MAX_KEPT - 1; text++) {
		if (*text >= ' ' && *text <= '~') {
			to[length++] = *text;
		} else if (*text == ESCAPE && text + 1 < end && text[1] == '[') {
			text = skip_escape(text, end);
		} else if (*text == '\t' || *text == '\r') {
			to[length++] = ' ';
		} else if (end - text >= 2 && !memcmp(text, "\xc2\xa0", 2)) {
			to[length++] = ' ';	/* a web page's unbreakable one */
			text++;
		} else if (end - text >= 3 && !memcmp(text, "\xef\xbb\xbf", 3)) {
			text += 2;		/* the mark of a file that was joined on */
		} else if (*text) {		/* a crash leaves runs of zeroes in a log */
			to[length++] = '?';
		}
	}
	while (length && to[length - 1] == ' ')
		length--;
	to[length] = '\0';
}

static void take(struct scan *scan, const char *text, const char *end)
{
	clean(scan->line.text, text, end);
	scan->line.number = ++scan->newlines;
	scan->wants_next = scan->visit(&scan->line, scan->data);
}

/* The text ends with a newline. */
static void scan_lines(struct scan *scan, const char *text, const char *end)
{
	while (text < end) {
		const char *mark = scan->wants_next ? text : find_mark(text, end);
		const char *before;

		scan->newlines += count_newlines(text, mark);
		if (mark == end)
			return;
		before = memrchr(text, '\n', mark - text);
		mark = memchr(mark, '\n', end - mark);
		take(scan, before ? before + 1 : text, mark);
		text = mark + 1;
	}
}

__u64 lines_scan(struct feed *feed, bool (*visit)(struct line *line, void *data), void *data)
{
	struct scan scan = { .visit = visit, .data = data };
	char *buffer = cli_need(calloc(1, BUFFER_SIZE + SLACK));
	size_t held = 0, got;

	while ((got = feed_read(feed, buffer + held, BUFFER_SIZE - held))) {
		char *last = memrchr(buffer + held, '\n', got);

		held += got;
		if (last) {
			scan_lines(&scan, buffer, last + 1);
			held -= last + 1 - buffer;
			memmove(buffer, last + 1, held);
		}
		/* Of an endless line, keep the start; but not of a run of zeroes. */
		if (held > BUFFER_SIZE / 2)
			held = buffer[0] ? LINE_MAX_KEPT : 0;
	}
	if (held) {
		scan.line.unended = true;
		take(&scan, buffer, buffer + held);
	}
	free(buffer);
	return scan.newlines;
}
