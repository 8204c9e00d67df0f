// SPDX-License-Identifier: GPL-2.0
/*
 * What a node says of itself depends on the lines around it. A link is down at every boot,
 * and one that LNet does not use may go down at any time.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "episodes.h"
#include "timeline.h"

/* If LNet used a link, Lustre has missed it by then: it pings, and then waits for a timeout. */
#define NOTICE_SECONDS	300
/* The console leaves out a line that repeats for up to 600 s. */
#define SILENT_SECONDS	660
#define BOOT_SECONDS	300
/* What was in flight on a bond's leg has timed out by then. */
#define BOND_SECONDS	60
/* Lines of one event */
#define NEAR_SECONDS	10
#define NEAR_LINES	64
#define PORTS_MAX	16

static struct entry *at(const struct list *entries, size_t index)
{
	return list_at(entries, index);
}

/* The nearest entry of @kind, in one direction. */
static const struct entry *find_near(const struct list *entries, size_t index, int direction,
				     enum clue_kind kind)
{
	const struct entry *other;

	for (int i = 1; i <= NEAR_LINES && (other = at(entries, index + i * direction)) &&
			fabs(other->clue.time - at(entries, index)->clue.time) <= NEAR_SECONDS; i++)
		if (other->clue.kind == kind)
			return other;
	return NULL;
}

static void read_beside_neighbours(const struct list *entries, size_t index)
{
	struct entry *entry = at(entries, index);
	const struct entry *other;

	if (entry->role == ROLE_UNNAMED && !find_near(entries, index, 1, CLUE_LOAD_FAILED) &&
	    !find_near(entries, index, -1, CLUE_LOAD_FAILED))
		entry->clue.kind = CLUE_NOTE;
	/* With no peer to put it on, it may explain trouble with any. */
	if (entry->clue.kind == CLUE_LOCAL_ERROR && !entry->clue.peer)
		entry->clue.kind = CLUE_ADAPTER_ERROR;
	if (entry->role == ROLE_SYNDROME) {
		other = find_near(entries, index, -1, CLUE_WARNING);
		if (other && strstr(other->clue.text, "Health issue"))
			entry->clue.kind = CLUE_NOTE;
	}
	other = at(entries, index + 1);
	if (entry->role == ROLE_DETAIL && other && other->role != ROLE_DETAIL &&
	    other->clue.time - entry->clue.time <= NEAR_SECONDS &&
	    (other->clue.kind == CLUE_BAD_MESSAGE || clue_is_reject(&other->clue)))
		entry->clue.kind = CLUE_NOTE;
}

/* LNet pings an interface of its own to see whether that works again. */
static void read_own_nid(const struct evidence *evidence, struct entry *entry)
{
	struct clue *clue = &entry->clue;

	if (!clue->stock || !clue->peer ||
	    table_get(&evidence->owners, clue->peer) != entry->stream->node)
		return;
	if (clue_weight(clue) >= WEIGHT_HINT && clue_is_silence(clue))
		clue->kind = CLUE_SELF_PING;
	if (clue->kind == CLUE_SELF_PING || clue->kind == CLUE_UNEXPLAINED)
		clue->peer = 0;
}

static bool is_port_down(const struct entry *entry)
{
	return entry->clue.kind == CLUE_ADAPTER_FAULT ||
	       (entry->role == ROLE_OF_PORT && entry->clue.kind == CLUE_LINK_DOWN);
}

static bool is_felt(const struct clue *clue)
{
	return (clue->peer && clue_is_trouble(clue)) || clue->kind == CLUE_SELF_PING;
}

/* From the last entry to the first: gives each port's fault the time for which it explains. */
static void find_holds(const struct list *entries)
{
	double felt = INFINITY, felt_until = INFINITY, started = INFINITY;

	for (size_t i = entries->count; i--;) {
		struct clue *clue = &at(entries, i)->clue;

		if (is_felt(clue)) {
			felt_until = felt - clue->time > SILENT_SECONDS ? clue->time : felt_until;
			felt = clue->time;
		} else if (clue->kind == CLUE_STARTED) {
			started = clue->time;
		} else if (is_port_down(at(entries, i))) {
			bool missed = felt - clue->time <= NOTICE_SECONDS && felt < started;

			clue->seconds = fmax(NOTICE_SECONDS,
					     missed ? felt_until - clue->time + 1 : 0);
			if (clue->kind == CLUE_LINK_DOWN && find_near(entries, i, 1, CLUE_LEG_DOWN))
				clue->seconds = fmin(clue->seconds, BOND_SECONDS);
			at(entries, i)->missed = missed;
			at(entries, i)->before_start = started < felt &&
						       started - clue->time <= SILENT_SECONDS;
		}
	}
}

