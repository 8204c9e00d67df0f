// SPDX-License-Identifier: GPL-2.0
/* A recording, from the recorder's blocks. */
#include <byteswap.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"
#include "jsonout.h"
#include "recording.h"

#define PATH	"/proc/" O2IB_RECORDER_FILE
#define LANES	(1 << 16)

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

	return (a > b) - (a < b);
}

void recording_decode(struct recording *recording, const void *blocks, size_t count,
		      unsigned int rings, __u64 peer)
{
	__u64 (*lost)[LANES] = cli_need(calloc(O2IB_RING_COUNT, sizeof(*lost)));
	const char *end = (const char *)blocks + count * O2IB_BLOCK_SIZE;
	struct o2ib_block head;
	const char *block;

	*recording = (struct recording) { .events = cli_need(json_object_new_array()) };
	/* Memory can keep the blocks of an earlier boot. */
	for (block = blocks; block < end; block += O2IB_BLOCK_SIZE)
		if (read_head(block, &head) && head.loaded_ns > recording->loaded_ns)
			recording->loaded_ns = head.loaded_ns;

	for (block = blocks; block < end; block += O2IB_BLOCK_SIZE) {
		if (!read_head(block, &head) || head.loaded_ns != recording->loaded_ns)
			continue;
		memcpy(recording->host, head.host, sizeof(head.host));
		if (head.overwritten > lost[head.ring][head.lane]) {
			recording->overwritten[head.ring] += head.overwritten - lost[head.ring][head.lane];
			lost[head.ring][head.lane] = head.overwritten;
		}
		if (rings & 1U << head.ring)
			add_entries(recording, block, &head, peer);
	}
	make_printable(recording->host);
	json_object_array_sort(recording->events, oldest_first);
	free(lost);
}

int recording_take(struct recording *recording, unsigned int rings, __u64 peer)
{
	FILE *from = fopen(PATH, "re");
	char block[O2IB_BLOCK_SIZE], *blocks;
	struct timespec now;
	size_t size;
	FILE *to;
	int error;

	*recording = (struct recording) {};
	if (!from)
		return -errno;
	to = cli_need(open_memstream(&blocks, &size));
	while (fread(block, sizeof(block), 1, from))
		fwrite(block, sizeof(block), 1, to);
	error = ferror(from) ? -EIO : 0;
	fclose(from);
	cli_need(fclose(to) ? NULL : blocks);

	if (!error) {
		recording_decode(recording, blocks, size / O2IB_BLOCK_SIZE, rings, peer);
		clock_gettime(CLOCK_REALTIME, &now);
		recording->taken_ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
	}
	free(blocks);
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
