// SPDX-License-Identifier: GPL-2.0
/* Sums up each subject's troubles, puts like subjects together, and the worst first. */
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"

/* Fewer nodes than this in one group do not point to what they share. */
#define GROUP_LEAST	2

static int by_subject(const struct complaint *a, const struct complaint *b)
{
	return COMPARE(a->era, b->era) ?: COMPARE(a->suspected, b->suspected) ?:
	       COMPARE(a->subject->number, b->subject->number);
}

/*
 * What a node knows of itself is the best word on it. Next is what others say of it,
 * since a cause is worded as of the peer.
 */
static int standing(const struct complaint *complaint)
{
	if (complaint->witness != complaint->subject)
		return 1;
	return is_confession(complaint) ? 2 : 0;
}

static int by_cause(const struct complaint *a, const struct complaint *b)
{
	return COMPARE(standing(b), standing(a)) ?: strcmp(a->causes->names, b->causes->names);
}

static int by_subject_and_cause(const void *left, const void *right)
{
	const struct complaint *a = left, *b = right;

	return by_subject(a, b) ?: by_cause(a, b) ?: COMPARE(a->witness->number, b->witness->number) ?:
	       COMPARE(a->peer_nid, b->peer_nid);
}

/* Of those with the best standing: a decided one before one that is not, and then the commonest. */
static const struct complaint *choose_typical(const struct complaint *list, size_t count)
{
	const struct complaint *best = list;
	size_t most = 0;

	for (size_t i = 0, end; i < count && standing(&list[i]) == standing(list); i = end) {
		bool decided = list[i].causes->count == 1;

		for (end = i + 1; end < count && !by_cause(&list[i], &list[end]);)
			end++;
		if ((COMPARE(decided, best->causes->count == 1) ?: COMPARE(end - i, most)) > 0) {
			best = &list[i];
			most = end - i;
		}
	}
	return best;
}

static int compare_groups(const char *a, const char *b)
{
	return a && b ? strverscmp(a, b) : COMPARE(!a, !b);
}

static struct member make_member(const struct complaint *list, size_t count)
{
	struct member member = {
		.party = list->subject, .era = list->era, .suspected = list->suspected,
		.typical = choose_typical(list, count),
	};
	struct nodeset witnesses = {};

	for (const struct complaint *each = list; each < list + count; each++) {
		const struct party *other = each->witness == member.party ? each->peer : each->witness;

		if (other == member.party)
			continue;
		if (!member.others.count)
			member.others_group = other->group;
		else if (compare_groups(member.others_group, other->group))
			member.others_group = NULL;
		nodeset_add(&member.others, other->name);
		if (other == each->witness)
			nodeset_add(&witnesses, other->name);
	}
	nodeset_sort(&member.others);
	nodeset_sort(&witnesses);
	member.witnesses = witnesses.count;
	if (member.others.count < GROUP_LEAST)
		member.others_group = NULL;
	free(witnesses.names);
	return member;
}

static int by_kind(const struct member *a, const struct member *b)
{
	return COMPARE(a->era, b->era) ?: COMPARE(b->suspected, a->suspected) ?:
	       strcmp(a->typical->causes->names, b->typical->causes->names);
}

/* So that a server which thousands miss is not lost among clients. */
static int magnitude(const struct member *member)
{
	int digits = 0;

	for (size_t count = member->others.count; count >= 10; count /= 10)
		digits++;
	return digits;
}

static int by_own_group(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return by_kind(a, b) ?: compare_groups(a->party->group, b->party->group);
}

static int by_finding(const struct member *a, const struct member *b)
{
	return by_kind(a, b) ?: compare_groups(a->shared_group, b->shared_group) ?:
	       (a->suspected ? 0 : compare_groups(a->others_group, b->others_group)) ?:
	       (a->shared_group ? 0 : COMPARE(magnitude(b), magnitude(a)));
}

static int by_finding_and_weight(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return by_finding(a, b) ?: COMPARE(b->others.count, a->others.count) ?:
	       COMPARE(a->party->number, b->party->number);
}

static void find_shared_groups(struct member *members, size_t count)
{
	qsort(members, count, sizeof(*members), by_own_group);
	for (size_t i = 0, end; i < count; i = end) {
		for (end = i + 1; end < count && !by_own_group(&members[i], &members[end]);)
			end++;
		for (size_t n = i; n < end && end - i >= GROUP_LEAST; n++)
			members[n].shared_group = members[n].party->group;
	}
}

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(a->members->era, b->members->era) ?: COMPARE(b->pairs, a->pairs) ?:
	       by_finding(a->members, b->members);
}

static size_t make_members(struct survey *survey)
{
	struct complaint *list = survey->complaints;
	size_t count = 0;

	qsort(list, survey->complaint_count, sizeof(*list), by_subject_and_cause);
	for (size_t i = 0, end; i < survey->complaint_count; i = end) {
		for (end = i + 1; end < survey->complaint_count && !by_subject(&list[i], &list[end]);)
			end++;
		survey->members = with_room(survey->members, count, sizeof(*survey->members));
		survey->members[count++] = make_member(list + i, end - i);
	}
	return count;
}

void findings_make(struct survey *survey)
{
	struct finding *finding = NULL;
	size_t count;

	if (!survey->complaint_count)
		return;
	count = make_members(survey);
	find_shared_groups(survey->members, count);
	qsort(survey->members, count, sizeof(*survey->members), by_finding_and_weight);
	survey->findings = cli_need(calloc(count, sizeof(*finding)));
	for (const struct member *each = survey->members; each < survey->members + count; each++) {
		if (!finding || by_finding(finding->members, each)) {
			finding = &survey->findings[survey->finding_count++];
			finding->members = each;
		}
		finding->count++;
		finding->pairs += each->others.count ?: 1;
	}
	qsort(survey->findings, survey->finding_count, sizeof(*finding), worst_first);
}
