// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "common/cli.h"
#include "episodes.h"
#include "timeline.h"

/* After this much quiet, another kind of trouble is a new matter. */
#define SETTLED_SECONDS		10
/* The console leaves out a line that repeats for up to 600 s. */
#define RATE_LIMIT_SECONDS	660
/* What befell a node this long before may explain trouble, which takes a timeout to show. */
#define LEAD_SECONDS		120
/* An idle client misses a server that crashed only at its next ping. */
#define CRASH_SECONDS		300
/* What was in flight when a link came back has timed out by then. */
#define TIMEOUT_SECONDS		60
#define SLACK_SECONDS		2
/* A watchdog finds a fault so late. */
#define WATCHDOG_SECONDS	30
/* Of what a node saw of itself, so much on either side goes into a verdict. */
#define OWN_ENTRIES		32

/* All the entries of two ends on one timeline. */
struct thread {
	struct list entries;
};

struct search {
	const struct evidence *evidence;
	double gap;
	struct table by_key;
	struct list threads;
	struct list *episodes;
};

/* Where an episode lies in its thread. From @from to before @to, there is no other trouble. */
struct stretch {
	const struct list *entries;
	size_t from, first, last, to;
};

/* Stock does not say which of its rails it used, so those on one network count as one. */
static struct end end_at(const struct evidence *evidence, __u64 nid)
{
	const struct node *node = nid ? table_get(&evidence->owners, nid) : NULL;

	return (struct end) { node && node->stock ? node_nid_towards(node, nid) : nid, node };
}

void entry_ends(const struct evidence *evidence, const struct entry *entry, struct end ends[2])
{
	const struct clue *clue = &entry->clue;

	ends[0] = end_at(evidence,
			 clue->local ?: node_nid_towards(entry->stream->node, clue->peer));
	ends[0].node = entry->stream->node;
	ends[1] = end_at(evidence, clue->peer);
}

static __u64 own_key(const struct entry *entry, const struct node *node)
{
	return hash_number(timeline_number(entry), node->index);
}

static __u64 thread_key(const struct search *search, const struct entry *entry)
{
	struct end ends[2];

	entry_ends(search->evidence, entry, ends);
	if (!entry->clue.peer)
		return own_key(entry, entry->stream->node);
	return hash_number(hash_number(1, ends[0].nid ?: end_party(ends)) +
				   hash_number(1, ends[1].nid),
			   timeline_number(entry));
}

