// SPDX-License-Identifier: GPL-2.0
#include "stages.h"

#define ESCAPE		'\033'

/* The compiler compares all the bytes of one at once. */
#define CHUNK		signed char ATTRIBUTE(vector_size(16))
#define IS_ODD(c)	(((c) < ' ') | ((c) > '~') | ((c) == '#') | ((c) == '^') | ((c) == '\\'))

static const struct glyph {
	const char *bytes, *plain;
} glyphs[] = {
	/* Spaces that do not break; the first has been through Latin-1. */
	{ "\u00c2\u00a0", " " }, { "\u00a0", " " }, { "\u2002", " " }, { "\u2003", " " },
	{ "\u2007", " " }, { "\u2009", " " }, { "\u202f", " " }, { "\u3000", " " },
	/* What does not show, such as the mark of a file that was joined on. */
	{ "\ufeff", "" }, { "\u00ad", "" }, { "\u200b", "" }, { "\u200c", "" }, { "\u200d", "" },
	{ "\u200e", "" }, { "\u2060", "" },
	{ "\u2018", "'" }, { "\u2019", "'" }, { "\u201c", "\"" }, { "\u201d", "\"" },
	{ "\u201e", "\"" }, { "\u2010", "-" }, { "\u2011", "-" }, { "\u2013", "-" },
	{ "\u2014", "-" }, { "\u2212", "-" }, { "\u2026", "..." }, { "\u2192", "->" },
	{ "\uff20", "@" },
	/* The same in Windows' own encoding. */
	{ "\xa0", " " }, { "\x91", "'" }, { "\x92", "'" }, { "\x93", "\"" }, { "\x94", "\"" },
	{ "\x96", "-" }, { "\x85", "..." },
};

/* Returns what follows a colour code or the like, given what follows its bracket. */
static const char *skip_code(const char *text, const char *end)
{
	while (text < end && *text >= ' ' && *text < '@')
		text++;
	return text + (text < end);
}

static const char *skip_escape(const char *text, const char *end)
{
	if (end - text > 1 && text[1] == '[')
		return skip_code(text + 2, end);
	/* journalctl makes links of some words. */
	if (end - text > 3 && !memcmp(text + 1, "]8;", 3)) {
		for (text += 4; text < end && *text != '\a' && *text != ESCAPE; text++)
			;
		text += text < end && *text == ESCAPE;
		return text + (text < end);
	}
	return end - text > 2 && text[1] == '(' ? text + 3 : text + 1;
}

static const char *add_foreign(struct buffer *to, const char *text, const char *end)
{
	size_t length = 1;

	for (size_t i = 0; i < ARRAY_SIZE(glyphs); i++) {
		size_t size = strlen(glyphs[i].bytes);

		if ((size_t)(end - text) >= size && !memcmp(text, glyphs[i].bytes, size)) {
			buffer_add_string(to, glyphs[i].plain);
			return text + size;
		}
	}
	while (text + length < end && (text[length] & 0xc0) == 0x80)
		length++;
	buffer_add(to, text, length);
	return text + length;
}

/* Control characters as rsyslog, conman, script and /dev/kmsg spell them. */
static const char *add_spelled(struct buffer *to, const char *text, const char *end)
{
	static const char *const codes[] = { "#033[", "^[[", "\\x1b[", "\\u001b[" };
	static const char *const blanks[] = { "#011", "#015", "\\x09", "\\x0d" };
	size_t left = end - text;

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (left >= strlen(codes[i]) && !memcmp(text, codes[i], strlen(codes[i])))
			return skip_code(text + strlen(codes[i]), end);
	for (size_t i = 0; left >= 4 && i < ARRAY_SIZE(blanks); i++) {
		if (!memcmp(text, blanks[i], 4)) {
			buffer_add_string(to, " ");
			return text + 4;
		}
	}
	if (left >= 2 && (!memcmp(text, "^M", 2) || !memcmp(text, "^@", 2)))
		return text + 2;
	buffer_add(to, text, 1);
	return text + 1;
}

/* How many of the first bytes are printable ASCII that escapes nothing. */
static size_t plain_length(const char *text, size_t length)
{
	size_t at = 0;

	for (; at + sizeof(CHUNK) <= length; at += sizeof(CHUNK)) {
		__u64 halves[2];
		CHUNK bytes;

		memcpy(&bytes, text + at, sizeof(bytes));
		bytes = IS_ODD(bytes);
		memcpy(halves, &bytes, sizeof(halves));
		if (halves[0] | halves[1])
			break;
		/* The last chunk overlaps the one before. */
		if (at && at + sizeof(CHUNK) < length && at + 2 * sizeof(CHUNK) > length)
			at = length - 2 * sizeof(CHUNK);
	}
	while (at < length && !IS_ODD((signed char)text[at]))
		at++;
	return at;
}

char *glyphs_clean(struct buffer *to, const char *text, size_t length)
{
	const char *end = text + length;

	while (end > text && end[-1] == '\r')
		end--;
	buffer_set(to, "", 0);
	while (text < end) {
		const char *start = text;

		text += plain_length(text, end - text);
		buffer_add(to, start, text - start);
		if (text == end)
			break;
		if (*text & 0x80) {
			text = add_foreign(to, text, end);
		} else if (*text == ESCAPE) {
			text = skip_escape(text, end);
		} else if (*text >= ' ' && *text <= '~') {
			text = add_spelled(to, text, end);
		} else {
			/* A crash leaves runs of zeroes in a log. */
			if (*text)
				buffer_add_string(to, is_among(*text, "\t\r\n\f") ? " " : "?");
			text++;
		}
	}
	return to->s;
}
