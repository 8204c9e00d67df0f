// SPDX-License-Identifier: GPL-2.0
/*
 * Adds up the driver's events for o2ibtop. Raw tracepoints and fixed records
 * need no BTF from the kernel or the module.
 *
 * Values are shared by all CPUs and changed atomically: a copy for each CPU
 * would take hundreds of megabytes on a large server. The maps are
 * preallocated, since before Linux 6.1 a tracing program may not allocate.
 */
#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "o2ibtop.h"

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TOP_SPARE_PEERS);
	__type(key, __u64);
	__type(value, struct top_peer);
} peers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TOP_MAX_POOLS);
	__type(key, struct top_pool_key);
	__type(value, struct top_pool);
} pools SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TOP_SPARE_PEERS);
	__type(key, struct top_reject_key);
	__type(value, struct top_reject);
} rejects SEC(".maps");

/* The peers that found no room, together, so that overall totals stay exact. */
struct top_peer unlisted;
__u64 map_full;
__u64 unreadable;
/* Reading a map walks all of its buckets, so these say when that is needed. */
__u64 reject_changes;
__u64 pool_changes;
__u64 additions;		/* to any map, from which nothing is ever removed */
/* User space names the peer whose stages get histograms. */
__u64 watched;
struct top_stages stages;

static const union {
	struct top_peer peer;
	struct top_pool pool;
	struct top_reject reject;
} zeroes;

static __always_inline void add(void *counter, __u64 amount)
{
	__sync_fetch_and_add((__u64 *)counter, amount);
}

static __always_inline bool read_record(struct bpf_raw_tracepoint_args *ctx,
					void *rec, __u32 size)
{
	const struct o2ib_rec_head *head = rec;

	if (!bpf_probe_read_kernel(rec, size, *(void **)ctx->args) &&
	    head->version == O2IB_RECORD_VERSION && head->size >= size)
		return true;
	add(&unreadable, 1);
	return false;
}

static __always_inline void *find_or_add(void *map, const void *key)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	/* If another CPU adds it first, this fails and the lookup finds that. */
	if (!bpf_map_update_elem(map, key, &zeroes, BPF_NOEXIST))
		add(&additions, 1);
	value = bpf_map_lookup_elem(map, key);
	if (!value)
		add(&map_full, 1);
	return value;
}

static __always_inline struct top_peer *find_peer(__u64 nid)
{
	struct top_peer *peer = find_or_add(&peers, &nid);

	return peer ? peer : &unlisted;
}

static __always_inline void count(const struct o2ib_rec_conn *conn,
				  enum top_counter counter)
{
	add(&find_peer(conn->peer)->counters[counter], 1);
}

static __always_inline __u64 latency_bucket(__u64 ns)
{
	__u64 bucket = 0;

#pragma unroll
	for (int step = TOP_BUCKETS / 2; step; step /= 2)
		if (ns >= TOP_FIRST_BUCKET_NS << (bucket + step - 1))
			bucket += step;
	return bucket;
}

static __always_inline bool starts_message(__u8 type)
{
	return type == O2IB_MSG_IMMEDIATE || type == O2IB_MSG_PUT_REQ ||
	       type == O2IB_MSG_GET_REQ;
}

static __always_inline bool delivers_payload(__u8 type)
{
	return type == O2IB_MSG_IMMEDIATE || type == O2IB_MSG_PUT_DONE ||
	       type == O2IB_MSG_GET_DONE;
}

/*
 * Only deliveries are timed. Keepalives and the steps that lead up to a bulk
 * transfer are quick whatever its fate, and would flatter the figure.
 */
static __always_inline void count_traffic(struct top_peer *peer, bool sent, __u8 type, __u32 bytes,
					  __u64 latency_ns)
{
	if (starts_message(type))
		add(&peer->counters[sent ? TOP_SENT_MESSAGES : TOP_RECEIVED_MESSAGES], 1);
	if (!delivers_payload(type))
		return;
	add(&peer->counters[sent ? TOP_SENT_BYTES : TOP_RECEIVED_BYTES], bytes);
	if (!latency_ns)
		return;
	add(&peer->latency_sum_ns, latency_ns);
	add(&peer->latency[latency_bucket(latency_ns)], 1);
}

SEC("raw_tp/o2ib_cq_completion")
int on_completion(struct bpf_raw_tracepoint_args *ctx)
{
	__u16 status = O2IB_CODES_STATUS(ctx->args[4]);
	bool sent = O2IB_CODES_OPCODE(ctx->args[4]) == O2IB_OP_SEND;
	__u8 type = O2IB_CODES_TYPE(ctx->args[4]);
	__u64 nid = ctx->args[1];

	if (status != O2IB_WC_SUCCESS) {
		/* Every close flushes its queues, so a flush says nothing. */
		if (status != O2IB_WC_WR_FLUSH_ERR)
			add(&find_peer(nid)->counters[TOP_FAILED_COMPLETIONS], 1);
		return 0;
	}
	/* A small message that was sent is counted with its stages, which saves a lookup. */
	if (sent && type == O2IB_MSG_IMMEDIATE)
		return 0;
	if (starts_message(type) || delivers_payload(type))
		count_traffic(find_peer(nid), sent, type, ctx->args[3], ctx->args[2]);
	return 0;
}

