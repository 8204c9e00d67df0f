// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "collection.h"
#include "common/cli.h"

#define BLOCK_SIZE	(1 << 20)

struct slot {
	__u64 key;
	void *value;
	bool used;
};

void *lasting_new(size_t size)
{
	static struct list blocks;
	static size_t left;
	static char *next;

	size = (size + sizeof(__u64) - 1) & ~(sizeof(__u64) - 1);
	if (size > left) {
		left = size > BLOCK_SIZE ? size : BLOCK_SIZE;
		next = list_new(&blocks, left);
	}
	left -= size;
	next += size;
	return next - size;
}

void list_grow(struct list *list)
{
	list->room = list->room ? 2 * list->room : 4;
	list->items = cli_need(reallocarray(list->items, list->room, sizeof(*list->items)));
}

void *list_new(struct list *list, size_t size)
{
	list_add(list, cli_need(calloc(1, size)));
	return list_last(list);
}

static int compare_items(const void *a, const void *b, void *data)
{
	int (**compare)(const void *a, const void *b) = data;

	return (*compare)(*(void *const *)a, *(void *const *)b);
}

void list_sort(struct list *list, int (*compare)(const void *a, const void *b))
{
	size_t sorted = 1;

	/* Most are in order already. */
	while (sorted < list->count && compare(list->items[sorted - 1], list->items[sorted]) <= 0)
		sorted++;
	if (sorted < list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_items, &compare);
}

void list_clear(struct list *list)
{
	free(list->items);
	*list = (struct list) {};
}

void buffer_add(struct buffer *buffer, const char *bytes, size_t length)
{
	if (buffer->length + length >= buffer->room) {
		buffer->room = 2 * buffer->room + length + 1;
		buffer->s = cli_need(realloc(buffer->s, buffer->room));
	}
	memcpy(buffer->s + buffer->length, bytes, length);
	buffer->length += length;
	buffer->s[buffer->length] = '\0';
}

void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

char *buffer_set(struct buffer *buffer, const char *bytes, size_t length)
{
	buffer->length = 0;
	buffer_add(buffer, bytes, length);
	return buffer->s;
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->s);
	*buffer = (struct buffer) {};
}

size_t *sets_new(size_t count)
{
	size_t *sets = cli_need(calloc(count + 1, sizeof(*sets)));

	for (size_t i = 0; i < count; i++)
		sets[i] = i;
	return sets;
}

size_t sets_find(size_t *sets, size_t item)
{
	for (; sets[item] != item; item = sets[item])
		sets[item] = sets[sets[item]];
	return item;
}

bool sets_join(size_t *sets, size_t a, size_t b)
{
	a = sets_find(sets, a);
	b = sets_find(sets, b);
	sets[a > b ? a : b] = a > b ? b : a;
	return a != b;
}

static struct slot *find(const struct table *table, __u64 key)
{
	size_t at = hash_number(0, key) & (table->room - 1);

	while (table->slots[at].used && table->slots[at].key != key)
		at = (at + 1) & (table->room - 1);
	return &table->slots[at];
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->room = old.room ? 2 * old.room : 8;
	table->slots = cli_need(calloc(table->room, sizeof(*table->slots)));
	for (size_t i = 0; i < old.room; i++)
		if (old.slots[i].used)
			*find(table, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void **table_slot(struct table *table, __u64 key)
{
	struct slot *slot;

	if (2 * table->count >= table->room)
		grow(table);
	slot = find(table, key);
	table->count += !slot->used;
	slot->used = true;
	slot->key = key;
	return &slot->value;
}

void *table_get(const struct table *table, __u64 key)
{
	return table->room ? find(table, key)->value : NULL;
}

bool table_add(struct table *table, __u64 key)
{
	size_t before = table->count;

	*table_slot(table, key) = table;
	return table->count > before;
}

void table_clear(struct table *table)
{
	free(table->slots);
	*table = (struct table) {};
}

__u64 hash_number(__u64 hash, __u64 number)
{
	hash = (hash * 0x100000001b3ULL + 0x9e3779b97f4a7c15ULL) ^ number;
	hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9ULL;
	hash = (hash ^ hash >> 27) * 0x94d049bb133111ebULL;
	return hash ^ hash >> 31;
}

__u64 hash_bytes(__u64 hash, const char *bytes, size_t length)
{
	__u64 word = 0, sum = length;

	/* No word waits for the one before, so the CPU mixes several at once. */
	for (size_t at = 0; at + sizeof(word) < length; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		sum = sum * 0x9e3779b97f4a7c15ULL + hash_number(0, word);
	}
	/* The last word overlaps the one before: a copy of a fixed size is one instruction. */
	if (length >= sizeof(word))
		memcpy(&word, bytes + length - sizeof(word), sizeof(word));
	else
		for (size_t i = 0; i < length; i++)
			word = word << 8 | (unsigned char)bytes[i];
	return hash_number(hash_number(hash, word), sum);
}

__u64 hash_string(__u64 hash, const char *string)
{
	return hash_bytes(hash, string, strlen(string));
}
