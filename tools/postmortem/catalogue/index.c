// SPDX-License-Identifier: GPL-2.0
/*
 * Each shape is filed under the four plain bytes of it that the fewest others have.
 * A message is then tried only against those whose bytes it has, however many there are.
 */
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "shapes.h"

#define KEY_SIZE	sizeof(__u32)
#define BUCKET_BITS	15
#define BUCKETS		(1 << BUCKET_BITS)

/* Postings are numbered from 1, in the order of the shapes. */
struct posting {
	const struct shape *shape;
	size_t tried;		/* in that search, however often the message has its key */
	__u32 key;
	__u16 next;
};

static __u32 key_at(const char *text)
{
	__u32 key;

	memcpy(&key, text, sizeof(key));
	return key;
}

static size_t bucket_of(__u32 key)
{
	return (key * 0x9e3779b1U) >> (32 - BUCKET_BITS);
}

/* The next four plain bytes from @at on, or NULL. */
static const char *next_key(const char *at)
{
	for (; *at; at += *at == '%' ? 2 : 1)
		if (strcspn(at, "%*") >= KEY_SIZE)
			return at;
	return NULL;
}

const char *shape_plain_part(const char *shape, size_t *length)
{
	const char *best = shape;

	*length = 0;
	for (const char *at = next_key(shape); at; at = next_key(at + 1)) {
		if (strcspn(at, "%*") > *length) {
			*length = strcspn(at, "%*");
			best = at;
		}
	}
	return best;
}

static __u32 rarest_key(const char *shape, const __u16 *uses)
{
	const char *best = next_key(shape);

	for (const char *at = best; at; at = next_key(at + 1))
		if (uses[bucket_of(key_at(at))] < uses[bucket_of(key_at(best))])
			best = at;
	/* Every shape has four plain bytes in a row. */
	return key_at(cli_need((void *)best));
}

static void build(struct index *index)
{
	__u16 *uses = cli_need(calloc(BUCKETS, sizeof(*uses)));
	const struct chapter *const *chapters = index->chapters;
	size_t count = 0;

	for (size_t i = 0; i < INDEX_CHAPTERS && chapters[i]; i++) {
		index->postings = cli_need(reallocarray(index->postings,
							count + chapters[i]->count + 1,
							sizeof(*index->postings)));
		for (size_t j = 0; j < chapters[i]->count; j++)
			index->postings[++count] = (struct posting) {
				.shape = &chapters[i]->shapes[j],
			};
	}
	for (size_t i = 1; i <= count; i++)
		for (const char *at = next_key(index->postings[i].shape->text); at;
		     at = next_key(at + 1))
			uses[bucket_of(key_at(at))]++;
	index->buckets = cli_need(calloc(BUCKETS, sizeof(*index->buckets)));
	for (size_t i = count; i; i--) {
		struct posting *posting = &index->postings[i];

		posting->key = rarest_key(posting->shape->text, uses);
		posting->next = index->buckets[bucket_of(posting->key)];
		index->buckets[bucket_of(posting->key)] = i;
	}
	free(uses);
}

const struct shape *index_find(struct index *index, const struct message *message,
			       unsigned int unwanted, struct match *match)
{
	const struct shape *found = NULL;
	size_t best = (size_t)-1;
	const __u16 *buckets;
	struct match tried;

	if (!index->buckets)
		build(index);
	buckets = index->buckets;
	index->searches++;
	for (size_t at = 0, length = message->length; at + KEY_SIZE <= length; at++) {
		const char *text = message->text + at;
		__u32 key;

		/* Most of a message passes here, with one branch for four looks. */
		while (at + KEY_SIZE + 4 <= length &&
		       !(buckets[bucket_of(key_at(text))] | buckets[bucket_of(key_at(text + 1))] |
			 buckets[bucket_of(key_at(text + 2))] |
			 buckets[bucket_of(key_at(text + 3))])) {
			at += 4;
			text += 4;
		}
		key = key_at(text);
		for (size_t i = buckets[bucket_of(key)]; i && i < best; i = index->postings[i].next) {
			struct posting *posting = &index->postings[i];

			if (posting->key != key || posting->tried == index->searches)
				continue;
			posting->tried = index->searches;
			if (!(posting->shape->flags & unwanted) &&
			    message_matches(message, posting->shape->text, &tried)) {
				*match = tried;
				found = posting->shape;
				best = i;
			}
		}
	}
	return found;
}
