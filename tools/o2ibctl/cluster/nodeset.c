// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "lines.h"
#include "nodeset.h"

#define DIGITS		"0123456789"
#define DIGITS_MAX	9
#define SEPARATORS	" \t,;\"'"

static const char bad_name[] =
	"a name has up to " TEXT_OF(NODE_LENGTH) " letters, digits and . _ - : @, and starts with a letter or a digit";
static const char bad_range[] = "a range is written as in cn[01-20,31,40-50/2]";

bool nodeset_is_name(const char *name)
{
	if (!isalnum((unsigned char)*name) || strlen(name) > NODE_LENGTH)
		return false;
	while (isalnum((unsigned char)*name) || (*name && strchr("._-:@", *name)))
		name++;
	return !*name;
}

void nodeset_add(struct nodeset *set, const char *name)
{
	set->names = with_room(set->names, set->count, sizeof(*set->names));
	set->names[set->count++] = name;
}

/* Steps over a number. Returns how many digits it has, or 0. */
static int take_number(const char **text, unsigned long *value)
{
	size_t length = strspn(*text, DIGITS);

	*value = strtoul(*text, NULL, 10);
	*text += length;
	return length <= DIGITS_MAX ? length : 0;
}

struct range {
	unsigned long low, high, step;
	int width;
};

static bool take_range(const char **text, struct range *range)
{
	range->width = take_number(text, &range->low);
	range->high = range->low;
	range->step = 1;
	if (**text == '-' && (++*text, !take_number(text, &range->high)))
		return false;
	if (**text == '/' && (++*text, !take_number(text, &range->step)))
		return false;
	return range->width && range->step && range->low <= range->high &&
	       (**text == ',' || **text == ']');
}

/* Adds each name that is @start, followed by what the text from @at to @end stands for. */
static const char *expand(struct nodeset *set, const char *start, const char *at, const char *end)
{
	const char *open = memchr(at, '[', end - at), *close, *problem = NULL;
	struct text name = format_text("%s%.*s", start, (int)((open ?: end) - at), at);
	struct range range;

	if (strlen(name.s) > NODE_LENGTH || (!open && !nodeset_is_name(name.s)))
		return bad_name;
	if (!open) {
		if (set->count == NODES_MAX)
			return "there are more than " TEXT_OF(NODES_MAX) " nodes";
		nodeset_add(set, string_of("%s", name.s));
		return NULL;
	}
	close = memchr(open, ']', end - open);
	if (!close)
		return bad_range;
	while (open++ < close && !problem) {
		if (!take_range(&open, &range))
			return bad_range;
		for (unsigned long n = range.low; n <= range.high && !problem; n += range.step)
			problem = expand(set, format_text("%s%0*lu", name.s, range.width, n).s,
					 close + 1, end);
	}
	return problem;
}

const char *nodeset_expand(struct nodeset *set, const char *text)
{
	const char *problem = NULL, *end;

	for (; !problem && *(text += strspn(text, SEPARATORS)); text = end) {
		bool inside = false;

		if (*text == '@')
			return "for a group, pipe 'nodeset -f @GROUP' into --nodes -";
		for (end = text; *end && (inside || !strchr(SEPARATORS, *end)); end++)
			inside = *end == '[' || (inside && *end != ']');
		problem = expand(set, "", text, end);
	}
	return problem;
}

static const char *take_line(char *line, bool whole, void *set)
{
	line[strcspn(line, "#")] = '\0';
	return whole ? nodeset_expand(set, line) : "it is too long";
}

int nodeset_read(struct nodeset *set, const char *path)
{
	return lines_of_file(path, take_line, set);
}

/* A name around its last number. That of a NID is in its address. */
struct parts {
	int head, digits;
	unsigned long number;
	const char *tail;
};

static struct parts split(const char *name)
{
	const char *end = strstr(name, "@o2ib") ?: strchr(name, '\0'), *start;

	while (end > name && !isdigit((unsigned char)end[-1]))
		end--;
	for (start = end; start > name && isdigit((unsigned char)start[-1]);)
		start--;
	if (start == end || end - start > DIGITS_MAX)
		return (struct parts) { .head = strlen(name), .tail = "" };
	return (struct parts) { start - name, end - start, strtoul(start, NULL, 10), end };
}

static int in_order(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

void nodeset_sort(struct nodeset *set)
{
	size_t kept = 1;

	if (!set->count)
		return;
	qsort(set->names, set->count, sizeof(*set->names), in_order);
	for (size_t i = 1; i < set->count; i++)
		if (strcmp(set->names[i], set->names[kept - 1]))
			set->names[kept++] = set->names[i];
	set->count = kept;
}

static bool differ_in_number(const char *one, const char *other)
{
	struct parts a = split(one), b = split(other);

	return a.digits && b.digits && a.head == b.head && !strncmp(one, other, a.head) &&
	       !strcmp(a.tail, b.tail);
}

/* How many of @names one range stands for. */
static size_t run_length(const char **names, size_t count)
{
	struct parts first = split(names[0]);
	size_t length = 1;

	while (length < count &&
	       !strcmp(names[length], format_text("%.*s%0*lu%s", first.head, names[0], first.digits,
						  first.number + length, first.tail).s))
		length++;
	return length;
}

static void print_family(FILE *to, const char **names, size_t count)
{
	struct parts first = split(names[0]);

	if (count == 1) {
		fputs(names[0], to);
		return;
	}
	fprintf(to, "%.*s[", first.head, names[0]);
	for (size_t i = 0, run; i < count; i += run) {
		struct parts low = split(names[i]);

		run = run_length(names + i, count - i);
		fprintf(to, "%s%0*lu", i ? "," : "", low.digits, low.number);
		if (run > 1)
			fprintf(to, "-%0*lu", low.digits, low.number + run - 1);
	}
	fprintf(to, "]%s", first.tail);
}

/* At a comma, so that no name is cut into another one. */
static void shorten(char *text, size_t width)
{
	char *comma = width > 4 && strlen(text) > width ? memrchr(text, ',', width - 3) : NULL;

	if (comma)
		memcpy(comma + 1, "...", 4);
}

char *nodeset_fold(struct nodeset *set, size_t width)
{
	struct memory text;

	nodeset_sort(set);
	memory_open(&text);
	for (size_t i = 0, end; i < set->count; i = end) {
		for (end = i + 1; end < set->count && differ_in_number(set->names[i], set->names[end]);)
			end++;
		if (i)
			fputc(',', text.to);
		print_family(text.to, set->names + i, end - i);
	}
	shorten(memory_close(&text), width);
	return text.bytes;
}
