// SPDX-License-Identifier: GPL-2.0
/* What befalls a message as a whole: a NID is taken for a mail address, or an end is trimmed. */
#include <ctype.h>

#include "stages.h"

#define LINK_MAX	1024
#define WORD_MAX	128

static const char *after_field(const char *text, const char *set)
{
	size_t length = strspn(text, set);

	return length && text[length] == ':' ? text + length + 1 : text;
}

const char *site_end(const char *text)
{
	const char *at = after_field(after_field(text, DIGITS), DIGITS);
	size_t length;

	at += *at == '(';
	length = strcspn(at, " ()");
	if (!starts(at + length, "())") || !length)
		return NULL;
	return memchr(at, ':', length) || starts(at, "kiblnd_") ? at + length + 3 : NULL;
}

static size_t elision_length(const char *text)
{
	static const char *const forms[] = {
		"[...]",  "(...)",  "<...>",	 "[..]",      "<snip>",
		"[snip]", "(snip)", "<snipped>", "[snipped]",
	};

	for (size_t i = 0; is_among(*text, "[(<") && i < ARRAY_SIZE(forms); i++)
		if (!strncasecmp(text, forms[i], strlen(forms[i])))
			return strlen(forms[i]);
	return starts(text, "...") ? strspn(text, ".") : 0;
}

bool forms_is_elision(const char *text)
{
	size_t length;

	text += strspn(text, "> ");
	length = starts(text, "--") ? 2 : elision_length(text);
	return length && !text[length + strspn(text + length, " ")];
}

static bool is_link(const char *text)
{
	return starts(text, "mailto:") || starts(text, "http://") || starts(text, "https://") ||
	       starts(text, "tel:");
}

/* "x <mailto:x>" and "x [mailto:x]" from mailers, "[x|mailto:x]" from Jira, and "[x](mailto:x)". */
static void drop_links(char *text)
{
	char *to = text, *open = NULL;

	if (!strpbrk(text, "<["))
		return;
	for (const char *from = text; *from;) {
		bool inside = open && (*from == '|' || (*from == '(' && to[-1] == ']'));
		const char *end = NULL;

		if ((inside || is_among(*from, "<[")) && is_link(from + 1))
			end = memchr(from, *from == '<' ? '>' : *from == '(' ? ')' : ']',
				     strnlen(from, LINK_MAX));
		if (!end) {
			open = *from == '[' ? to : open;
			*to++ = *from++;
			continue;
		}
		if (inside) {
			to -= *from == '(';
			memmove(open, open + 1, --to - open);
		} else if (to > text && to[-1] == ' ') {
			to--;
		}
		open = NULL;
		from = end + 1;
	}
	*to = '\0';
}

static bool is_net(const char *text)
{
	static const char *const nets[] = { "o2ib", "tcp", "gni", "kfi", "efa", "lo" };

	for (size_t i = 0; i < ARRAY_SIZE(nets); i++) {
		if (*text == *nets[i] && starts(text, nets[i])) {
			text += strlen(nets[i]);
			return !isalpha((unsigned char)text[strspn(text, DIGITS)]);
		}
	}
	return false;
}

/* The length of what stands for an "@" at @text, or 0. */
static size_t sign_length(const char *text)
{
	static const char *const signs[] = {
		"at", "@", "(a)", "(at)", "[at]", "{at}", "<at>", "_at_", "%40",
	};
	size_t before = *text == ' ';

	if (isalnum((unsigned char)text[before]) && (text[before] | 0x20) != 'a')
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		size_t length = strlen(signs[i]);

		if ((text[before] | 0x20) != (*signs[i] | 0x20) ||
		    strncasecmp(text + before, signs[i], length))
			continue;
		if (i == 0 && (!before || text[before + length] != ' '))
			return 0;
		return before + length + strspn(text + before + length, " ");
	}
	return 0;
}

/* Whether @word, up to @end, and @next had an "@" between them. */
static bool were_one(const char *word, const char *end, const char *next)
{
	if (end == word)
		return false;
	if (is_net(next))
		return isxdigit((unsigned char)end[-1]);
	/* "req@ffff8f2c", and "o400->target@192.0.2.1@o2ib" */
	if (end - word == 3 && starts(word, "req"))
		return strspn(next, HEX) >= 8;
	return isdigit((unsigned char)*next) && end - word < WORD_MAX && end[-1] != '>' &&
	       memmem(word, end - word, "->", 2);
}

