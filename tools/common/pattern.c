// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "format.h"
#include "pattern.h"

#define PATTERN_MAX 100

/* Whether "2-5,9,20-30/2]" holds @value. Sets *@rest past the bracket, or to NULL. */
static bool in_ranges(const char *ranges, unsigned long value, const char **rest)
{
	bool found = false;
	char *end;

	*rest = NULL;
	do {
		unsigned long low, high, step = 1;

		if (!isdigit((unsigned char)*ranges))
			return false;
		low = strtoul(ranges, &end, 10);
		high = *end == '-' ? strtoul(end + 1, &end, 10) : low;
		if (*end == '/')
			step = strtoul(end + 1, &end, 10);
		if (!step || high < low)
			return false;
		found |= value >= low && value <= high && !((value - low) % step);
		ranges = end + 1;
	} while (*end == ',');
	if (*end == ']')
		*rest = end + 1;
	return found && *rest;
}

/* Steps both over one thing that they share. */
static bool step(const char **pattern, const char **text)
{
	const char *rest;
	char *end;

	if (**pattern != '[') {
		if (!**text || **pattern != **text)
			return false;
		++*pattern;
		++*text;
		return true;
	}
	if (!isdigit((unsigned char)**text) ||
	    !in_ranges(*pattern + 1, strtoul(*text, &end, 10), &rest))
		return false;
	*pattern = rest;
	*text = end;
	return true;
}

static bool matches(const char *pattern, const char *text)
{
	const char *star = NULL, *resume = NULL;

	while (*pattern || *text) {
		if (*pattern == '*') {
			star = ++pattern;
			resume = text;
		} else if (!step(&pattern, &text)) {
			if (!star || !*resume)
				return false;
			pattern = star;
			text = ++resume;
		}
	}
	return true;
}

bool pattern_matches(const char *pattern, __u64 nid)
{
	struct text text;

	if (!pattern)
		return true;
	text = format_nid(nid);
	if (!strchr(pattern, '@'))
		text.s[strcspn(text.s, "@")] = '\0';
	else if (!o2ib_nid_net(nid) && matches(pattern, format_text("%s0", text.s).s))
		return true;
	return matches(pattern, text.s);
}

bool pattern_is_sound(const char *text)
{
	bool sound = *text && strlen(text) <= PATTERN_MAX && !text[strspn(text, "0123456789.@oib*[],-/")];

	for (const char *at = text; sound && (at = strchr(at, '['));) {
		in_ranges(at + 1, 0, &at);
		sound = at;
	}
	return sound && strpbrk(text, ".*");
}

const char *cli_pattern(const char *option, const char *text)
{
	if (!pattern_is_sound(text))
		cli_usage_error("%s takes a NID such as 192.0.2.1@o2ib, or a pattern such as 192.0.[2-5].*, not '%s'",
				option, text);
	return text;
}
