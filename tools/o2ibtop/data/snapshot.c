// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "common/cli.h"
#include "snapshot.h"

void snapshot_init(struct snapshot *snapshot, size_t room, bool for_probe)
{
	snapshot->room = room;
	snapshot->peers = cli_need(calloc(for_probe ? room : 1, sizeof(*snapshot->peers)));
	snapshot->rejects = cli_need(calloc(for_probe ? room : 1, sizeof(*snapshot->rejects)));
}

void snapshot_reserve(struct snapshot *snapshot, size_t peers)
{
	snapshot->peers = cli_need(reallocarray(snapshot->peers, min(peers + 1, snapshot->room),
						sizeof(*snapshot->peers)));
}

/* An entry starts with its NID, so this compares entries and keys alike. */
static int by_nid(const void *left, const void *right)
{
	return COMPARE(*(const __u64 *)left, *(const __u64 *)right);
}

void snapshot_sort(struct snapshot *snapshot)
{
	qsort(snapshot->peers, snapshot->peer_count, sizeof(*snapshot->peers), by_nid);
}

struct peer_entry *snapshot_find(const struct snapshot *snapshot, __u64 nid)
{
	return bsearch(&nid, snapshot->peers, snapshot->peer_count, sizeof(*snapshot->peers),
		       by_nid);
}
