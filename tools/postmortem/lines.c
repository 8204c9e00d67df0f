// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "lines.h"

#define BUFFER_SIZE	(256 << 10)
#define ESCAPE		'\033'

typedef signed char chunk ATTRIBUTE(vector_size(16));

/* The search looks this far past the text. */
#define SLACK		(2 * sizeof(chunk))

struct scan {
	bool (*visit)(struct line *line, void *data);
	void *data;
	bool wants_next;
	__u64 newlines;
	struct line line;
};

/*
 * Where one of these may begin: LNet, Lustre, ko2iblnd, the "())" of a debug log,
 * Kernel panic, "==>" or a rule. Three bytes tell them from nearly all other text.
 */
static inline chunk marks_at(const char *text)
{
	chunk a, b, c;

	memcpy(&a, text, sizeof(a));
	memcpy(&b, text + 1, sizeof(b));
	memcpy(&c, text + 2, sizeof(c));
	return ((a == 'L') & ((b == 'N') | (b == 'u'))) | ((a == 'K') & (c == 'r')) |
	       ((a == 'o') & (b == '2')) | ((a == '(') & (c == ')')) |
	       ((a == b) & (((a == '=') & (c == '>')) | ((a == '-') & (c == '-'))));
}

/* Returns the first mark, or @end. Counts the newlines before it. */
static const char *find_mark(const char *text, const char *end, __u64 *newlines)
{
	for (; text < end; text += sizeof(chunk)) {
		chunk marks = marks_at(text), bytes;
		__u64 halves[2];

		memcpy(halves, &marks, sizeof(halves));
		if ((halves[0] | halves[1]) || text + sizeof(chunk) > end) {
			for (size_t i = 0; i < sizeof(chunk); i++) {
				if (text + i == end || marks[i])
					return text + i;
				*newlines += text[i] == '\n';
			}
		}
		memcpy(&bytes, text, sizeof(bytes));
		bytes = (bytes == '\n') & 1;
		memcpy(halves, &bytes, sizeof(halves));
		/* The product's top byte is the sum of all eight. */
		*newlines += (halves[0] + halves[1]) * 0x0101010101010101ULL >> 56;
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
		const char *mark = scan->wants_next ? text : find_mark(text, end, &scan->newlines);
		const char *before;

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
