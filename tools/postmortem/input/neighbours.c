// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "log.h"

/* How far away a line of the same event may be. */
#define REACH_LINES	64
#define REACH_SECONDS	2
/* An evicted client has dropped its locks and connected again by then. */
#define RETURN_SECONDS	300

/* So many characters tell the lines of a failed registration apart. */
#define WORDING		8

/* The entry @distance lines from that at @index, if it is near enough in time. */
static struct entry *neighbour(const struct list *entries, size_t index, int distance)
{
	const struct entry *entry = entries->items[index];
	struct entry *other = list_at(entries, index + distance);

	return other && fabs(other->logged - entry->logged) <= REACH_SECONDS ? other : NULL;
}

static bool is_timeout(const struct entry *entry)
{
	return entry->clue.kind >= CLUE_WAIT_CREDIT && entry->clue.kind <= CLUE_WAIT_UNKNOWN;
}

static bool can_lend(const struct entry *lender, const struct entry *entry)
{
	enum clue_kind kind = lender->clue.kind;

	if (!lender->clue.peer || !lender->clue.stock)
		return false;
	if (entry->clue.kind == CLUE_BULK_FAILED)
		return kind == CLUE_BULK_FAILED || kind == CLUE_RPC_NET_ERROR;
	if (kind == CLUE_CLOSED)
		return true;
	if (is_timeout(entry))
		return lender->role == ROLE_TIMEOUT_PEER;
	return kind >= CLUE_RETRIES && kind <= CLUE_FLUSH;
}

/* Searches one way. A line of the same thread is preferred to a nearer one of another. */
static const struct entry *find_lender(const struct list *entries, size_t index, int direction,
				       bool same_thread)
{
	const struct entry *entry = entries->items[index], *other;

	for (int i = 1; i <= REACH_LINES && (other = neighbour(entries, index, i * direction)); i++)
		if (can_lend(other, entry) && (!same_thread || other->pid == entry->pid))
			return other;
	return NULL;
}

/* An error comes before the lines that name its peer, and a flush after. */
static void borrow_peer(const struct list *entries, size_t index)
{
	struct entry *entry = entries->items[index];
	int way = entry->clue.kind == CLUE_FLUSH ? -1 : 1;
	const struct entry *lender = find_lender(entries, index, way, true) ?:
				     find_lender(entries, index, way, false);

	if (!lender && !is_timeout(entry))
		lender = find_lender(entries, index, -way, true);
	if (!lender && entry->clue.kind == CLUE_BULK_FAILED)
		lender = find_lender(entries, index, -way, false);
	if (lender) {
		entry->clue.silent = lender->clue.silent;
		entry->clue.peer = lender->clue.peer;
		entry->inferred = true;
	}
}

/* If no earlier line gave the NID of a target, that of its return does. */
static void borrow_target(const struct list *entries, size_t index)
{
	struct entry *entry = entries->items[index];
	const struct entry *other;

	for (int i = 1; i <= REACH_LINES && (other = list_at(entries, index + i)) &&
			other->logged - entry->logged <= RETURN_SECONDS; i++) {
		if (other->clue.kind == CLUE_TARGET_RESTORED && entry_name(other) &&
		    !strcmp(entry_name(other), entry_name(entry))) {
			entry->clue.peer = other->clue.peer;
			entry->inferred = other->clue.peer;
			return;
		}
	}
}

static bool has_neighbour(const struct list *entries, size_t index, int direction,
			  bool (*fits)(const struct entry *other))
{
	const struct entry *entry = entries->items[index], *other;

	for (int i = 1; i <= REACH_LINES && (other = neighbour(entries, index, i * direction)); i++)
		if (other->clue.peer == entry->clue.peer && fits(other))
			return true;
	return false;
}

static bool is_first_of_timeout(const struct entry *entry)
{
	return is_timeout(entry) && entry->role == ROLE_NEEDS_PEER;
}

static bool is_close(const struct entry *entry)
{
	return entry->clue.kind == CLUE_CLOSED;
}

/* A timeout's second line means that it closes the connection, which a default console omits. */
static void finish_timeout(const struct list *entries, size_t index)
{
	struct entry *entry = entries->items[index];

	if (has_neighbour(entries, index, -1, is_first_of_timeout))
		entry->clue.kind = has_neighbour(entries, index, 1, is_close) ? CLUE_NOTE :
										CLUE_CLOSED;
}

/* One failure to register is logged again by each caller, in other words. */
static bool repeats_registration(const struct list *entries, size_t index)
{
	const struct entry *entry = entries->items[index], *before = neighbour(entries, index, -1);

	return before && entry->clue.kind == CLUE_REGISTRATION &&
	       before->clue.kind == CLUE_REGISTRATION && before->role == ROLE_NEEDS_PEER &&
	       before->pid == entry->pid && strncmp(before->clue.text, entry->clue.text, WORDING);
}

/* Lines that were skipped name no peer. They are taken to be of the only one there is. */
static void count_skipped(const struct list *entries)
{
	struct entry *entry;
	bool several = false;
	__u64 peer = 0;

	for_each(entry, entries) {
		several |= peer && entry->clue.peer && entry->clue.peer != peer;
		peer = entry->clue.peer ?: peer;
	}
	for_each(entry, entries) {
		if (several && !clue_is_of_node(&entry->clue))
			entry->uncounted = true;
		else
			entry->clue.count += entry->skipped;
	}
}

void neighbours_consult(struct stream *stream)
{
	const struct list *entries = &stream->entries;
	struct entry *entry;

	for_each(entry, entries)
		if (entry->role == ROLE_NEEDS_PEER)
			borrow_peer(entries, entry_at);
		else if (entry->role == ROLE_NEEDS_TARGET && !entry->clue.peer && entry_name(entry))
			borrow_target(entries, entry_at);
	for_each(entry, entries)
		if (entry->role == ROLE_TIMEOUT_PEER)
			finish_timeout(entries, entry_at);
	for (size_t i = entries->count; i--;)
		if (repeats_registration(entries, i))
			((struct entry *)entries->items[i])->clue.kind = CLUE_NOTE;
	count_skipped(entries);
}