size_t entries_first_from(const struct list *entries, double time)
{
	size_t low = 0, high = entries->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (((const struct entry *)entries->items[middle])->clue.time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct entry *nth(const struct stretch *stretch, size_t index)
{
	return list_at(stretch->entries, index);
}

/* Nothing before the two last talked explains what came after. */
static double last_talked(const struct stretch *stretch)
{
	for (size_t i = stretch->first; i-- > stretch->from;)
		if (clue_is_contact(&nth(stretch, i)->clue))
			return nth(stretch, i)->clue.time - SLACK_SECONDS;
	return -INFINITY;
}

/* Whether what a node saw of itself bears on the @first trouble. Its link was next up at @up. */
static bool bears_on(const struct entry *entry, const struct clue *first, double up)
{
	const struct clue *own = &entry->clue;
	double age = first->time - own->time;

	if (own->kind == CLUE_CRASH)
		return age <= CRASH_SECONDS;
	if (own->kind == CLUE_LEG_DOWN)
		return age <= TIMEOUT_SECONDS;
	if (age <= SLACK_SECONDS || !clue_is_trouble(own))
		return age <= LEAD_SECONDS;
	/* A reject and the like show that the link and the node are working. */
	if (!clue_is_silence(first) || clue_weight(first) == WEIGHT_NEGOTIATION)
		return false;
	if ((entry->role == ROLE_OF_PORT || own->kind == CLUE_ADAPTER_FAULT) && age > own->seconds)
		return false;
	if (clue_weight(own) >= WEIGHT_LINK)
		return first->time - up <= TIMEOUT_SECONDS;
	return age <= LEAD_SECONDS;
}

static bool concerns(const struct entry *entry, const struct end *end)
{
	return clue_is_of_node(&entry->clue) && !clue_is_of_start(&entry->clue) &&
	       (!entry->clue.local || entry->clue.local == end->nid || end->node->stock);
}

static bool is_found_late(const struct clue *own)
{
	return own->kind == CLUE_ADAPTER_FAULT || own->kind == CLUE_LOCKUP ||
	       own->kind == CLUE_CPU_STALL || own->kind == CLUE_SELF_PING;
}

/* Adds what the node of @end saw of itself around the stretch. */
static void add_own(const struct search *search, const struct stretch *stretch,
		    const struct end *end, struct list *story)
{
	const struct entry *first = nth(stretch, stretch->first);
	const struct entry *next = nth(stretch, stretch->to);
	const struct thread *own = end->node ?
					   table_get(&search->by_key, own_key(first, end->node)) :
					   NULL;
	double latest = nth(stretch, stretch->last)->clue.time + SLACK_SECONDS;
	size_t middle = own ? entries_first_from(&own->entries, first->clue.time) : 0;
	double earliest = last_talked(stretch), up = INFINITY;
	struct entry *entry;

	for (size_t i = 1; own && i <= OWN_ENTRIES && (entry = list_at(&own->entries, middle - i));
	     i++) {
		if (!concerns(entry, end) || entry->clue.time < earliest)
			continue;
		if (bears_on(entry, &first->clue, up))
			list_add(story, entry);
		if (entry->clue.kind == CLUE_LINK_UP || entry->clue.kind == CLUE_STARTED)
			up = entry->clue.time;
	}
	if (clue_weight(&first->clue) == WEIGHT_NEGOTIATION)
		latest = first->clue.time;
	for (size_t i = 0; own && i < OWN_ENTRIES && (entry = list_at(&own->entries, middle + i));
	     i++)
		if (concerns(entry, end) && (!next || entry->clue.time < next->clue.time) &&
		    (entry->clue.time <= latest || clue_weight(&entry->clue) == WEIGHT_NONE ||
		     (is_found_late(&entry->clue) &&
		      entry->clue.time <= first->clue.time + WATCHDOG_SECONDS)))
			list_add(story, entry);
}

static int by_time(const void *a, const void *b)
{
	return timeline_compare(a, b);
}

static void gather(const struct search *search, const struct stretch *stretch,
		   const struct episode *episode, struct list *story)
{
	for (size_t i = stretch->from; i < stretch->to; i++)
		list_add(story, stretch->entries->items[i]);
	if (!episode->ends[1].nid)
		return;
	add_own(search, stretch, &episode->ends[0], story);
	if (episode->ends[1].node != episode->ends[0].node)
		add_own(search, stretch, &episode->ends[1], story);
	list_sort(story, by_time);
}

/*
 * The verdict is given copies, in which each clue has one of the episode's two NIDs.
 * This driver's log is as silent as stock's about connections that open.
 */
static void judge(const struct search *search, struct episode *episode, const struct list *story)
{
	struct clue *copies = cli_need(calloc(story->count + 1, sizeof(*copies)));
	const struct clue **clues = cli_need(calloc(story->count + 1, sizeof(*clues)));
	const struct entry *entry;

	for_each(entry, story) {
		struct end ends[2];

		entry_ends(search->evidence, entry, ends);
		if (!entry->clue.peer && episode->ends[1].nid)
			ends[0] = episode->ends[entry->stream->node != episode->ends[0].node];
		copies[entry_at] = entry->clue;
		copies[entry_at].stock |= entry->stream->kind != STAMP_RECORDER;
		copies[entry_at].local = end_key(ends);
		copies[entry_at].peer = ends[1].nid;
		clues[entry_at] = &copies[entry_at];
	}
	episode->verdict = verdict_judge(clues, story->count, end_key(episode->ends),
					 episode->ends[1].nid);
	if (episode->verdict.count) {
		episode->first = story->items[episode->verdict.first - copies];
		episode->verdict.first = &episode->first->clue;
	}
	free(clues);
	free(copies);
}

static void read_aftermath(struct episode *episode, const struct list *story)
{
	const struct entry *entry;

	for_each(entry, story) {
		const struct clue *clue = &entry->clue;

		if (timeline_compare(entry, episode->first) <= 0)
			continue;
		if (clue->kind == CLUE_IN_RECOVERY)
			episode->in_recovery[entry->stream->node != episode->ends[0].node] = entry;
		else if (clue_weight(clue) >= WEIGHT_HINT && clue->kind != CLUE_RESTARTED)
			episode->sequel = NULL;
		else if (clue_is_contact(clue) ?
				 !episode->sequel || !clue_is_contact(&episode->sequel->clue) :
				 !episode->sequel &&
					 (clue->kind == CLUE_STARTED || clue->kind == CLUE_LINK_UP))
			episode->sequel = entry;
	}
	episode->recovered = episode->verdict.recovered ||
			     (clue_is_of_node(&episode->first->clue) && !episode->ends[1].nid &&
			      episode->sequel);
}

static void add_entries(struct episode *episode, const struct stretch *stretch)
{
	double from = nth(stretch, stretch->first)->clue.time - SLACK_SECONDS;
	double to = nth(stretch, stretch->last)->clue.time + SLACK_SECONDS;

	for (size_t i = stretch->from; i < stretch->to; i++) {
		struct entry *entry = stretch->entries->items[i];

		if (!entry->episode && entry->clue.time >= from && entry->clue.time <= to &&
		    !clue_is_contact(&entry->clue) &&
		    (i >= stretch->first || entry->clue.peer)) {
			entry->episode = episode;
			list_add(&episode->entries, entry);
		}
	}
}

static void add_episode(struct search *search, const struct stretch *stretch)
{
	struct episode *episode = cli_need(calloc(1, sizeof(*episode)));
	struct list story = {};

	entry_ends(search->evidence, nth(stretch, stretch->first), episode->ends);
	gather(search, stretch, episode, &story);
	judge(search, episode, &story);
	if (episode->first) {
		read_aftermath(episode, &story);
		add_entries(episode, stretch);
		witnesses_hear(episode, &story);
		list_add(search->episodes, episode);
	} else {
		free(episode);
	}
	list_clear(&story);
}

/* Whether a node at either end of @entry failed after the @last trouble, and before it. */
static bool follows_fault(const struct search *search, const struct entry *entry,
			  const struct entry *last)
{
	struct end ends[2];

	entry_ends(search->evidence, entry, ends);
	for (int end = 0; end < 2 && ends[end].node; end++) {
		const struct thread *own = table_get(&search->by_key,
						     own_key(entry, ends[end].node));
		const struct entry *fault;
		size_t from;

		if (!own)
			continue;
		from = entries_first_from(&own->entries, last->clue.time + SETTLED_SECONDS);
		for (size_t i = 0; i < OWN_ENTRIES && (fault = list_at(&own->entries, from + i)) &&
				   fault->clue.time <= entry->clue.time + SLACK_SECONDS; i++)
			if (clue_weight(&fault->clue) >= WEIGHT_LINK && concerns(fault, &ends[end]))
				return true;
	}
	return false;
}

/* Whether @entry is a new matter, after trouble of which @worst is the most telling. */
static bool begins_anew(const struct search *search, const struct entry *entry,
			const struct entry *last, const struct clue *worst, bool talked)
{
	const struct clue *clue = &entry->clue;
	double quiet = clue->time - last->clue.time;

	if (quiet > fmax(search->gap, entry->skipped ? RATE_LIMIT_SECONDS : 0))
		return true;
	if (quiet < SETTLED_SECONDS)
		return false;
	if (clue_weight(worst) == WEIGHT_NEGOTIATION)
		return clue_weight(clue) > WEIGHT_NEGOTIATION;
	/* Sooner than that, it belongs to connecting again. */
	if (clue_weight(clue) == WEIGHT_NEGOTIATION)
		return quiet > LEAD_SECONDS;
	if (clue->peer && clue_weight(worst) < WEIGHT_LINK &&
	    (talked || quiet > TIMEOUT_SECONDS || !clue_is_silence(worst) ||
	     clue_weight(worst) == WEIGHT_CONSEQUENCE) && follows_fault(search, entry, last))
		return true;
	/* These two follow from any fault of a link. */
	if (clue_is_doubt(clue) && clue->kind != CLUE_SELF_PING && clue->kind != CLUE_NO_SUBNET)
		return clue->kind != worst->kind && clue_weight(worst) != WEIGHT_CONSEQUENCE &&
		       !(clue->kind == CLUE_CPU_STALL && worst->kind == CLUE_LOCKUP);
	/* A reject can come only over a link that is up again. */
	talked |= !clue->peer || (worst->kind == CLUE_LINK_DOWN && clue_is_reject(clue));
	return talked && clue_weight(clue) >= WEIGHT_TIMEOUT && clue->kind != worst->kind &&
	       !(clue_is_silence(clue) && clue_is_silence(worst));
}

static void split(struct search *search, const struct list *entries)
{
	struct stretch stretch = { .entries = entries };
	const struct clue *worst = NULL;
	const struct entry *entry;
	bool talked = false;

	for_each(entry, entries) {
		talked |= clue_is_contact(&entry->clue);
		if (!clue_is_trouble(&entry->clue))
			continue;
		if (worst &&
		    begins_anew(search, entry, entries->items[stretch.last], worst, talked)) {
			stretch.to = entry_at;
			add_episode(search, &stretch);
			stretch.from = stretch.last + 1;
			worst = NULL;
		}
		if (!worst)
			stretch.first = entry_at;
		if (!worst || clue_weight(&entry->clue) > clue_weight(worst))
			worst = &entry->clue;
		stretch.last = entry_at;
		talked = false;
	}
	stretch.to = entries->count;
	if (worst)
		add_episode(search, &stretch);
}

static int by_onset(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;

	return timeline_compare(a->first, b->first) ?:
	       timeline_compare(a->entries.items[0], b->entries.items[0]);
}

void episodes_find(const struct evidence *evidence, double gap, struct list *episodes)
{
	struct search search = { .evidence = evidence, .gap = gap, .episodes = episodes };
	struct episode *episode;
	struct thread *thread;
	struct entry *entry;

	own_entries_read(evidence);
	for_each(entry, &evidence->timeline) {
		void **slot;

		if (entry->clue.kind >= CLUE_WARNING && !entry->clue.peer)
			continue;
		slot = table_slot(&search.by_key, thread_key(&search, entry));
		if (!*slot)
			*slot = list_new(&search.threads, sizeof(*thread));
		list_add(&((struct thread *)*slot)->entries, entry);
	}
	for_each(thread, &search.threads)
		split(&search, &thread->entries);
	list_sort(episodes, by_onset);
	for_each(episode, episodes)
		episode->index = episode_at;

	for_each(thread, &search.threads) {
		list_clear(&thread->entries);
		free(thread);
	}
	list_clear(&search.threads);
	table_clear(&search.by_key);
}