static void restore_signs(char *text)
{
	char *to = text, *word = text;

	for (const char *from = text; *from;) {
		size_t length = !isalnum((unsigned char)*from) && is_among(*from, " @([{<_%") ?
					sign_length(from) : 0;

		if (length && were_one(word, to, from + length)) {
			*to++ = '@';
			from += length;
			continue;
		}
		if (*from == ' ')
			word = to + 1;
		*to++ = *from++;
	}
	*to = '\0';
}

static bool has_broken_nid(const char *text)
{
	for (const char *at = text; (at = strchr(at, 'b')); at++)
		if (at[1] != 'l' && at - text >= 5 && !memcmp(at - 3, "o2i", 3) &&
		    (at[-4] != '@' || !isxdigit((unsigned char)at[-5])))
			return true;
	return false;
}

/* An item of a list in JSON or YAML, or a row of a table. */
static void unwrap(char *text)
{
	char *start = text + strspn(text, " -"), *end = start + strlen(start);

	end -= end > start && end[-1] == ',' && is_among(*start, "\"'");
	if (!is_among(*start, "\"'|") || end - start < 2 || end[-1] != *start)
		return;
	end[-1] = '\0';
	for (char *at = start + 1; *start == '\'' && (at = strstr(at, "''")); at++)
		cut(at, 1);
}

static void trim(char *text)
{
	char *end = text + strlen(text), *digits;

	while (end > text && end[-1] == ' ')
		end--;
	*end = '\0';
	/* A number that runs into dots, or into the mark of a pager, may have been longer. */
	if (ends(text, end - text, "..."))
		end -= 3;
	else if (ends(text, end - text, ">"))
		end--;
	else
		return;
	for (digits = end; digits > text && isdigit((unsigned char)digits[-1]);)
		digits--;
	if (digits < end && digits > text && is_among(digits[-1], " -"))
		cut(digits, end - digits);
}

/* What was left out between "LNetError:" and the message. */
static void close_up(char *tag)
{
	char *rest = tag + strcspn(tag, ":");
	size_t length;

	if (!starts(rest, ": "))
		return;
	rest += 2;
	length = elision_length(rest);
	if (length)
		cut(rest, length + strspn(rest + length, " "));
}

static char *find_site(char *text, const char **end)
{
	char *start = strstr(text, "())");

	while (start && start > text && start[-1] != ' ' && !starts(start - 1, "..") &&
	       !(start[-1] == '.' && (start - text < 2 || start[-2] == '.')))
		start--;
	*end = start ? site_end(start) : NULL;
	return *end ? start : NULL;
}

/* Gives a message the tag, and the whole place in the source, that it is known by. */
static char *restore_head(struct buffer *to, char *text)
{
	char *tag = strstr(text, "LNet") ?: strstr(text, "Lustre"), *site;
	const char *end, *place, *file;

	if (tag)
		close_up(tag);
	site = find_site(text, &end);
	if (!site)
		return text;
	place = after_field(after_field(site, DIGITS), DIGITS);
	tag = tag && tag < site ? tag : NULL;
	if (tag && *place == '(' && place > after_field(site, DIGITS))
		return text;
	file = place + (*place == '(');
	buffer_set(to, text, site - text);
	while (tag && to->length && is_among(to->s[to->length - 1], ". "))
		to->length--;
	if (tag)
		buffer_add_string(to, " ");
	else
		buffer_add_string(to, memmem(file, end - file, "lnd", 3) ||
				      memmem(file, end - file, "lnet", 4) ? "LNet: " : "Lustre: ");
	if (*place == '(' && place > after_field(site, DIGITS)) {
		buffer_add_string(to, site);
	} else {
		buffer_add_string(to, "0:0:(");
		if (!starts(file, "o2iblnd") && memmem(file, end - file, "kiblnd_", 7))
			buffer_add_string(to, "o2iblnd.c:0:");
		buffer_add_string(to, file);
	}
	return to->s;
}

char *mend(struct buffer *to, char *text, bool thorough)
{
	trim(text);
	if (!thorough && !has_broken_nid(text))
		return text;
	drop_links(text);
	restore_signs(text);
	unwrap(text);
	trim(text);
	return restore_head(to, text);
}
