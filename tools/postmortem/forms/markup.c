// SPDX-License-Identifier: GPL-2.0
/* HTML, Jira's markup and Markdown. What stands for each is shorter, so all is done in place. */
#include <ctype.h>
#include <stdlib.h>

#include "stages.h"

#define TAG_MAX		1024
/* What markup may begin with */
#define SIGNS		"<&{}\\`*"

static bool is_listed(const char *list, const char *name, size_t length)
{
	return length && length < 16 &&
	       strcasestr(list, format_text(" %.*s ", (int)length, name).s);
}

static size_t letters(const char *text)
{
	size_t length = 0;

	while (isalpha((unsigned char)text[length]))
		length++;
	return length;
}

static size_t up_to(const char *text, char end)
{
	const char *at = memchr(text, end, strnlen(text, TAG_MAX));

	return at ? at + 1 - text : 0;
}

/* Each of these returns the length of what it knows at @text, or 0. */

static size_t html_tag(const char *text)
{
	const char *name = text + 1 + (text[1] == '/');
	size_t length = letters(name);

	if (starts(name, "o:p>"))
		return up_to(text, '>');
	if (!is_among(name[length], "> /") ||
	    !is_listed(" a b i u p em tt pre div span code font strong samp wbr li ul td tr body html blockquote ",
		       name, length))
		return 0;
	return up_to(text, '>');
}

static size_t jira_tag(const char *text)
{
	size_t length = letters(text + 1);

	if (text[1] == '{')
		return 2;
	if (is_among(text[1], "*_") && text[2] == '}')
		return 3;
	if (!is_among(text[1 + length], "}:") ||
	    !is_listed(" noformat code quote panel color ", text + 1, length))
		return 0;
	return up_to(text, '}');
}

static size_t entity(const char *text, const char **plain)
{
	static const char *const named[][2] = {
		{ "&gt;", ">" },    { "&lt;", "<" },	 { "&amp;", "&" },    { "&quot;", "\"" },
		{ "&apos;", "'" },  { "&nbsp;", " " },	 { "&commat;", "@" }, { "&rsquo;", "'" },
		{ "&lsquo;", "'" }, { "&ldquo;", "\"" }, { "&rdquo;", "\"" }, { "&hellip;", "..." },
	};
	static char one[2];
	bool hex = text[1] == '#' && (text[2] | 0x20) == 'x';
	char *end;
	long code;

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (starts(text, named[i][0])) {
			*plain = named[i][1];
			return strlen(named[i][0]);
		}
	}
	if (text[1] != '#')
		return 0;
	code = strtol(text + 2 + hex, &end, hex ? 16 : 10);
	if (*end != ';' || code <= 0)
		return 0;
	one[0] = code >= ' ' && code <= '~' ? (char)code : ' ';
	*plain = code == 0x2018 || code == 0x2019 ? "'" : one;
	return end + 1 - text;
}

/* Not a bullet, nor a row of stars. */
static size_t emphasis(const char *text, char before)
{
	size_t length = 1 + (text[1] == '*');

	if (before == '*' || text[length] == '*')
		return 0;
	return before == ' ' && (!text[length] || text[length] == ' ') ? 0 : length;
}

static size_t markup(const char *text, char before, const char **plain)
{
	switch (*text) {
	case '<':
		return html_tag(text);
	case '&':
		return entity(text, plain);
	case '{':
		return jira_tag(text);
	case '}':
		return text[1] == '}' ? 2 : 0;
	case '\\':
		return is_among(text[1], "[](){}<>_*-#@!+|~.:\"'/");
	case '`':
		return strspn(text, "`");
	case '*':
		return emphasis(text, before);
	default:
		return 0;
	}
}

static bool strip_once(char *text)
{
	char *to = strpbrk(text, SIGNS);
	bool again = false;

	for (const char *from = to; from && *from;) {
		const char *plain = "";
		size_t length = markup(from, to > text ? to[-1] : ' ', &plain);

		if (!length) {
			*to++ = *from++;
			continue;
		}
		again |= *plain == '&';
		to = mempcpy(to, plain, strlen(plain));
		from += length;
	}
	if (to)
		*to = '\0';
	return again;
}

/* Whether the markup at @at, in @message, could as well be what the kernel wrote. */
static bool may_be_meant(const char *message, const char *at, size_t length)
{
	const char *word = memrchr(message, ' ', at - message) ?: message;

	if (!at[length] || memchr(word, '@', at - word))
		return false;
	switch (*at) {
	case '<':
		return !memchr(at, ' ', length);
	case '&':
		return starts(at, "&amp;") && at[length + strspn(at + length, "#" DIGITS) +
						  letters(at + length)] != ';' && at[length] != '#';
	case '\\':
		return at[1] == '"';
	case '*':
	case '`':
		/* Only one that closes shows emphasis, and not that of "ASSERTION( *a == *b )". */
		return is_among(at[-1], " (!") || isalnum((unsigned char)at[length]);
	default:
		return false;
	}
}

/* Whether it is a line of Lustre's with nothing that only a page or a ticket would have. */
static bool is_clean(const char *text, const char *first)
{
	const char *message = strstr(text, "LNet") ?: strstr(text, "Lustre");
	const char *plain;

	if (!message || first < message || text[strspn(text, " -")] == '"')
		return false;
	for (const char *at = first; at; at = strpbrk(at + 1, SIGNS)) {
		size_t length = markup(at, at[-1], &plain);

		if (length && !may_be_meant(message, at, length))
			return false;
	}
	return true;
}

void markup_strip(struct forms *forms, char *text)
{
	const char *first;
	size_t initials = 0;

	/* The line that opens a block of Markdown may name a language. */
	if (starts(text, "```") && !strchr(text, ' '))
		*text = '\0';
	/* Other ways to quote: "| " and "JD> " */
	if (starts(text, "| ") && !ends(text, strlen(text), "|"))
		*text = '>';
	while (initials < 3 && isupper((unsigned char)text[initials]))
		initials++;
	if (starts(text + initials, "> "))
		memset(text, ' ', initials);
	first = strpbrk(text, SIGNS);
	if (!first)
		return;
	forms->is_page |= *text == '<' && html_tag(text);
	if (!forms->is_page && is_clean(text, first))
		return;
	/* A page that quotes a page has "&amp;gt;". */
	if (strip_once(text))
		strip_once(text);
}
