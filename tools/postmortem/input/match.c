// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shapes.h"

/* The text is printable, so the bytes from 1 up are free to stand for its NIDs. */
static bool is_nid(char byte)
{
	return byte >= 1 && byte <= MATCH_NIDS;
}

/* If "@o2ib" at @text makes a NID of what was copied before @to, returns its length. */
static size_t take_nid(const char *text, const char *start, char **to, __u64 *nid)
{
	size_t after = strlen("@o2ib") + strspn(text + strlen("@o2ib"), "0123456789"), before = 0;
	char whole[32];

	while (*to - before > start && strchr("0123456789.", *(*to - before - 1)))
		before++;
	if (before + after >= sizeof(whole))
		return 0;
	memcpy(whole, text - before, before + after);
	whole[before + after] = '\0';
	*nid = parse_nid(whole);
	if (!*nid)
		return 0;
	*to -= before;
	return after;
}

void message_prepare(struct message *message, const char *text)
{
	char *to = message->text;
	size_t nids = 0;

	while (*text) {
		size_t length = 0;

		if (*text == '@' && nids < MATCH_NIDS && !strncmp(text, "@o2ib", strlen("@o2ib")))
			length = take_nid(text, message->text, &to, &message->nids[nids]);
		nids += length > 0;
		if (length)
			*to++ = (char)nids;
		else if (*text != ' ' || text[1] != ' ')
			*to++ = *text;
		text += length ?: 1;
	}
	*to = '\0';
}

static const char *match_word(const char *text, struct match *match)
{
	size_t length = strcspn(text, " ,;:()");

	snprintf(match->words[match->words[0][0] ? 1 : 0], MATCH_WORD_SIZE, "%.*s", (int)length,
		 text);
	return length ? text + length : NULL;
}

static const char *match_number(const char *text, char field, struct match *match)
{
	char *end;

	if (field == 'x' || field == 'c') {
		__u64 value = strtoull(text, &end, 16);

		if (field == 'c')
			match->cookie = value;
	} else {
		long long value = strtoll(text, &end, 10);

		if (field != 'd')
			match->numbers[field - '1'] = value;
	}
	return end > text ? end : NULL;
}

static const char *match_field(const struct message *message, const char *text, char field,
			       struct match *match)
{
	if (field == 'w')
		return match_word(text, match);
	if (!strchr("pln", field))
		return match_number(text, field, match);
	if (!is_nid(*text))
		return NULL;
	if (field != 'n')
		*(field == 'p' ? &match->peer : &match->local) = message->nids[*text - 1];
	return text + 1;
}

/* Matches up to the next star, and steps *@shape there. Returns the rest of @text, or NULL. */
static const char *match_run(const struct message *message, const char *text, const char **shape,
			     struct match *match)
{
	const char *at = *shape;

	for (; text && *at && *at != '*'; at++) {
		if (*at == '%')
			text = match_field(message, text, *++at, match);
		else
			text = *text == *at ? text + 1 : NULL;
	}
	if (text)
		*shape = at;
	return text;
}

static const char *match_later(const struct message *message, const char *text, const char **shape,
			       struct match *match)
{
	for (; text && *text; text++) {
		const char *rest;

		if (**shape != '%')
			text = strchr(text, **shape);
		if (!text)
			break;
		rest = match_run(message, text, shape, match);
		if (rest)
			return rest;
	}
	return NULL;
}

bool message_matches(const struct message *message, const char *shape, struct match *match)
{
	const char *text = message->text;

	/* Most shapes fail here. */
	if (*shape != *text && *shape != '%' && *shape != '*')
		return false;
	*match = (struct match) {};
	text = match_run(message, text, &shape, match);
	while (text && *shape++ == '*')
		text = match_later(message, text, &shape, match);
	return text;
}
