// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/hosts.h"
#include "common/pattern.h"
#include "diagnosis/pace.h"
#include "o2ib_names.h"
#include "page.h"
#include "peers.h"

/* Lustre evicts a client some minutes after it was lost, and it must still be named then. */
#define RECENT_NS	(600 * NSEC_PER_SEC)
/* Of each interface, so many peers and groups are named without --peers. */
#define NAMED_MAX	10
/* Traffic counts half after this long, so few series come and go between scrapes. */
#define HALF_LIFE	120.0
/* So that a peer which sends only small messages can be the busiest. */
#define MESSAGE_BYTES	1024

/* A peer's standing. Those of one page are kept for the next. */
struct rank {
	__u64 nid, peer;
	bool troubled;
	double lately;
	__u64 total;
	size_t row;
};

static int by_nids(const void *left, const void *right)
{
	const struct driver_row *a = left, *b = right;

	return COMPARE(a->values[O2IB_PEER_NID], b->values[O2IB_PEER_NID]) ?: COMPARE(a->nid, b->nid);
}

/* A dump that peers come and go under can name one twice. */
static void drop_repeats(struct driver_table *peers)
{
	size_t kept = 1;

	if (!peers->count)
		return;
	qsort(peers->rows, peers->count, sizeof(*peers->rows), by_nids);
	for (size_t i = 1; i < peers->count; i++)
		if (by_nids(&peers->rows[kept - 1], &peers->rows[i]))
			peers->rows[kept++] = peers->rows[i];
	peers->count = kept;
}

/* Whether its last connection, or attempt, has lately ended in a fault. */
static bool has_faulted(const struct driver_row *peer)
{
	__u64 cause = peer->values[O2IB_PEER_LAST_CAUSE];

	if (peer->values[O2IB_PEER_CLOSE_AGE] > RECENT_NS || o2ib_cause_is_orderly(cause))
		return false;
	/* A reject that a retry follows is how the ends agree. */
	if (cause == O2IB_CAUSE_REJECTED)
		return peer->counters[O2IB_COUNT_FAILED_ATTEMPTS] && !peer->values[O2IB_PEER_OPEN];
	return peer->counters[O2IB_COUNT_LOST] || peer->counters[O2IB_COUNT_FAILED_ATTEMPTS];
}

/* Steady, unless it is in trouble now. */
static enum o2ib_pace current_pace(const struct driver_row *peer)
{
	struct pace pace = pace_of_row(peer);

	return pace_is_trouble(&pace) ? pace.pace : O2IB_PACE_STEADY;
}

/* A message can also fail with no close to give its time. */
static bool is_troubled(const struct driver_row *peer)
{
	return has_faulted(peer) || current_pace(peer) ||
	       (peer->values[O2IB_PEER_CLOSE_AGE] == O2IB_UNKNOWN &&
		(peer->counters[O2IB_COUNT_FAILED] || peer->counters[O2IB_COUNT_TIMEOUTS]));
}

static struct labels by_peer(const struct driver_row *row)
{
	return labels_add(labels_of_nid(row), "peer_nid", format_nid(row->values[O2IB_PEER_NID]).s);
}

static struct labels by_named_peer(const struct driver_row *row)
{
	__u64 nid = row->values[O2IB_PEER_NID];

	return labels_add(labels_add(by_peer(row), "peer_host", host_name(nid)), "peer_group",
			  host_group(nid));
}

struct fault {
	const struct driver_row *peer;
	const char *group;
	size_t in_group;	/* set in the first of a group's */
};

/* Those of one interface. */
struct faults {
	struct fault *list;
	size_t count;
};

static int by_group(const void *left, const void *right)
{
	return strcmp(((const struct fault *)left)->group ?: "", ((const struct fault *)right)->group ?: "");
}

static int largest_group_first(const void *a, const void *b)
{
	return COMPARE(((const struct fault *)b)->in_group, ((const struct fault *)a)->in_group) ?:
	       by_group(a, b);
}

static int latest_first(const void *left, const void *right)
{
	const struct driver_row *a = ((const struct fault *)left)->peer;
	const struct driver_row *b = ((const struct fault *)right)->peer;

	return COMPARE(a->values[O2IB_PEER_CLOSE_AGE], b->values[O2IB_PEER_CLOSE_AGE]) ?: by_nids(a, b);
}

static struct faults find_faults(const struct driver_row *iface, const struct driver_table *peers)
{
	struct faults faults = { .list = cli_need(calloc(peers->count + 1, sizeof(struct fault))) };
	struct fault *list = faults.list;

