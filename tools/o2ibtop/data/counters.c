// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "snapshot.h"

static const struct {
	enum o2ib_counter from;
	enum top_counter to;
} sources[] = {
	{ O2IB_COUNT_SENT,			TOP_SENT_MESSAGES },
	{ O2IB_COUNT_RECEIVED,			TOP_RECEIVED_MESSAGES },
	{ O2IB_COUNT_SENT_BYTES,		TOP_SENT_BYTES },
	{ O2IB_COUNT_RECEIVED_BYTES,		TOP_RECEIVED_BYTES },
	{ O2IB_COUNT_FAILED_COMPLETIONS,	TOP_FAILED_COMPLETIONS },
	{ O2IB_COUNT_BAD_MESSAGES,		TOP_BAD_MESSAGES },
	{ O2IB_COUNT_REGISTRATION_FAILURES,	TOP_REGISTRATION_FAILURES },
	{ O2IB_COUNT_LOST,			TOP_ABNORMAL_CLOSES },
	{ O2IB_COUNT_FAILED_ATTEMPTS,		TOP_ABNORMAL_CLOSES },
};

/* What is kept of a peer's row, which is eight times as large. */
struct peer_counts {
	__u64 peer;
	__u64 local;
	__u64 of[ARRAY_SIZE(sources)];
};

static int by_peer(const void *left, const void *right)
{
	const struct peer_counts *a = left, *b = right;

	return COMPARE(a->peer, b->peer) ?: COMPARE(a->local, b->local);
}

static void forget(struct counters *counters)
{
	free(counters->ifaces.rows);
	free(counters->peers);
	free(counters->pools.rows);
	*counters = (struct counters) {};
}

static void keep_peers(struct counters *counters, const struct driver_table *table)
{
	counters->peer_count = table->count;
	counters->peers = cli_need(calloc(table->count + 1, sizeof(*counters->peers)));
	for (size_t n = 0; n < table->count; n++) {
		const struct driver_row *row = &table->rows[n];
		struct peer_counts *counts = &counters->peers[n];

		counts->peer = row->values[O2IB_PEER_NID];
		counts->local = row->nid;
		for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
			counts->of[i] = row->counters[sources[i].from];
	}
	qsort(counters->peers, table->count, sizeof(*counters->peers), by_peer);
}

int counters_start(struct counters *counters)
{
	struct driver_table peers = {};
	int error;

	*counters = (struct counters) {};
	error = driver_read(O2IB_CMD_IFACES, &counters->ifaces) ?:
		driver_read(O2IB_CMD_PEERS, &peers) ?:
		driver_read(O2IB_CMD_POOLS, &counters->pools);
	if (error)
		forget(counters);
	else
		keep_peers(counters, &peers);
	free(peers.rows);
	return error;
}

static __u64 stamp_of(const struct counters *counters, __u64 nid)
{
	for (size_t i = 0; i < counters->ifaces.count; i++)
		if (counters->ifaces.rows[i].nid == nid)
			return counters->ifaces.rows[i].values[O2IB_IFACE_STAMP];
	return 0;
}

/* A counter that has fallen has started again. */
static __u64 growth(__u64 now, __u64 before)
{
	return now < before ? now : now - before;
}

/* An interface that has been restarted counts from zero. */
static const struct peer_counts *earlier_peer(const struct counters *old, const struct counters *new,
					      const struct peer_counts *row)
{
	static const struct peer_counts unseen;

	if (!old->peer_count || stamp_of(old, row->local) != stamp_of(new, row->local))
		return &unseen;
	return bsearch(row, old->peers, old->peer_count, sizeof(*row), by_peer) ?: &unseen;
}

/* The rows come by NID, so a peer that is new in @now can only be its last. */
static struct top_peer *find_or_add(struct snapshot *now, const struct snapshot *before, __u64 nid)
{
	const struct peer_entry *old = snapshot_find(before, nid);
	struct peer_entry *end = now->peers + now->peer_count;

	if (old)
		return &now->peers[old - before->peers].value;
	if (now->peer_count && end[-1].nid == nid)
		return &end[-1].value;
	if (now->peer_count == now->room) {
		now->lost.map_full++;
		return &now->unlisted;
	}
	now->peer_count++;
	*end = (struct peer_entry) { .nid = nid };
	return &end->value;
}

static void add_peer(struct snapshot *now, const struct snapshot *before,
		     const struct peer_counts *row, const struct peer_counts *old)
{
	struct top_peer *peer = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		__u64 added = growth(row->of[i], old->of[i]);

		if (!added)
			continue;
		peer = peer ?: find_or_add(now, before, row->peer);
		peer->counters[sources[i].to] += added;
	}
}

static struct top_pool_key key_of(const struct driver_row *row)
{
	struct top_pool_key key = { .partition = row->values[O2IB_POOL_PARTITION] };

	memcpy(key.device, row->device, strnlen(row->device, sizeof(key.device)));
	return key;
}

static const struct driver_row *earlier_pool(const struct counters *old,
					     const struct top_pool_key *key)
{
	static const struct driver_row unseen;

	for (size_t i = 0; i < old->pools.count; i++) {
		struct top_pool_key other = key_of(&old->pools.rows[i]);

		if (!memcmp(&other, key, sizeof(other)))
			return &old->pools.rows[i];
	}
	return &unseen;
}

static void add_pool(struct snapshot *now, const struct counters *old, const struct driver_row *row)
{
	struct top_pool_key key = key_of(row);
	const __u64 *was = earlier_pool(old, &key)->values, *is = row->values;
	struct pool_entry *pool = now->pools, *end = pool + now->pool_count;

	while (pool < end && memcmp(&pool->key, &key, sizeof(key)))
		pool++;
	if (pool == now->pools + TOP_MAX_POOLS) {
		now->lost.map_full++;
		return;
	}
	if (pool == end) {
		now->pool_count++;
		*pool = (struct pool_entry) { .key = key };
	}
	pool->value.grown += growth(is[O2IB_POOL_GROWN], was[O2IB_POOL_GROWN]);
	pool->value.shrunk += growth(is[O2IB_POOL_SHRUNK], was[O2IB_POOL_SHRUNK]);
	pool->value.size = is[O2IB_POOL_SIZE];
	pool->value.in_use = is[O2IB_POOL_IN_USE];
	pool->value.waits = is[O2IB_POOL_WAITS];
}

static void carry_over(struct snapshot *now, const struct snapshot *before)
{
	now->lost = before->lost;
	now->unlisted = before->unlisted;
	now->peer_count = before->peer_count;
	now->pool_count = before->pool_count;
	memcpy(now->peers, before->peers, now->peer_count * sizeof(*now->peers));
	memcpy(now->pools, before->pools, now->pool_count * sizeof(*now->pools));
}

int counters_read(struct counters *counters, struct snapshot *now, const struct snapshot *before)
{
	struct counters new;
	int error = counters_start(&new);

	snapshot_reserve(now, before->peer_count + new.peer_count);
	carry_over(now, before);
	/* An unloaded driver has nothing; after any other error, what it has is unknown. */
	if (error && error != -ENOENT)
		return error;
	for (size_t i = 0; i < new.peer_count; i++)
		add_peer(now, before, &new.peers[i], earlier_peer(counters, &new, &new.peers[i]));
	for (size_t i = 0; i < now->pool_count; i++) {
		now->pools[i].value.size = 0;
		now->pools[i].value.in_use = 0;
	}
	for (size_t i = 0; i < new.pools.count; i++)
		add_pool(now, counters, &new.pools.rows[i]);
	forget(counters);
	*counters = new;
	return error;
}
