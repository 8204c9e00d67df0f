// SPDX-License-Identifier: GPL-2.0
/* Passes the driver's events to "o2ibctl trace", less those that it does not want. */
#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "stream.h"

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, STREAM_BYTES);
} items SEC(".maps");

/* A pattern cannot be matched here, so the reader lists each peer that fails it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, STREAM_PEERS);
	__type(key, __u64);
	__type(value, __u8);
} unwanted SEC(".maps");

struct stream_test tests[O2IB_EVENT_COUNT];
__u64 least_ns;
__u64 lost;

static __always_inline __u64 number_at(const char *record, __u32 offset)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), record + offset);
	return value;
}

static __always_inline bool is_wanted(const char *record, const struct stream_test *test)
{
	__u64 peer;

	if (test->duration_at && number_at(record, test->duration_at) < least_ns)
		return false;
	if (!test->peer_at)
		return true;
	peer = number_at(record, test->peer_at);
	return !bpf_map_lookup_elem(&unwanted, &peer);
}

static __always_inline int pass(const char *record, __u16 event)
{
	struct o2ib_rec_head head = {};
	struct stream_item *item;
	__u64 size;

	if (!is_wanted(record, &tests[event]))
		return 0;
	item = bpf_ringbuf_reserve(&items, sizeof(*item), 0);
	if (!item) {
		__sync_fetch_and_add(&lost, 1);
		return 0;
	}
	bpf_probe_read_kernel(&head, sizeof(head), record);
	size = head.size;
	if (size > sizeof(item->record))
		size = sizeof(item->record);
	item->entry = (struct o2ib_entry) {
		.monotonic_ns = bpf_ktime_get_ns(),
		.event = event,
		.size = size,
		.cpu = bpf_get_smp_processor_id(),
	};
	bpf_probe_read_kernel(item->record, size, record);
	bpf_ringbuf_submit(item, 0);
	return 0;
}

#define AS_PROGRAM(number, event, record, ring)			\
	SEC("raw_tp/" #event)					\
	int on_##event(struct bpf_raw_tracepoint_args *ctx)	\
	{							\
		return pass(*(char **)ctx->args, number);	\
	}
O2IB_EVENTS(AS_PROGRAM)
