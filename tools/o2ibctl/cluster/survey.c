// SPDX-License-Identifier: GPL-2.0
/* Who is who among the nodes that were asked, and those that they name. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"
#include "common/hosts.h"

struct owner {
	__u64 nid;
	struct party *party;
};

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct party *)a)->name, ((const struct party *)b)->name);
}

static int by_nid(const void *a, const void *b)
{
	return COMPARE(((const struct owner *)a)->nid, ((const struct owner *)b)->nid);
}

struct party *survey_find(const struct survey *survey, const char *name)
{
	struct party **found = tfind(&(struct party) { .name = name }, &survey->by_name, by_name);

	return found ? *found : NULL;
}

struct party *survey_find_in(const struct survey *survey, const char *name, const char *domain)
{
	struct party *party = survey_find(survey, name);
	char *whole;

	if (party || !domain)
		return party;
	whole = string_of("%s%s", name, domain);
	party = survey_find(survey, whole);
	free(whole);
	return party;
}

struct party *survey_party(struct survey *survey, const char *name)
{
	struct party *party = survey_find(survey, name);

	if (party)
		return party;
	party = cli_need(calloc(1, sizeof(*party)));
	party->name = string_of("%s", name);
	cli_need(tsearch(party, &survey->by_name, by_name));
	survey->parties = with_room(survey->parties, survey->party_count, sizeof(party));
	survey->parties[survey->party_count++] = party;
	return party;
}

static struct party *owner_of(const struct survey *survey, __u64 nid)
{
	struct owner **found = tfind(&(struct owner) { .nid = nid }, &survey->by_nid, by_nid);

	return found ? (*found)->party : NULL;
}

static void give(struct survey *survey, struct party *party, __u64 nid)
{
	struct owner *owner = cli_need(malloc(sizeof(*owner)));

	*owner = (struct owner) { nid, party };
	cli_need(tsearch(owner, &survey->by_nid, by_nid));
	party->group = party->group ?: host_group(nid);
}

/* One node under two names must not be two witnesses, nor vouch for the one that was meant. */
static void claim_nids(struct survey *survey, struct party *party)
{
	for (size_t i = 0; i < party->nid_count; i++) {
		const struct party *owner = owner_of(survey, party->nids[i]);

		if (!owner) {
			give(survey, party, party->nids[i]);
		} else if (owner != party) {
			party->is_alias = !strcmp(party->hostname, owner->hostname);
			party->problem = string_of("it has %s, and so has %s",
						   format_nid(party->nids[i]).s, owner->name);
		}
	}
}

/* A node that has told its own NIDs is believed before a file of names. */
static struct party *party_of(struct survey *survey, __u64 nid)
{
	struct party *party = owner_of(survey, nid);
	struct text text, name;

	if (party || !nid)
		return party;
	text = format_nid(nid);
	name = format_text("%s", host_name(nid) ?: text.s);
	party = survey_find(survey, name.s) ?:
		survey_find(survey, format_text("%.*s", (int)strcspn(text.s, "@"), text.s).s);
	if (!party && host_name(nid))
		party = survey_find(survey, format_text("%.*s", (int)strcspn(name.s, "."), name.s).s);
	if (party && party->answered && party->peers_total)
		party = survey_party(survey, text.s);
	party = party ?: survey_party(survey, name.s);
	party->nids = with_room(party->nids, party->nid_count, sizeof(nid));
	party->nids[party->nid_count++] = nid;
	give(survey, party, nid);
	return party;
}

static int in_order(const void *a, const void *b)
{
	return strverscmp((*(struct party *const *)a)->name, (*(struct party *const *)b)->name);
}

static void sort_parties(struct survey *survey)
{
	if (survey->party_count)
		qsort(survey->parties, survey->party_count, sizeof(*survey->parties), in_order);
	for (size_t i = 0; i < survey->party_count; i++)
		survey->parties[i]->number = i;
}

void survey_resolve(struct survey *survey)
{
	size_t kept = 0;

	sort_parties(survey);
	for (size_t i = 0; i < survey->party_count; i++) {
		claim_nids(survey, survey->parties[i]);
		survey->asked += survey->parties[i]->listed;
		survey->answered += survey->parties[i]->answered;
	}
	for (size_t i = 0; i < survey->complaint_count; i++) {
		struct complaint each = survey->complaints[i];

		if (each.witness->is_alias)
			continue;
		each.peer = party_of(survey, each.peer_nid) ?: each.witness;
		each.suspect = party_of(survey, each.suspect_nid);
		survey->complaints[kept++] = each;
	}
	survey->complaint_count = kept;
	sort_parties(survey);
}

const char *survey_outcome(const struct survey *survey)
{
	bool clear = survey->has_list && survey->answered == survey->asked;

	if (survey->complaint_count)
		return "sick";
	for (size_t i = 0; i < survey->party_count; i++)
		clear &= !survey->parties[i]->problem;
	return clear ? "healthy" : "unknown";
}

struct caveats survey_caveats(const struct survey *survey)
{
	struct caveats caveats = {};

	for (size_t i = 0; i < survey->party_count; i++) {
		const struct party *party = survey->parties[i];

		if (party->listed && !party->answered)
			remarks_add(&caveats.silent, party->problem ?: "nothing came from it", party->name);
		else if (party->problem)
			remarks_add(&caveats.unclear, party->problem, party->name);
		if (party->limits && party->limits != party->problem)
			remarks_add(&caveats.limited, party->limits, party->name);
	}
	return caveats;
}