static __always_inline void add_sample(int stage, __u64 ns)
{
	add(&stages.sum_ns[stage], ns);
	add(&stages.buckets[stage][latency_bucket(ns)], 1);
}

static __always_inline int time_message(struct bpf_raw_tracepoint_args *ctx, bool failed)
{
	struct o2ib_rec_message rec;
	struct top_peer *peer;

	if (!read_record(ctx, &rec, sizeof(rec)))
		return 0;
	peer = find_peer(rec.conn.peer);
	if (!failed && rec.type == O2IB_MSG_IMMEDIATE)
		count_traffic(peer, true, rec.type, rec.bytes, rec.spent_ns[O2IB_STAGE_WIRE]);
#pragma unroll
	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		if (rec.spent_ns[stage])
			add(&peer->stage_ns[stage], rec.spent_ns[stage]);

	if (rec.conn.peer != watched)
		return 0;
#pragma unroll
	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		if (rec.spent_ns[stage])
			add_sample(stage, rec.spent_ns[stage]);
	add_sample(TOP_WHOLE, rec.duration_ns);
	if (failed)
		add(&stages.failed, 1);
	return 0;
}

SEC("raw_tp/o2ib_msg_done")
int on_message_done(struct bpf_raw_tracepoint_args *ctx)
{
	return time_message(ctx, false);
}

SEC("raw_tp/o2ib_msg_fail")
int on_message_fail(struct bpf_raw_tracepoint_args *ctx)
{
	return time_message(ctx, true);
}

SEC("raw_tp/o2ib_bad_message")
int on_bad_message(struct bpf_raw_tracepoint_args *ctx)
{
	struct o2ib_rec_bad_message rec;

	if (read_record(ctx, &rec, sizeof(rec)))
		count(&rec.conn, TOP_BAD_MESSAGES);
	return 0;
}

SEC("raw_tp/o2ib_fastreg_fail")
int on_fastreg_fail(struct bpf_raw_tracepoint_args *ctx)
{
	struct o2ib_rec_fastreg rec;

	if (read_record(ctx, &rec, sizeof(rec)))
		count(&rec.conn, TOP_REGISTRATION_FAILURES);
	return 0;
}

SEC("raw_tp/o2ib_conn_close")
int on_close(struct bpf_raw_tracepoint_args *ctx)
{
	struct o2ib_rec_close rec;

	if (read_record(ctx, &rec, sizeof(rec)) && !o2ib_cause_is_orderly(rec.cause) && !rec.retried)
		count(&rec.conn, TOP_ABNORMAL_CLOSES);
	return 0;
}

SEC("raw_tp/o2ib_conn_reject")
int on_reject(struct bpf_raw_tracepoint_args *ctx)
{
	struct o2ib_rec_reject rec;
	struct top_reject_key key;
	struct top_reject *reject;

	if (!read_record(ctx, &rec, sizeof(rec)))
		return 0;
	key = (struct top_reject_key) {
		.peer = rec.conn.peer,
		.offered = rec.offered,
		.allowed = rec.allowed,
		.cm_status = rec.cm_status,
		.reason = rec.reason,
		.fault = rec.fault,
		.sent = rec.sent,
	};
	reject = find_or_add(&rejects, &key);
	if (!reject)
		return 0;
	reject->last_ns = bpf_ktime_get_ns();
	add(&reject->count, 1);
	add(&reject_changes, 1);
	return 0;
}

enum pool_change { POOL_USE, POOL_GROW, POOL_SHRINK };

static __always_inline int update_pool(struct bpf_raw_tracepoint_args *ctx,
				       enum pool_change change)
{
	struct o2ib_rec_pool rec;
	struct top_pool_key key;
	struct top_pool *pool;

	if (!read_record(ctx, &rec, sizeof(rec)))
		return 0;
	__builtin_memcpy(key.device, rec.device, sizeof(key.device));
	key.partition = rec.partition;
	pool = find_or_add(&pools, &key);
	if (!pool)
		return 0;
	pool->size = rec.size;
	pool->in_use = rec.in_use;
	pool->waits = rec.waits;
	if (change != POOL_USE)
		add(change == POOL_GROW ? &pool->grown : &pool->shrunk, rec.count);
	add(&pool_changes, 1);
	return 0;
}

SEC("raw_tp/o2ib_mr_pool_use")
int on_pool_use(struct bpf_raw_tracepoint_args *ctx)
{
	return update_pool(ctx, POOL_USE);
}

SEC("raw_tp/o2ib_mr_pool_grow")
int on_pool_grow(struct bpf_raw_tracepoint_args *ctx)
{
	return update_pool(ctx, POOL_GROW);
}

SEC("raw_tp/o2ib_mr_pool_shrink")
int on_pool_shrink(struct bpf_raw_tracepoint_args *ctx)
{
	return update_pool(ctx, POOL_SHRINK);
}
