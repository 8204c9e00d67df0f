// SPDX-License-Identifier: GPL-2.0
/* The sentences that only some incidents have. Each begins with a space or a newline. */
#include <string.h>

#include "common/cli.h"
#include "postmortem/analysis/timeline.h"
#include "wording.h"

#define NAMES_SHOWN	6
#define MOVES_SHOWN	3

bool put_separator(FILE *to, size_t at, size_t count)
{
	if (at == NAMES_SHOWN) {
		fprintf(to, " and %zu more", count - at);
		return false;
	}
	fputs(!at ? "" : at + 1 == count ? " and " : ", ", to);
	return true;
}

void put_place(FILE *to, const struct entry *first)
{
	const struct detail *place = first->detail;

	if (!place || !(place->function || place->caller || place->file))
		return;
	fprintf(to, " It is %s ", place->function || place->caller ? "in" : "at");
	if (place->function || place->caller)
		fprintf(to, "%s()%s", place->function ?: place->caller, place->file ? ", " : "");
	fputs(place->file ?: "", to);
	if (place->function && place->caller && strcmp(place->function, place->caller))
		fprintf(to, ", under %s()", place->caller);
	if (place->module)
		fprintf(to, ", of the module %s", place->module);
	fputs(".", to);
}

static void put_mtus(FILE *to, const struct episode *lead)
{
	if (lead->mtu_after && lead->mtu_after != lead->mtu_before)
		fprintf(to, "\nThe path MTU went from %u to %u.", lead->mtu_before,
			lead->mtu_after);
	else if (verdict_names(&lead->verdict, CAUSE_MTU))
		fprintf(to, "\nThe path MTU was %u.", lead->mtu_before);
}

static void put_bundle(FILE *to, const struct end *end)
{
	const struct input *bundle = end->node ? end->node->bundle : NULL;
	const char *finding;

	if (!bundle || !bundle->findings.count)
		return;
	fprintf(to, "\nBy the bundle of %s: ", end->node->name);
	for_each(finding, &bundle->findings)
		fprintf(to, "%s%s", finding_at ? "; " : "", finding);
	fputs(".", to);
}

void put_witnesses(FILE *to, const struct episode *lead)
{
	if (lead->first->role == ROLE_OF_PORT)
		fputs(" The line does not say whether LNet uses that port.", to);
	if (lead->alive)
		fprintf(to, "\n%s was not down: its own record goes on at %s.",
			lead->alive->stream->node->name, timeline_time(lead->alive).s);
	put_mtus(to, lead);
	put_bundle(to, &lead->ends[0]);
	if (episode_is_pair(lead))
		put_bundle(to, &lead->ends[1]);
}

void routed_peers(const struct incident *incident, struct list *episodes)
{
	struct episode *episode;
	struct table seen = {};

	for_each(episode, &incident->episodes)
		if (episode->via && table_add(&seen, episode->ends[1].nid))
			list_add(episodes, episode);
	table_clear(&seen);
}

void put_routed(FILE *to, const struct incident *incident)
{
	const struct episode *episode, *hop;
	struct list routed = {};

	routed_peers(incident, &routed);
	if (!routed.count)
		return;
	hop = ((const struct episode *)routed.items[0])->via;
	fputs("\n", to);
	for_each(episode, &routed) {
		if (!put_separator(to, episode_at, routed.count))
			break;
		fputs(format_nid(episode->ends[1].nid).s, to);
	}
	fputs(routed.count > 1 ? " are " : " is ", to);
	if (hop->router)
		fprintf(to, "behind the router %s, and not shown to have failed.",
			format_nid(hop->ends[1].nid).s);
	else
		fprintf(to, "on another net, so %s may be the router on the way.",
			format_nid(hop->ends[1].nid).s);
	list_clear(&routed);
}

void put_losses(FILE *to, const struct incident *incident)
{
	const struct target *target;
	const char *job;

	if (incident->targets.count)
		fprintf(to, " Target%s lost: ", incident->targets.count > 1 ? "s" : "");
	for_each(target, &incident->targets) {
		if (!put_separator(to, target_at, incident->targets.count))
			break;
		fputs(entry_name(target->lost), to);
	}
	fputs(incident->targets.count ? "." : "", to);
	if (incident->jobs.count)
		fprintf(to, " Job%s hit: ", incident->jobs.count > 1 ? "s" : "");
	for_each(job, &incident->jobs) {
		if (!put_separator(to, job_at, incident->jobs.count))
			break;
		fputs(job, to);
	}
	fputs(incident->jobs.count ? "." : "", to);
}

struct text target_new_home(const struct target *target)
{
	if (target->back->clue.kind == CLUE_TARGET_READY || !target->back->clue.peer)
		return format_text("%s", target->back->stream->node->name);
	return format_nid(target->back->clue.peer);
}

size_t count_moves(const struct incident *incident)
{
	const struct target *target;
	size_t count = 0;

	for_each(target, &incident->targets)
		count += target_has_moved(target);
	return count;
}

void put_moves(FILE *to, const struct incident *incident)
{
	const struct target *target;
	size_t count = 0;

	for_each(target, &incident->targets)
		if (target_has_moved(target) && count++ < MOVES_SHOWN)
			fprintf(to, " %s came back on %s at %s.", entry_name(target->lost),
				target_new_home(target).s, timeline_time(target->back).s);
	if (count > MOVES_SHOWN)
		fprintf(to, " %zu more moved too.", count - MOVES_SHOWN);
}