	for (size_t i = 0; i < peers->count; i++)
		if (peers->rows[i].nid == iface->nid && has_faulted(&peers->rows[i]))
			list[faults.count++] = (struct fault) {
				&peers->rows[i], host_group(peers->rows[i].values[O2IB_PEER_NID]), 0
			};
	qsort(list, faults.count, sizeof(*list), by_group);
	for (size_t i = 0, first = 0; i < faults.count; i++) {
		first = by_group(&list[first], &list[i]) ? i : first;
		list[first].in_group += !!list[i].group;
	}
	return faults;
}

static void write_groups(FILE *to, const struct family *family, struct faults *faults)
{
	qsort(faults->list, faults->count, sizeof(*faults->list), largest_group_first);
	for (size_t i = 0; i < faults->count && i < NAMED_MAX && faults->list[i].in_group; i++) {
		const struct fault *fault = &faults->list[i];
		struct labels labels = labels_add(labels_of_nid(fault->peer), "peer_group", fault->group);

		page_sample(to, family, &labels, fault->in_group);
	}
}

static void write_latest(FILE *to, const struct family *family, struct faults *faults)
{
	qsort(faults->list, faults->count, sizeof(*faults->list), latest_first);
	for (size_t i = 0; i < faults->count && i < NAMED_MAX; i++) {
		const struct driver_row *peer = faults->list[i].peer;
		struct labels labels = labels_add(by_named_peer(peer), "cause",
						  o2ib_cause_name(peer->values[O2IB_PEER_LAST_CAUSE]));

		page_sample(to, family, &labels, peer->values[O2IB_PEER_CLOSE_AGE]);
	}
}

/* These are gauges, since Prometheus sees no rise in a counter that first appears at 1. */
static void write_faults(FILE *to, const struct driver_table *ifaces, const struct driver_table *peers)
{
	static const struct family count = {
		"ni_faulted_peers", "Peers whose last connection or attempt ended in a fault, within 10 minutes."
	};
	static const struct family groups = {
		"group_faulted_peers", "The same, in the groups that have most."
	};
	static const struct family age = {
		"peer_fault_age_seconds", "Time since that fault, for the peers that had it last."
	};
	struct faults *faults = cli_need(calloc(ifaces->count, sizeof(*faults)));

	page_head(to, &count);
	for (size_t i = 0; i < ifaces->count; i++) {
		struct labels labels = labels_of_nid(&ifaces->rows[i]);

		faults[i] = find_faults(&ifaces->rows[i], peers);
		page_sample(to, &count, &labels, faults[i].count);
	}
	page_head(to, &groups);
	for (size_t i = 0; i < ifaces->count; i++)
		write_groups(to, &groups, &faults[i]);
	page_head(to, &age);
	for (size_t i = 0; i < ifaces->count; i++) {
		write_latest(to, &age, &faults[i]);
		free(faults[i].list);
	}
	free(faults);
}

static void write_pace_counts(FILE *to, const struct family *family, const struct driver_row *iface,
			      const struct driver_table *peers)
{
	size_t counts[O2IB_PACE_STARVED + 1] = {};

	for (size_t i = 0; i < peers->count; i++)
		counts[current_pace(&peers->rows[i])] += peers->rows[i].nid == iface->nid;
	for (size_t pace = O2IB_PACE_STEADY + 1; pace < ARRAY_SIZE(counts); pace++) {
		struct labels labels = labels_add(labels_of_nid(iface), "pace", o2ib_pace_name(pace));

		page_sample(to, family, &labels, counts[pace]);
	}
}

/* That this node is starved is no peer's doing. */
static void write_slow(FILE *to, const struct family *family, const struct driver_row *iface,
		       const struct driver_table *peers)
{
	for (size_t i = 0, named = 0; i < peers->count && named < NAMED_MAX; i++) {
		const struct driver_row *peer = &peers->rows[i];
		enum o2ib_pace pace = current_pace(peer);
		struct labels labels;

		if (peer->nid != iface->nid || !pace || pace == O2IB_PACE_STARVED)
			continue;
		labels = labels_add(by_named_peer(peer), "pace", o2ib_pace_name(pace));
		page_sample(to, family, &labels, 1);
		named++;
	}
}

