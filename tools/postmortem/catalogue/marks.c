// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the kernel's lines in a large log without reading every byte. A mark is some plain
 * text of a message. Whatever its place, one look in every STRIDE bytes falls inside it.
 */
#include <string.h>

#include "common/cli.h"
#include "shapes.h"

#define GRAM		sizeof(__u32)
#define STRIDE		5
#define MARK_MIN	(GRAM + STRIDE - 1)
#define FILTER_BITS	16

/* MARK_MIN bytes of a mark give STRIDE of these. */
struct gram {
	const char *mark;
	size_t length, offset;
	struct gram *next;
};

static bool filter[1 << FILTER_BITS];
static struct table grams;

static inline size_t slot_at(const char *text)
{
	__u32 gram;

	memcpy(&gram, text, sizeof(gram));
	return (gram * 0x9e3779b1U) >> (32 - FILTER_BITS);
}

/* Plain words fill any log, so it takes the bytes that look least like them. */
static size_t oddest_part(const char *mark, size_t length)
{
	size_t best = 0, least = STRIDE + 1;

	for (size_t at = 0; at + MARK_MIN <= length; at++) {
		size_t plain = 0;

		for (size_t i = 0; i < STRIDE; i++)
			plain += strspn(mark + at + i, " :abcdefghilmnoprstu0") >= GRAM;
		if (plain <= least) {
			least = plain;
			best = at;
		}
	}
	return best;
}

static void add_mark(const char *mark, size_t length)
{
	static struct list owned;

	/* A shape with less is only of use after a line that has a mark. */
	for (size_t i = 0; length >= MARK_MIN && i < STRIDE; i++) {
		struct gram *gram = list_new(&owned, sizeof(*gram));
		size_t offset = oddest_part(mark, length) + i;
		void **slot = table_slot(&grams, slot_at(mark + offset));

		*gram = (struct gram) { mark, length, offset, *slot };
		*slot = gram;
		filter[slot_at(mark + offset)] = true;
	}
}

static void build(void)
{
	for (const char *const *mark = device_marks; *mark; mark++)
		add_mark(*mark, strlen(*mark));
	for (size_t i = 0; i < kernel_chapter.count; i++) {
		size_t length;
		const char *part = shape_plain_part(kernel_chapter.shapes[i].text, &length);

		add_mark(part, length);
	}
}

static bool is_in_mark(const char *at, const char *start, const char *end)
{
	for (const struct gram *gram = table_get(&grams, slot_at(at)); gram; gram = gram->next)
		if ((size_t)(at - start) >= gram->offset &&
		    (size_t)(end - at) >= gram->length - gram->offset &&
		    *(at - gram->offset) == *gram->mark &&
		    at[gram->length - gram->offset - 1] == gram->mark[gram->length - 1] &&
		    !memcmp(at - gram->offset, gram->mark, gram->length))
			return true;
	return false;
}

const char *catalogue_find_mark(const char *text, const char *limit, const char *end)
{
	if (!grams.count)
		build();
	for (const char *at = text; at < limit; at += STRIDE) {
		/* Most of a log passes here, with one branch for four looks. */
		while (limit - at > 4 * STRIDE &&
		       !(filter[slot_at(at)] | filter[slot_at(at + STRIDE)] |
			 filter[slot_at(at + STRIDE + STRIDE)] |
			 filter[slot_at(at + STRIDE + STRIDE + STRIDE)]))
			at += 4L * STRIDE;
		if (filter[slot_at(at)] && is_in_mark(at, text, end))
			return at;
	}
	return limit;
}
