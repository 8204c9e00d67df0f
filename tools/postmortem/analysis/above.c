// SPDX-License-Identifier: GPL-2.0
/* An incident as the layers above the driver had it: routers, targets and jobs. */
#include <stdlib.h>

#include "common/cli.h"
#include "incidents.h"
#include "timeline.h"

#define JOBS_MAX	64

static bool has_kind(const struct episode *episode, enum clue_kind low, enum clue_kind high)
{
	const struct entry *entry;

	for_each(entry, &episode->entries)
		if (entry->clue.kind >= low && entry->clue.kind <= high)
			return true;
	return false;
}

/* The driver names only the next hop, and the layers above it the far end. */
static bool is_next_hop(const struct episode *episode)
{
	return has_kind(episode, CLUE_NO_ADDRESS, CLUE_MESSAGES_FAILED);
}

static __u64 net_key(const struct end *observer, __u64 peer)
{
	return hash_number(end_party(observer), o2ib_nid_net(peer));
}

static bool is_on_net(const struct node *node, __u64 peer)
{
	return node->nid_count && o2ib_nid_net(node_nid_towards(node, peer)) == o2ib_nid_net(peer);
}

void routers_find(struct incident *incident)
{
	struct table hops = {}, local_nets = {};
	struct episode *episode, *hop;

	for_each(episode, &incident->episodes) {
		void **slot;

		episode->router = has_kind(episode, CLUE_ROUTE_DOWN, CLUE_ROUTE_DOWN);
		if (!episode->ends[1].nid || !(episode->router || is_next_hop(episode)))
			continue;
		table_add(&local_nets, net_key(episode->ends, episode->ends[1].nid));
		slot = table_slot(&hops, end_party(episode->ends));
		hop = *slot;
		if (!hop || (episode->router && !hop->router))
			*slot = episode;
	}
	for_each(episode, &incident->episodes) {
		__u64 peer = episode->ends[1].nid;

		if (peer && !table_get(&local_nets, net_key(episode->ends, peer)) &&
		    !is_on_net(episode->ends[0].node, peer))
			episode->via = table_get(&hops, end_party(episode->ends));
	}
	table_clear(&hops);
	table_clear(&local_nets);
}

static __u64 target_key(const struct entry *entry, __u64 whose)
{
	return hash_string(hash_number(timeline_number(entry), whose), entry_name(entry));
}

/* A server that starts a target is of the incident in which its clients lost that. */
void targets_join(const struct evidence *evidence, size_t *sets)
{
	struct table lost = {};
	struct entry *entry;

	for_each(entry, &evidence->timeline) {
		const struct entry *loss;

		if (!entry->episode || !entry_name(entry))
			continue;
		if (entry->clue.kind == CLUE_TARGET_LOST)
			*table_slot(&lost, target_key(entry, 0)) = entry;
		if (entry != entry->episode->first || !episode_is_of_failover(entry->episode))
			continue;
		loss = table_get(&lost, target_key(entry, 0));
		if (loss && entry->clue.time - loss->clue.time <= FAILOVER_SECONDS)
			sets_join(sets, loss->episode->index, entry->episode->index);
	}
	table_clear(&lost);
}

struct sweep {
	struct table returns;	/* the next of each target, by client; and on any server */
	struct table targets;	/* by incident and name */
	struct table counted;	/* the clients of each of those */
};

static void note_loss(struct sweep *sweep, const struct entry *entry)
{
	struct incident *incident = entry->episode->incident;
	__u64 client = entry->stream->node->index + 1, key = target_key(entry, incident->number);
	const struct entry *back = table_get(&sweep->returns, target_key(entry, client));
	const struct entry *ready = table_get(&sweep->returns, target_key(entry, 0));
	void **slot = table_slot(&sweep->targets, key);
	struct target *target;

	if (!*slot)
		*slot = list_new(&incident->targets, sizeof(*target));
	target = *slot;
	target->lost = entry;
	/* Only a client's last loss says whether it has the target again. */
	if (!table_add(&sweep->counted, hash_number(key, client)))
		return;
	if (!back && ready && ready->clue.time - entry->clue.time <= FAILOVER_SECONDS)
		back = ready;
	if (back && (!target->back || timeline_compare(back, target->back) < 0))
		target->back = back;
}

static void note_job(struct incident *incident, struct table *seen, const char *job)
{
	if (incident->jobs.count < JOBS_MAX && table_add(seen, hash_string(incident->number, job)))
		list_add(&incident->jobs, (void *)job);
}

static int by_loss(const void *a, const void *b)
{
	return timeline_compare(((const struct target *)a)->lost, ((const struct target *)b)->lost);
}

void targets_find(const struct evidence *evidence, const struct list *incidents)
{
	struct sweep sweep = {};
	struct incident *incident;
	struct table jobs = {};
	struct entry *entry;

	for (size_t i = evidence->timeline.count; i--;) {
		entry = evidence->timeline.items[i];
		if (!entry_name(entry))
			continue;
		if (entry->clue.kind == CLUE_TARGET_RESTORED)
			*table_slot(&sweep.returns,
				    target_key(entry, entry->stream->node->index + 1)) = entry;
		else if (entry->clue.kind == CLUE_TARGET_READY)
			*table_slot(&sweep.returns, target_key(entry, 0)) = entry;
		else if (entry->clue.kind == CLUE_TARGET_LOST && entry->episode)
			note_loss(&sweep, entry);
	}
	for_each(entry, &evidence->timeline)
		if (entry->episode && entry->detail && entry->detail->job &&
		    clue_is_trouble(&entry->clue))
			note_job(entry->episode->incident, &jobs, entry->detail->job);
	for_each(incident, incidents)
		list_sort(&incident->targets, by_loss);
	table_clear(&sweep.returns);
	table_clear(&sweep.targets);
	table_clear(&sweep.counted);
	table_clear(&jobs);
}

bool target_has_moved(const struct target *target)
{
	if (!target->back)
		return false;
	if (target->back->clue.kind == CLUE_TARGET_READY)
		return target->back->stream->node != target->lost->episode->ends[0].node &&
		       target->back->stream->node != target->lost->episode->ends[1].node;
	return target->back->clue.peer != target->lost->clue.peer;
}