static void write_paces(FILE *to, const struct driver_table *ifaces, const struct driver_table *peers)
{
	static const struct family counts = { "ni_slow_peers", "Peers that now have this pace." };
	static const struct family slow = { "peer_slow", "Up to 10 of those peers. Always 1." };

	page_head(to, &counts);
	for (size_t i = 0; i < ifaces->count; i++)
		write_pace_counts(to, &counts, &ifaces->rows[i], peers);
	page_head(to, &slow);
	for (size_t i = 0; i < ifaces->count; i++)
		write_slow(to, &slow, &ifaces->rows[i], peers);
}

static int by_ranks_nids(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return COMPARE(a->peer, b->peer) ?: COMPARE(a->nid, b->nid);
}

static int foremost_first(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return COMPARE(b->troubled, a->troubled) ?: COMPARE(b->lately, a->lately) ?:
	       COMPARE(b->total, a->total) ?: by_ranks_nids(a, b);
}

static struct rank rank_of(const struct driver_table *peers, size_t index)
{
	const struct driver_row *row = &peers->rows[index];
	const __u64 *counters = row->counters;

	return (struct rank) {
		.nid = row->nid, .peer = row->values[O2IB_PEER_NID], .row = index,
		.troubled = is_troubled(row),
		.total = counters[O2IB_COUNT_SENT_BYTES] + counters[O2IB_COUNT_RECEIVED_BYTES] +
			 MESSAGE_BYTES * (counters[O2IB_COUNT_SENT] + counters[O2IB_COUNT_RECEIVED]),
	};
}

/* The first page has no past, and goes by totals. Returns what the next call frees. */
static struct rank *rank_all(const struct driver_table *peers)
{
	static struct rank *old;
	static size_t old_count;
	static double old_time;
	struct rank *ranks = cli_need(calloc(peers->count + 1, sizeof(*ranks)));
	double now = clock_seconds(CLOCK_MONOTONIC), fading = exp2((old_time - now) / HALF_LIFE);

	if (old)
		qsort(old, old_count, sizeof(*old), by_ranks_nids);
	for (size_t i = 0; i < peers->count; i++) {
		const struct rank *was;

		ranks[i] = rank_of(peers, i);
		if (!old)
			continue;
		was = bsearch(&ranks[i], old, old_count, sizeof(*old), by_ranks_nids);
		ranks[i].lately = !was || was->total > ranks[i].total ? (double)ranks[i].total :
				  was->lately * fading + (double)(ranks[i].total - was->total);
	}
	qsort(ranks, peers->count, sizeof(*ranks), foremost_first);
	free(old);
	old = ranks;
	old_count = peers->count;
	old_time = now;
	return ranks;
}

/* Cuts @peers down to those that get series. Returns how many it left out. */
static size_t choose(struct driver_table *peers, const struct metrics_choice *choice)
{
	const struct rank *ranks;
	size_t matched = 0;
	bool *chosen;

	for (size_t i = 0; i < peers->count; i++)
		if (pattern_matches(choice->pattern, peers->rows[i].values[O2IB_PEER_NID]))
			peers->rows[matched++] = peers->rows[i];
	peers->count = matched;
	ranks = rank_all(peers);
	chosen = cli_need(calloc(matched + 1, sizeof(*chosen)));
	for (size_t i = 0; i < matched && i < choice->peers; i++)
		chosen[ranks[i].row] = true;
	peers->count = 0;
	for (size_t i = 0; i < matched; i++)
		if (chosen[i])
			peers->rows[peers->count++] = peers->rows[i];
	free(chosen);
	return matched - peers->count;
}

static void write_chosen(FILE *to, struct driver_table *peers, const struct metrics_choice *choice)
{
	static const struct family omitted = {
		"peers_omitted", "Peers that have no series, because --peers allows no more."
	};
	static const struct family info = {
		"peer_info", "The peer's host and group, if either is known. Always 1."
	};

	page_single(to, &omitted, choose(peers, choice));
	page_columns(to, peers, PAGE_VALUES, peer_values, by_peer);
	page_columns(to, peers, PAGE_COUNTERS, peer_counters, by_peer);
	page_head(to, &info);
	for (size_t i = 0; i < peers->count; i++) {
		struct labels labels = by_named_peer(&peers->rows[i]);

		if (strcmp(labels.s, by_peer(&peers->rows[i]).s))
			page_sample(to, &info, &labels, 1);
	}
}

void peers_write(FILE *to, const struct driver_table *ifaces, struct driver_table *peers,
		 const struct metrics_choice *choice)
{
	drop_repeats(peers);
	write_faults(to, ifaces, peers);
	write_paces(to, ifaces, peers);
	if (choice->peers)
		write_chosen(to, peers, choice);
}
