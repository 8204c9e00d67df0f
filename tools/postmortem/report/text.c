// SPDX-License-Identifier: GPL-2.0
/* The report for a terminal. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "postmortem/analysis/incidents.h"
#include "postmortem/analysis/timeline.h"
#include "report.h"
#include "wording.h"

#define WIDTH		100
#define INDENT		16
/* More of these would bury the incidents. The JSON has them all. */
#define ROWS_SHOWN	12

/* These free @text. */
static void put_folded(FILE *to, const char *label, int indent, char *text)
{
	print_folded(to, label, indent, WIDTH, text);
	free(text);
}

static void put_field(FILE *to, const char *label, char *text)
{
	put_folded(to, format_text("  %-*s", INDENT - 2, label).s, INDENT, text);
}

static void put_first(FILE *to, const struct entry *first)
{
	put_field(to, "First error",
		  string_of("%s  %s: %s", timeline_time(first).s, entry_who(first).s,
			    kind_text(first->clue.kind).s));
	put_field(to, "", string_of("\"%s\"", first->clue.text));
	put_field(to, "",
		  string_of("%s, %s %llu%s", first->stream->input->path,
			    first->stream->kind == STAMP_RECORDER ? "event" : "line", first->line,
			    first->inferred ? "; the peer is from a neighbouring line" : ""));
}

static void put_course(FILE *to, const struct incident *incident)
{
	struct step steps[CLUE_KIND_COUNT];
	size_t count = steps_of(incident, steps);

	for (size_t i = 0; count > 1 && i < count; i++) {
		const struct entry *entry = steps[i].first;
		struct text when = timeline_time(entry);

		if (timeline_number(entry) == timeline_number(incident->start) &&
		    entry->stream->kind != STAMP_NONE)
			when = format_text("%+.3f s",
					   entry->clue.time - incident->lead->first->clue.time);
		fprintf(to, "  %-*s%11s  %s%s, %son %s\n", INDENT - 2, i ? "" : "Course", when.s,
			kind_text(entry->clue.kind).s,
			steps[i].count > 1 ? format_text(" (%llu times)", steps[i].count).s : "",
			steps[i].count > 1 ? "first " : "", entry->stream->node->name);
	}
}

static void put_incident(FILE *to, const struct incident *incident)
{
	struct text label = format_text("Incident %zu%s: ", incident->number,
					incident->harmless ? " (harmless)" : "");

	put_folded(to, label.s, (int)strlen(label.s), incident_title(incident));
	put_field(to, "Cause", incident_cause(incident));
	put_first(to, incident->lead->first);
	put_course(to, incident);
	put_field(to, "Consequences", incident_consequences(incident));
	put_field(to, "Affected", incident_affected(incident));
	put_field(to, "Outcome", incident_outcome(incident));
	put_field(to, "Next step", incident_next_step(incident));
	fputc('\n', to);
}

static void put_entry(FILE *to, const struct entry *entry)
{
	fprintf(to, "  %s %-3s %s: %s", timeline_time(entry).s,
		entry->episode ? format_text("#%zu", entry->episode->incident->number).s : "",
		entry_who(entry).s, entry->clue.text);
	if (entry->skipped)
		fprintf(to, " (and %u like it before)", entry->skipped);
	if (entry->twin)
		fprintf(to, " (also on %s)", entry->twin->stream->node->name);
	fputc('\n', to);
}

static void put_timeline(FILE *to, const struct report *report)
{
	const struct entry *entry, *before = NULL;

	if (!report->timeline.count)
		fputs(report->filter.before_eviction ? "No eviction was found.\n\n" :
						       "The timeline is empty.\n\n", to);
	for_each(entry, &report->timeline) {
		const struct stream *head = entry->stream->timeline;

		if (!before || timeline_number(before) != timeline_number(entry))
			fprintf(to, "%sTimeline%s%s\n", before ? "\n" : "",
				head ? " by the clock of " : "", head ? head->node->name : "");
		/* One line of this driver's may give several clues. */
		if (!before || before->stream != entry->stream || before->line != entry->line ||
		    strcmp(before->clue.text, entry->clue.text))
			put_entry(to, entry);
		before = entry;
	}
	if (before)
		fputc('\n', to);
}

/* Among many nodes, only a clock that had to be moved far is news. */
static bool is_worth_a_row(const struct evidence *evidence, const struct stream *stream)
{
	return stream->entries.count &&
	       (evidence->streams.count <= ROWS_SHOWN ||
		(stamp_is_of_day(stream->kind) && (stream->offset > 1 || stream->offset < -1)));
}

