// SPDX-License-Identifier: GPL-2.0
/* A recording, from the recorder's blocks. */
#include <byteswap.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/cli.h"
#include "common/jsonout.h"
#include "recording.h"

#define PATH	"/proc/" O2IB_RECORDER_FILE

#define SWAP(member) \
	((member) = bswap_64(member) >> (64 - 8 * sizeof(member)))

const char *recording_ring_name(enum o2ib_ring code)
{
	return O2IB_RINGS(O2IB_AS_CHOICE) "unknown";
}

void recording_free(struct recording *recording)
{
	json_object_put(recording->events);
	recording->events = NULL;
}

/* @head->magic stays as it was, and so tells the block's byte order. */
static bool read_head(const void *bytes, struct o2ib_block *head)
{
	memcpy(head, bytes, sizeof(*head));
	if (head->magic == bswap_64(O2IB_BLOCK_MAGIC)) {
		SWAP(head->loaded_ns);
		SWAP(head->overwritten);
		SWAP(head->version);
		SWAP(head->ring);
		SWAP(head->lane);
		SWAP(head->used);
		SWAP(head->count);
		SWAP(head->serial);
	} else if (head->magic != O2IB_BLOCK_MAGIC) {
		return false;
	}
	return head->version == O2IB_BLOCK_VERSION && head->ring < O2IB_RING_COUNT &&
	       head->used >= sizeof(*head) && head->used <= O2IB_BLOCK_SIZE;
}

bool recording_is_block(const void *bytes)
{
	struct o2ib_block head;

	return read_head(bytes, &head);
}

static bool is_of_another(const struct o2ib_entry *entry, const char *record, bool swapped,
			  __u64 peer)
{
	int at = peer && entry->event < O2IB_EVENT_COUNT ? event_kind(entry->event).peer_at : -1;

	if (swapped)
		SWAP(peer);
	return at >= 0 && at + sizeof(peer) <= entry->size && memcmp(record + at, &peer, sizeof(peer));
}

static void add_entries(struct recording *recording, const char *block,
			const struct o2ib_block *head, __u64 peer)
{
	bool swapped = head->magic != O2IB_BLOCK_MAGIC;
	struct o2ib_entry entry;

	for (size_t at = sizeof(*head); at + sizeof(entry) <= head->used; at += (entry.size + 7) & ~7) {
		struct json_object *event;

		memcpy(&entry, block + at, sizeof(entry));
		at += sizeof(entry);
		if (swapped) {
			SWAP(entry.unix_ns);
			SWAP(entry.monotonic_ns);
			SWAP(entry.event);
			SWAP(entry.size);
			SWAP(entry.cpu);
		}
		if (!entry.size || at + entry.size > head->used) {
			recording->unreadable++;
			return;
		}
		if (is_of_another(&entry, block + at, swapped, peer))
			continue;
		event = event_decode(&entry, block + at, swapped);
		if (event)
			jsonout_push(recording->events, event);
		else
			recording->unreadable++;
	}
}

static int oldest_first(const void *left, const void *right)
{
	__u64 a = event_number(*(struct json_object *const *)left, "monotonic_ns");
	__u64 b = event_number(*(struct json_object *const *)right, "monotonic_ns");

	return COMPARE(a, b);
}

struct found {
	struct o2ib_block head;
	const char *bytes;
};

static __u64 lane_of(const struct found *found)
{
	return (__u64)found->head.ring << 16 | found->head.lane;
}

static int latest_first(const void *left, const void *right)
{
	const struct found *a = left, *b = right;

	return COMPARE(b->head.loaded_ns, a->head.loaded_ns) ?: COMPARE(lane_of(a), lane_of(b)) ?:
	       COMPARE(b->head.serial, a->head.serial) ?: COMPARE(b->head.used, a->head.used);
}

void recording_decode(struct recording *recording, const void *blocks, size_t count,
		      unsigned int rings, __u64 peer)
{
	struct found *list = cli_need(calloc(count + 1, sizeof(*list))), *end = list;

	*recording = (struct recording) { .events = cli_need(json_object_new_array()) };
	for (size_t i = 0; i < count; i++) {
		end->bytes = (const char *)blocks + i * O2IB_BLOCK_SIZE;
		end += read_head(end->bytes, &end->head);
	}
	qsort(list, end - list, sizeof(*list), latest_first);

	/* A crash dump can also hold an earlier boot's blocks, and a reader's copies. */
	for (const struct found *at = list; at < end && at->head.loaded_ns == list->head.loaded_ns; at++) {
		if (at == list || lane_of(at) != lane_of(at - 1))
			recording->overwritten[at->head.ring] += at->head.overwritten;
		else if (at->head.serial == at[-1].head.serial)
			continue;
		if (rings & 1U << at->head.ring)
			add_entries(recording, at->bytes, &at->head, peer);
	}
	if (end > list) {
		recording->loaded_ns = list->head.loaded_ns;
		memcpy(recording->host, list->head.host, sizeof(list->head.host));
		make_printable(recording->host);
	}
	json_object_array_sort(recording->events, oldest_first);
	free(list);
}

int recording_take(struct recording *recording, unsigned int rings, __u64 peer)
{
	FILE *from = fopen(PATH, "re");
	char block[O2IB_BLOCK_SIZE];
	struct memory blocks;
	int error;

	*recording = (struct recording) {};
	if (!from)
		return -errno;
	memory_open(&blocks);
	while (fread(block, sizeof(block), 1, from))
		fwrite(block, sizeof(block), 1, blocks.to);
	error = ferror(from) ? -EIO : 0;
	fclose(from);
	memory_close(&blocks);

	if (!error) {
		recording_decode(recording, blocks.bytes, blocks.size / O2IB_BLOCK_SIZE, rings, peer);
		recording->taken_ns = clock_ns(CLOCK_REALTIME);
	}
	free(blocks.bytes);
	return error;
}

int recording_complain(int error)
{
	if (error == -EACCES || error == -EPERM)
		return cli_fail("not allowed to read the flight recorder; run this as root");
	if (error == -ENOENT)
		return cli_fail("there is no flight recorder; run 'modprobe ko2iblnd', with recorder_kib above 0");
	return cli_fail("cannot read %s: %s", PATH, strerror(-error));
}