static void excuse_boots(const struct list *entries)
{
	double probed = -INFINITY;
	bool running = false;
	struct entry *entry;

	for_each(entry, entries) {
		struct clue *clue = &entry->clue;
		bool booting = clue->time - probed <= BOOT_SECONDS ||
			       (entry->stream->kind == STAMP_UPTIME &&
				entry->logged <= BOOT_SECONDS);

		if (entry->role == ROLE_PROBE) {
			probed = clue->time;
			running = false;
		}
		running |= clue->kind == CLUE_STARTED || clue->peer;
		if (entry->role == ROLE_OF_PORT && clue->kind == CLUE_LINK_DOWN && !entry->missed &&
		    !running && (booting || entry->before_start))
			clue->kind = CLUE_NOTE;
	}
}

/* One line names a port by its PCI address and another by its interface, or not at all. */
static bool may_be_same_port(const struct entry *down, const struct entry *up)
{
	const char *a = entry_name(down), *b = entry_name(up);

	return !a || !b || up->role == ROLE_FAILOVER || !strchr(a, ':') != !strchr(b, ':') ||
	       !strcmp(a, b);
}

/* Another port that comes up does not mend the one that is down. */
static void match_ports(const struct list *entries)
{
	const struct entry *down[PORTS_MAX];
	struct entry *entry;
	size_t count = 0;

	for_each(entry, entries) {
		size_t kept = 0;

		if (entry->clue.kind == CLUE_STARTED)
			count = 0;
		if (is_port_down(entry) && count < PORTS_MAX)
			down[count++] = entry;
		if (entry->clue.kind != CLUE_LINK_UP || !entry->role || !count)
			continue;
		for (size_t i = 0; i < count; i++)
			if (!may_be_same_port(down[i], entry))
				down[kept++] = down[i];
		if (kept == count)
			entry->clue.kind = CLUE_NOTE;
		count = kept;
	}
}

/* LNet doubts an interface whenever its sends fail. That is news only if nothing says why. */
static void find_lone_doubts(const struct list *entries)
{
	double explained = -INFINITY;
	struct entry *entry;
	size_t next = 0;

	for_each(entry, entries) {
		if (clue_is_trouble(&entry->clue))
			explained = entry->clue.time;
		if (entry->clue.kind != CLUE_IN_RECOVERY)
			continue;
		while (next <= entry_at ||
		       (at(entries, next) && !clue_is_trouble(&at(entries, next)->clue)))
			next++;
		if (entry->clue.time - explained <= SILENT_SECONDS ||
		    (at(entries, next) &&
		     at(entries, next)->clue.time - entry->clue.time <= SILENT_SECONDS))
			explained = entry->clue.time;
		else
			entry->clue.kind = CLUE_SELF_PING;
	}
}

static void read_node(const struct evidence *evidence, const struct list *entries)
{
	bool of_itself = false;
	struct entry *entry;

	for_each(entry, entries) {
		entry->stream->node->server |= entry->role == ROLE_OF_SERVER;
		read_own_nid(evidence, entry);
		read_beside_neighbours(entries, entry_at);
		of_itself |= is_port_down(entry) || entry->clue.kind == CLUE_IN_RECOVERY;
	}
	if (!of_itself)
		return;
	find_holds(entries);
	excuse_boots(entries);
	match_ports(entries);
	find_lone_doubts(entries);
}

static int by_time(const void *a, const void *b)
{
	return timeline_compare(a, b);
}

void own_entries_read(const struct evidence *evidence)
{
	struct list entries = {};
	const struct stream *stream;
	const struct node *node;
	struct entry *entry;

	for_each(node, &evidence->nodes) {
		entries.count = 0;
		for_each(stream, &node->streams)
			for_each(entry, &stream->entries)
				if (!entry->duplicate)
					list_add(&entries, entry);
		list_sort(&entries, by_time);
		for (size_t from = 0, to = 0; from < entries.count; from = to) {
			size_t timeline = timeline_number(at(&entries, from));
			struct list part = { .items = entries.items + from };

			while (to < entries.count && timeline_number(at(&entries, to)) == timeline)
				to++;
			part.count = to - from;
			read_node(evidence, &part);
		}
	}
	list_clear(&entries);
}
