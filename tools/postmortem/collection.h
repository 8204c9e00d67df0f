/* SPDX-License-Identifier: GPL-2.0 */
/* Lists, buffers, sets and tables. A list, a buffer or a table of zeroes is empty. */
#ifndef POSTMORTEM_COLLECTION_H
#define POSTMORTEM_COLLECTION_H

#include "common/base.h"

#define LIST_AHEAD	4
#define CACHE_LINE	64

/* Zeroes that are never freed, at less cost than calloc()'s. */
void *lasting_new(size_t size);

struct list {
	void **items;
	size_t count, room;
};

/* The list may grow meanwhile. It holds no NULL. */
#define for_each(item, list) \
	for (size_t item##_at = 0; ((item) = list_walk(list, item##_at)); item##_at++)

static inline void *list_at(const struct list *list, size_t index)
{
	return index < list->count ? list->items[index] : NULL;
}

/* The items of a long list are seldom in the cache, so this asks for one that is further on. */
static inline void *list_walk(const struct list *list, size_t index)
{
	if (index + LIST_AHEAD < list->count) {
		__builtin_prefetch(list->items[index + LIST_AHEAD]);
		__builtin_prefetch((char *)list->items[index + LIST_AHEAD] + CACHE_LINE);
	}
	return list_at(list, index);
}

static inline void *list_last(const struct list *list)
{
	return list_at(list, list->count - 1);
}

void list_grow(struct list *list);

static inline void list_add(struct list *list, void *item)
{
	if (list->count == list->room)
		list_grow(list);
	list->items[list->count++] = item;
}

/* Adds a new item of zeroes, and returns it. */
void *list_new(struct list *list, size_t size);
/* @compare is given the items themselves. */
void list_sort(struct list *list, int (*compare)(const void *a, const void *b));
/* Neither this nor table_clear() frees the items. */
void list_clear(struct list *list);

struct buffer {
	char *s;		/* a NUL follows its bytes, once any were added */
	size_t length, room;
};

void buffer_add(struct buffer *buffer, const char *bytes, size_t length);
void buffer_add_string(struct buffer *buffer, const char *string);
/* Replaces what it holds, and returns the copy. */
char *buffer_set(struct buffer *buffer, const char *bytes, size_t length);
void buffer_clear(struct buffer *buffer);

/* Sets that merge. Item i is at first in a set of its own. */
size_t *sets_new(size_t count);
/* The lowest item of the set that has @item. */
size_t sets_find(size_t *sets, size_t item);
/* Returns false if they were in one set already. */
bool sets_join(size_t *sets, size_t a, size_t b);

struct table {
	struct slot *slots;
	size_t count, room;
};

/* Where the value of @key is kept, until the next call. A new key's is NULL. */
void **table_slot(struct table *table, __u64 key);
void *table_get(const struct table *table, __u64 key);
/* As a set. Returns whether @key is new. */
bool table_add(struct table *table, __u64 key);
void table_clear(struct table *table);

/* Keys for what is longer than a number. They chain, and are wide enough not to collide. */
__u64 hash_number(__u64 hash, __u64 number);
__u64 hash_bytes(__u64 hash, const char *bytes, size_t length);
__u64 hash_string(__u64 hash, const char *string);

#endif
