// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "common/cli.h"
#include "incidents.h"
#include "timeline.h"

/* How many signs of contact are looked through for one with a peer that was spared. */
#define CONTACTS_SOUGHT	1024

struct cast {
	struct incident *incident;
	struct table parties;	/* by end_party() */
	struct table links;	/* pairs of parties with trouble between them */
};

static struct party *party_at(struct cast *cast, const struct end *end)
{
	void **slot = table_slot(&cast->parties, end_party(end));

	if (!*slot) {
		*slot = list_new(&cast->incident->parties, sizeof(struct party));
		((struct party *)*slot)->end = *end;
	}
	return *slot;
}

static __u64 link_key(const struct party *from, const struct party *to, bool seen)
{
	return hash_number(hash_number(seen, end_party(&from->end)), end_party(&to->end));
}

/* The end that a verdict points to, or -1. */
static int end_at_fault(const struct episode *episode)
{
	for (int end = 0; end < 2; end++)
		if (episode->verdict.suspect &&
		    episode->verdict.suspect == end_key(&episode->ends[end]))
			return end;
	return -1;
}

/* Its peer was not lost for itself: it is behind a router, or stood by to take a target over. */
static bool is_bystander(const struct incident *incident, const struct episode *episode)
{
	return episode != incident->lead &&
	       (episode->via ||
		(episode_is_of_failover(episode) && !episode_is_of_failover(incident->lead)));
}

static void add_episode(struct cast *cast, const struct episode *episode)
{
	struct party *parties[2] = { party_at(cast, episode->ends) };
	bool bystander = is_bystander(cast->incident, episode);
	int fault = bystander ? -1 : end_at_fault(episode);
	const struct entry *entry;
	bool saw[2] = {};

	if (end_party(&episode->ends[1]))
		parties[1] = party_at(cast, &episode->ends[1]);
	for_each(entry, &episode->entries) {
		const struct node *node = entry->stream->node;

		/* The server that takes a target over has no trouble with the one that lost it. */
		if (!(bystander && node->server && episode_is_of_failover(episode)))
			saw[node != episode->ends[0].node] |= clue_is_trouble(&entry->clue);
	}
	for (int end = 0; end < 2 && parties[end]; end++) {
		struct party *party = parties[end], *other = parties[!end];

		party->saw |= saw[end];
		party->at_fault |= fault == end;
		party->in_recovery = party->in_recovery ?: episode->in_recovery[end];
		if (!other || other == party || bystander)
			continue;
		party->peers += table_add(&cast->links, link_key(party, other, false));
		party->lost_by += saw[!end] &&
				  table_add(&cast->links, link_key(party, other, true));
	}
}

static int most_troubled_first(const struct party *a, const struct party *b)
{
	return COMPARE(b->peers, a->peers) ?: COMPARE(b->lost_by, a->lost_by);
}

static int most_peers_first(const void *left, const void *right)
{
	const struct party *a = left, *b = right;

	return most_troubled_first(a, b) ?: COMPARE(end_party(&a->end), end_party(&b->end));
}

/*
 * Each pair's trouble is put down to the end that has more peers in trouble, or to both. It takes
 * two pairs to make a centre: those that lost one node may have trouble with each other too.
 */
static void find_centres(struct cast *cast, struct table *centres)
{
	const struct episode *episode;
	struct table first_peers = {};

	for_each(episode, &cast->incident->episodes) {
		if (!end_party(&episode->ends[1]) || is_bystander(cast->incident, episode))
			continue;
		for (int end = 0; end < 2; end++) {
			struct party *party = party_at(cast, &episode->ends[end]);
			struct party *other = party_at(cast, &episode->ends[!end]);
			void **first;

			if (other == party || most_troubled_first(party, other) > 0)
				continue;
			first = table_slot(&first_peers, (size_t)party);
			*first = *first ?: other;
			if (*first != other && table_add(centres, (size_t)party))
				list_add(&cast->incident->centres, party);
		}
	}
	table_clear(&first_peers);
	list_sort(&cast->incident->centres, most_peers_first);
}

/* Whether, among a node's @contacts, it talked during the incident to a peer outside it. */
static bool spared_a_peer(const struct evidence *evidence, const struct cast *cast,
			  const struct list *contacts)
{
	size_t low = 0, high = contacts->count;
	const struct entry *entry;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (timeline_compare(contacts->items[middle], cast->incident->start) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = 0; i < CONTACTS_SOUGHT && (entry = list_at(contacts, low + i)); i++) {
		struct end ends[2];

		if (timeline_compare(entry, cast->incident->end) > 0)
			break;
		entry_ends(evidence, entry, ends);
		if (!table_get(&cast->parties, end_party(&ends[0])) ||
		    !table_get(&cast->parties, end_party(&ends[1])))
			return true;
	}
	return false;
}

