// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "lines.h"
#include "postmortem/catalogue/catalogue.h"

#define BUFFER_SIZE	(256 << 10)
/* Of a line that holds a whole log. */
#define PACKED_MAX	(64 << 20)

#define CHUNK_SIZE	16
/* The compiler compares all the bytes of one at once. */
#define CHUNK		signed char ATTRIBUTE(vector_size(CHUNK_SIZE))

/* The search looks this far past the text. */
#define SLACK		(2 * CHUNK_SIZE)

struct scan {
	bool (*visit)(const struct raw_line *line, void *data);
	void *data;
	bool wants_next;
	__u64 newlines;
};

/* A line matters only if it has one of these, or one of the catalogue's for the kernel. */
static const char *const marks[] = {
	"LNet", "Lustre", "o2iblnd", "())", "==> ", "----------",
	"h: connect to host", "h: Could not resolve",	/* of ssh, from a rare pair of bytes */
};

/* Where one of the marks may begin, by its first two bytes. */
static inline CHUNK candidates(const char *text)
{
	CHUNK a;
	CHUNK b;

	memcpy(&a, text, sizeof(a));
	memcpy(&b, text + 1, sizeof(b));
	return ((a == 'L') & ((b == 'N') | (b == 'u'))) | ((a == 'o') & (b == '2')) |
	       ((a == '(') & (b == ')')) | ((a == 'h') & (b == ':')) |
	       ((a == b) & ((a == '=') | (a == '-')));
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

	while (end - text >= CHUNK_SIZE) {
		CHUNK sums = {};
		CHUNK bytes;

		/* A match is -1, and a byte holds only so many. */
		for (int i = 0; i < SCHAR_MAX && end - text >= CHUNK_SIZE; i++) {
			memcpy(&bytes, text, sizeof(bytes));
			text += CHUNK_SIZE;
			sums -= bytes == '\n';
		}
		for (size_t i = 0; i < CHUNK_SIZE; i++)
			count += sums[i];
	}
	for (; text < end; text++)
		count += *text == '\n';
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

static void take(struct scan *scan, const char *text, const char *end, bool marked, bool unended)
{
	struct raw_line line = { text, end - text, ++scan->newlines, marked, unended };

	scan->wants_next = scan->visit(&line, scan->data);
}

/* The text ends with a newline. */
static void scan_lines(struct scan *scan, const char *text, const char *end)
{
	const char *ours = find_mark(text, end);

	while (text < end) {
		const char *mark;
		const char *before, *after;

		if (ours < text)
			ours = find_mark(text, end);
		mark = catalogue_find_mark(text, ours, end);
		/* The search is made once for all the lines up to the mark. */
		for (; scan->wants_next && (after = memchr(text, '\n', mark - text)); text = after + 1)
			take(scan, text, after, false, false);
		scan->newlines += count_newlines(text, mark);
		if (mark == end)
			return;
		before = memrchr(text, '\n', mark - text);
		mark = memchr(mark, '\n', end - mark);
		take(scan, before ? before + 1 : text, mark, true, false);
		text = mark + 1;
	}
}

/* Ansible, JSON and HTML can put a whole log on one line. */
static bool is_packed(const char *text, size_t length)
{
	return memmem(text, length, "\\n", 2) || memmem(text, length, "{\"", 2) ||
	       memmem(text, length, "<br", 3) || memmem(text, length, " kernel: ", 9);
}

__u64 lines_scan(struct feed *feed, bool (*visit)(const struct raw_line *line, void *data),
		 void *data)
{
	struct scan scan = { .visit = visit, .data = data, .wants_next = true };
	char *buffer = cli_need(calloc(1, BUFFER_SIZE + SLACK));
	size_t size = BUFFER_SIZE, held = 0, got;
	bool endless = false, warned = false;

	while ((got = feed_read(feed, buffer + held, size - held))) {
		char *last = memrchr(buffer + held, '\n', got);

		held += got;
		if (last) {
			scan_lines(&scan, buffer, last + 1);
			held -= last + 1 - buffer;
			memmove(buffer, last + 1, held);
			endless = false;
		}
		if (held <= size / 2)
			continue;
		if (!endless && buffer[0] && size <= PACKED_MAX && is_packed(buffer, held)) {
			buffer = cli_need(realloc(buffer, 2 * size + SLACK));
			size *= 2;
			continue;
		}
		if (!warned && find_mark(buffer + LINE_MAX_KEPT, buffer + held) < buffer + held) {
			input_warn(feed->input, true, "line %llu is too long, and only its start was read",
				   scan.newlines + 1);
			warned = true;
		}
		/* Of an endless line, keep the start; but not of a run of zeroes. */
		endless = buffer[0];
		if (!endless)
			memmove(buffer, buffer + held - LINE_MAX_KEPT, LINE_MAX_KEPT);
		held = LINE_MAX_KEPT;
	}
	if (held)
		take(&scan, buffer, buffer + held, true, true);
	free(buffer);
	return scan.newlines;
}