static void put_clocks(FILE *to, const struct evidence *evidence)
{
	static const char *const fits[] = {
		[FIT_REFERENCE] = "used as a reference",
		[FIT_MEASURED] = "measured from several shared events",
		[FIT_ESTIMATED] = "estimated from too few shared events to be sure",
		[FIT_ASSUMED] = "taken as written, with nothing to check against",
		[FIT_UNRELATED] = "tied to no other node's",
	};
	size_t rest[ARRAY_SIZE(fits)] = {}, rows = 0;
	const struct stream *stream;
	const struct node *node;

	if (evidence->timeline.count)
		fputs("Clocks\n", to);
	for_each(node, &evidence->nodes) {
		for_each(stream, &node->streams) {
			char *clock;

			if (!is_worth_a_row(evidence, stream) || rows++ >= ROWS_SHOWN) {
				rest[stream->fit] += stream->entries.count > 0;
				continue;
			}
			clock = stream_clock(stream);
			put_folded(to, "  ", 4,
				   string_of("%s in %s: %s", node->name, stream->input->path, clock));
			free(clock);
		}
	}
	for (size_t fit = 0; fit < ARRAY_SIZE(rest); fit++)
		if (rest[fit])
			fprintf(to, "  %zu%s %s\n", rest[fit], rows ? " more" : "", fits[fit]);
}

static void put_samples(FILE *to, const struct evidence *evidence, bool of_lustre)
{
	const struct input *input;
	const struct entry *entry;
	size_t rows = 0;

	for_each(input, &evidence->inputs) {
		for_each(entry, of_lustre ? &input->lustre_samples : &input->samples) {
			if (!rows)
				fputs(of_lustre ? "The first errors of Lustre's that were not understood\n" :
						  "The first lines that were not understood (--timeline has all)\n",
				      to);
			if (rows++ < ROWS_SHOWN)
				fprintf(to, "  %s:%llu: %s\n", input->path, entry->line,
					entry->clue.text);
		}
	}
}

/* Lines are alike if they differ only in their numbers. */
static __u64 wording_of(const char *text)
{
	__u64 hash = 0;

	for (; *text; text++)
		if (!isxdigit(*text))
			hash = hash * 31 + *text;
	return hash;
}

static void put_warnings(FILE *to, const struct report *report)
{
	const struct list *warnings = &report->outcome.warnings;
	const struct input *input;
	const struct entry *entry;
	struct table seen = {};
	const char *finding;
	size_t rows = 0;

	if (warnings->count)
		fprintf(to, "Warnings and errors outside any incident: %zu%s\n", warnings->count,
			warnings->count > 1 ? ", of which like ones are shown once" : "");
	for_each(entry, warnings)
		if (seen.count < ROWS_SHOWN && table_add(&seen, wording_of(entry->clue.text)))
			fprintf(to, "  %s %s: %s\n", timeline_time(entry).s, entry_who(entry).s,
				entry->clue.text);
	table_clear(&seen);
	if (report->outcome.findings)
		fputs("Warnings in the bundles, as of when each was taken\n", to);
	for_each(input, &report->evidence->inputs)
		for_each(finding, &input->findings)
			if (rows++ < ROWS_SHOWN)
				put_folded(to, "  ", 4, string_of("%s: %s", input->path, finding));
	if (rows > ROWS_SHOWN)
		fprintf(to, "  %zu more, which --json has\n", rows - ROWS_SHOWN);
}

/* It is rounded down, so that 100% is all. */
static void put_lines(FILE *to, const struct report *report)
{
	const struct outcome *outcome = &report->outcome;
	__u64 lines = 0, lustre = 0;
	struct text share = {};
	const struct input *input;

	for_each(input, &report->evidence->inputs) {
		lines += input->lines;
		lustre += input->lustre_lines - input->lustre_errors;
	}
	if (!lines)
		return;
	if (outcome->relevant)
		share = format_text(" (%llu%%)", 100 * outcome->understood / outcome->relevant);
	put_folded(to, "  ", 2,
		   string_of("Lines of log: %llu of the %llu that matter are understood%s; %llu more are from Lustre, %llu other.",
			     outcome->understood, outcome->relevant,
			     share.s, lustre, lines - outcome->relevant - lustre));
}

static void put_evidence(FILE *to, const struct report *report)
{
	const struct evidence *evidence = report->evidence;
	struct list caveats = {};
	char *caveat;

	fprintf(to, "Evidence\n  %zu event%s from %zu node%s", evidence->timeline.count,
		evidence->timeline.count == 1 ? "" : "s", evidence->nodes.count,
		evidence->nodes.count == 1 ? "" : "s");
	if (evidence->duplicates)
		fprintf(to, ", not counting %zu that were there twice", evidence->duplicates);
	fputs(".\n", to);
	put_lines(to, report);
	evidence_caveats(evidence, &caveats);
	for_each(caveat, &caveats)
		put_folded(to, "  ", 2, caveat);
	list_clear(&caveats);
}

void report_text(const struct report *report, FILE *to)
{
	size_t hidden = report->incidents_found - report->incidents.count;
	const struct incident *incident;

	put_folded(to, "", 0, outcome_headline(&report->outcome));
	fputc('\n', to);
	for_each(incident, &report->incidents)
		put_incident(to, incident);
	if (hidden)
		fprintf(to, "The filters leave out %zu incident%s.\n\n", hidden,
			hidden == 1 ? "" : "s");
	if (report->with_timeline)
		put_timeline(to, report);
	put_evidence(to, report);
	put_clocks(to, report->evidence);
	put_warnings(to, report);
	put_samples(to, report->evidence, false);
	put_samples(to, report->evidence, true);
}