/*
 * A recording has a node's traffic with all its peers, and a log only those that fail. There it
 * takes other nodes that had no trouble. Even so, a rack or a job takes a server's clients down.
 */
static bool stands_alone(const struct evidence *evidence, const struct cast *cast,
			 const struct party *centre, const struct list *contacts)
{
	const struct party *party;
	size_t untroubled = evidence->nodes.count;

	if (!centre->end.node || spared_a_peer(evidence, cast, &contacts[centre->end.node->index]))
		return false;
	if (cast->incident->lead->first->stream->kind == STAMP_RECORDER)
		return true;
	for_each(party, &cast->incident->parties)
		untroubled -= party->end.node != NULL;
	return !centre->end.node->server && untroubled >= centre->peers;
}

static bool explains_all(const struct episode *lead, const struct party *centre)
{
	const struct clue *first = &lead->first->clue;

	return !centre || clue_weight(first) >= WEIGHT_LINK ||
	       ((clue_is_of_node(first) || verdict_names(&lead->verdict, CAUSE_MTU)) &&
		centre->lost_by <= 1);
}

static void find_suspect(const struct evidence *evidence, const struct cast *cast,
			 const struct list *contacts)
{
	struct incident *incident = cast->incident;
	const struct party *centre = list_at(&incident->centres, 0);
	const struct episode *lead = incident->lead;
	int fault = end_at_fault(lead);

	if (fault >= 0 && explains_all(lead, centre)) {
		incident->suspect = lead->ends[fault];
	} else if (incident->centres.count != 1) {
		return;
	} else if (centre->lost_by > 1 && verdict_names(&lead->verdict, CAUSE_NO_PATH)) {
		/* Nothing was sent to it, so nothing is known of it. */
		return;
	} else if (centre->lost_by > 1 || centre->at_fault) {
		incident->suspect = centre->end;
	} else if (stands_alone(evidence, cast, centre, contacts)) {
		incident->suspect = centre->end;
		incident->isolated = true;
	}
}

static void find_affected(const struct evidence *evidence, struct incident *incident,
			  const struct table *centres)
{
	struct party *party;

	incident->others = evidence->nodes.count;
	for_each(party, &incident->parties) {
		if (table_get(centres, (size_t)party) && party->lost_by > 1)
			incident->others -= party->end.node != NULL;
		else if (party->saw)
			list_add(&incident->affected, party);
	}
	/* Trouble between two nodes is one's, though both log it. */
	if (incident->affected.count <= 1 || !incident->centres.count)
		incident->scope = SCOPE_ONE;
	else
		incident->scope = incident->affected.count < incident->others ? SCOPE_SOME :
										SCOPE_EVERYBODY;
}

static int by_name(const void *left, const void *right)
{
	const struct party *a = left, *b = right;

	return COMPARE(end_party(&a->end), end_party(&b->end));
}

static void find_in(const struct evidence *evidence, struct incident *incident,
		    const struct list *contacts)
{
	struct cast cast = { .incident = incident };
	const struct episode *episode;
	struct table centres = {};

	for_each(episode, &incident->episodes)
		add_episode(&cast, episode);
	list_sort(&incident->parties, by_name);
	find_centres(&cast, &centres);
	find_suspect(evidence, &cast, contacts);
	find_affected(evidence, incident, &centres);
	table_clear(&centres);
	table_clear(&cast.parties);
	table_clear(&cast.links);
}

void parties_find(const struct evidence *evidence, const struct list *incidents)
{
	struct list *contacts = cli_need(calloc(evidence->nodes.count + 1, sizeof(*contacts)));
	struct incident *incident;
	struct entry *entry;

	for_each(entry, &evidence->timeline) {
		const struct node *peer = table_get(&evidence->owners, entry->clue.peer);

		if (!clue_is_contact(&entry->clue))
			continue;
		list_add(&contacts[entry->stream->node->index], entry);
		if (peer)
			list_add(&contacts[peer->index], entry);
	}
	for_each(incident, incidents)
		find_in(evidence, incident, contacts);
	for (size_t i = 0; i < evidence->nodes.count; i++)
		list_clear(&contacts[i]);
	free(contacts);
}

bool party_is_healthy(const struct incident *incident, const struct party *party)
{
	return party->saw && !party->at_fault && end_party(&incident->suspect) &&
	       end_party(&incident->suspect) != end_party(&party->end);
}
