// SPDX-License-Identifier: GPL-2.0
/* The cluster's verdict, for a person: one screen, unless all is asked for. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"

#define SCREEN_LINES	24
#define WIDTH		118
#define NAMES_WIDTH	44
#define INDENT		4

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void print_names(FILE *to, struct nodeset *set, const char *group, bool all)
{
	char *names = nodeset_fold(set, all ? SIZE_MAX : NAMES_WIDTH);

	fputs(names, to);
	if (set->count > 1)
		fprintf(to, " (%zu%s%s)", set->count, group ? ", all in " : "", group ?: "");
	free(names);
}

static void print_party(FILE *to, const struct party *party)
{
	struct text nid = format_nid(party->nid_count ? party->nids[0] : 0);
	bool shown = party->nid_count && strcmp(nid.s, party->name);

	fputs(party->name, to);
	if (shown || party->group)
		fprintf(to, " (%s%s%s)", shown ? nid.s : "", shown && party->group ? ", " : "",
			party->group ?: "");
}

static void print_subjects(FILE *to, const struct finding *finding, bool all)
{
	struct nodeset set = {};

	for (size_t i = 0; i < finding->count; i++)
		nodeset_add(&set, finding->members[i].party->name);
	if (finding->count == 1)
		print_party(to, finding->members->party);
	else
		print_names(to, &set, finding->members->shared_group, all);
	free(set.names);
}

/* Returns whether there are any. */
static bool print_others(FILE *to, const struct finding *finding, const char *before, bool all)
{
	const char *group = finding->members->others_group;
	struct nodeset set = {};

	for (const struct member *each = finding->members; each < finding->members + finding->count; each++) {
		for (size_t i = 0; i < each->others.count; i++)
			nodeset_add(&set, each->others.names[i]);
		if (group && strcmp(group, each->others_group ?: ""))
			group = NULL;
	}
	if (set.count) {
		fputs(before, to);
		print_names(to, &set, group, all);
	}
	free(set.names);
	return set.count;
}

static void print_basis(FILE *to, const struct finding *finding, bool all)
{
	size_t heard = 0, witnessed = 0;

	for (size_t i = 0; i < finding->count; i++) {
		heard += finding->members[i].party->answered;
		witnessed += !!finding->members[i].witnesses;
	}
	if (!finding->members->suspected) {
		fputs("The answers do not show which end is at fault, or the fabric between.", to);
		return;
	}
	if (print_others(to, finding, "Trouble with ", all))
		fputs(witnessed && heard ? "." : ". ", to);
	if (!witnessed)
		fputs("No other node reports it.", to);
	else if (!heard)
		fputs("Not heard from.", to);
}

static void print_finding(FILE *to, const struct finding *finding, size_t rank, bool all)
{
	const struct member *first = finding->members;
	const struct causes *causes = first->typical->causes;
	struct memory text;

	fputs(first->suspected ? "" : first->others.count ? "Between " : "At ", memory_open(&text));
	print_subjects(text.to, finding, all);
	if (!first->suspected)
		print_others(text.to, finding, " and ", all);
	fprintf(text.to, ": %s%s\n", causes->names, first->era == ERA_NOW ? "" : ", earlier");
	print_basis(text.to, finding, all);
	if (causes->count == 1)
		fprintf(text.to, " %s", causes->list->meaning);
	if (first->typical->gist)
		fprintf(text.to, "\nAt %s: %s", first->typical->witness->name, first->typical->gist);
	fprintf(text.to, "\nNext: %s", causes->count == 1 ? causes->list->next_step :
		"'o2ibctl why NID' at one end says what would decide.");
	print_folded(to, format_text("%-*s", INDENT, format_text("%zu.", rank).s).s, INDENT, WIDTH,
		     memory_close(&text));
	free(text.bytes);
}

static void print_head(const struct survey *survey)
{
	const char *outcome = survey_outcome(survey);

	if (survey->answered == survey->asked)
		printf("%zu node%s answered. ", survey->asked, plural(survey->asked));
	else
		printf("%zu of %zu nodes answered. ", survey->answered, survey->asked);
	if (!strcmp(outcome, "healthy"))
		puts("None has trouble with a peer.");
	else if (!survey->finding_count)
		puts("No trouble is reported, but this is no all-clear.");
	else
		printf("%zu finding%s, worst first:\n", survey->finding_count,
		       plural(survey->finding_count));
}

static char *make_foot(const struct survey *survey, bool all)
{
	struct caveats caveats = survey_caveats(survey);
	struct memory foot;

	memory_open(&foot);
	remarks_print(foot.to, &caveats.silent, "No answer:", all ? SIZE_MAX : 3);
	remarks_print(foot.to, &caveats.unclear, "Unclear:", all ? SIZE_MAX : 2);
	remarks_print(foot.to, &caveats.limited, "Limits:", all ? SIZE_MAX : 1);
	if (!survey->has_list)
		fputs("Note:       With no list of nodes, one that printed nothing is not missed.\n", foot.to);
	if (survey->unread_lines)
		fprintf(foot.to, "Note:       Skipped %zu line%s that did not read as 'NODE: TEXT'.\n",
			survey->unread_lines, plural(survey->unread_lines));
	return memory_close(&foot);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

void cluster_print_text(const struct survey *survey, bool all)
{
	char *foot = make_foot(survey, all);
	/* The head, two empty lines, the line for what is left out, and the prompt. */
	size_t lines = count_lines(foot) + 5, shown;

	print_head(survey);
	for (shown = 0; shown < survey->finding_count; shown++) {
		struct memory text;
		bool fits;

		print_finding(memory_open(&text), &survey->findings[shown], shown + 1, all);
		lines += count_lines(memory_close(&text));
		fits = all || !shown || lines <= SCREEN_LINES;
		if (fits)
			printf("%s%s", shown ? "" : "\n", text.bytes);
		free(text.bytes);
		if (!fits)
			break;
	}
	if (shown < survey->finding_count)
		printf("And %zu more; see --all.\n", survey->finding_count - shown);
	printf("%s%s", *foot ? "\n" : "", foot);
	free(foot);
}
