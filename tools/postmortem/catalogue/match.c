// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/format.h"
#include "common/nid.h"
#include "match.h"
#include "postmortem/collection.h"

#define ADDRESS_MAX	64

/* The text is printable, so the bytes from 1 up are free to stand for its NIDs. */
static bool is_nid(char byte)
{
	return byte >= 1 && byte <= MATCH_NIDS;
}

static bool is_of_address(char byte)
{
	return (byte >= '0' && byte <= ':') || byte == '.' || (byte >= 'a' && byte <= 'f');
}

/* A log names the same few again and again. */
static __u64 read_nid(const char *text, size_t length)
{
	static struct { __u64 key, nid; } seen[1024];
	__u64 key = hash_bytes(0, text, length);
	size_t at = key % ARRAY_SIZE(seen);

	if (seen[at].key != key) {
		seen[at].key = key;
		seen[at].nid = nid_of_any_net(text, length);
	}
	return seen[at].nid;
}

/* If the '@' at @text makes a NID of what was copied before @to, returns the rest's length. */
static size_t take_nid(const char *text, const char *start, char **to, __u64 *nid)
{
	size_t after = 1, before = 0;

	while (islower(text[after]) || isdigit(text[after]))
		after++;
	while (*to - before > start && before < ADDRESS_MAX && is_of_address(*(*to - before - 1)))
		before++;
	/* As in "pid:xid:192.0.2.1@o2ib" */
	if (memchr(text - before, '.', before) && memchr(text - before, ':', before))
		before = text - 1 - (const char *)memrchr(text - before, ':', before);
	/* The word before an address may end as one begins. */
	for (; before && after > 1; before--) {
		*nid = read_nid(text - before, before + after);
		if (*nid) {
			*to -= before;
			return after;
		}
		if (isdigit(*(text - before)))
			before -= strspn(text - before, "0123456789") - 1;
	}
	return 0;
}

void message_prepare(struct message *message, const char *text)
{
	char *to = message->text, *end = to + sizeof(message->text) - 1;
	const char *gap = strstr(text, "  ");
	size_t nids = 0;

	while (*text && to < end) {
		const char *stop = strchrnul(text, '@');
		size_t length;

		if (gap && gap < text)
			gap = strstr(text, "  ");
		length = (gap && gap < stop ? gap : stop) - text;
		if (length) {
			length = length < (size_t)(end - to) ? length : (size_t)(end - to);
			to = mempcpy(to, text, length);
			text += length;
			continue;
		}
		if (*text == '@' && nids < MATCH_NIDS)
			length = take_nid(text, message->text, &to, &message->nids[nids]);
		nids += length > 0;
		if (length)
			*to++ = (char)nids;
		else if (*text != ' ' || text[1] != ' ')
			*to++ = *text;
		text += length ?: 1;
	}
	*to = '\0';
	message->length = to - message->text;
	message->nid_count = nids;
}

static const char *match_word(const char *text, struct match *match)
{
	char *word = match->words[match->words[0][0] ? 1 : 0];
	size_t length = strcspn(text, " ,;:()");

	*(char *)mempcpy(word, text, length < MATCH_WORD_SIZE ? length : MATCH_WORD_SIZE - 1) = '\0';
	make_printable(word);
	return length ? text + length : NULL;
}

static const char *match_number(const char *text, char field, struct match *match)
{
	char *end;

	/* Most numbers are only stepped over. */
	if (field == 'd' && isdigit(*text)) {
		while (isdigit(*text))
			text++;
		return text;
	}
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
	if (field == 's')
		return text + strcspn(text, " ");
	if (field != 'p' && field != 'l' && field != 'n')
		return match_number(text, field, match);
	if (*text == 'U' || isdigit(*text))
		text += strspn(text, "U0123456789-");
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
		else if (*text++ != *at)
			return NULL;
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
