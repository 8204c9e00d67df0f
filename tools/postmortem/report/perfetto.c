// SPDX-License-Identifier: GPL-2.0
/* The report as trace events: a process for each node, with a track for each peer. */
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>

#include "common/jsonout.h"
#include "postmortem/analysis/timeline.h"
#include "report.h"
#include "wording.h"

#define INCIDENTS_PROCESS 1

struct trace {
	FILE *to;
	const char *comma;
	struct table processes, tracks;	/* their numbers */
	double origin;			/* of the time of day */
};

static struct json_object *begin(const char *phase, const char *name, size_t process, size_t track)
{
	struct json_object *event = jsonout_new();

	jsonout_string(event, "ph", phase);
	jsonout_string(event, "name", name);
	jsonout_uint(event, "pid", process);
	jsonout_uint(event, "tid", track);
	return event;
}

static void put(struct trace *trace, struct json_object *event)
{
	report_put_json(trace->to, trace->comma, event);
	trace->comma = ",\n";
}

static void put_name(struct trace *trace, const char *what, size_t process, size_t track,
		     const char *name)
{
	struct json_object *event = begin("M", what, process, track);

	jsonout_string(jsonout_object(event, "args"), "name", name);
	put(trace, event);
}

/* Numbers @key from 1 up. Returns whether it is new. */
static bool number(struct table *table, __u64 key, size_t *value)
{
	void **slot = table_slot(table, key);
	bool fresh = !*slot;

	if (fresh)
		*slot = (void *)table->count;
	*value = (size_t)*slot;
	return fresh;
}

/* Viewers lose precision on microseconds since 1970. */
static void add_time(const struct trace *trace, struct json_object *event,
		     const struct entry *entry)
{
	double time = entry->clue.time - (entry->stream->timeline ? 0 : trace->origin);

	jsonout_real(event, "ts", fmax(time, 0) * 1e6, 0);
}

static void put_entry(struct trace *trace, const struct entry *entry)
{
	const struct stream *stream = entry->stream;
	__u64 key = hash_number(timeline_number(entry), stream->node->index);
	struct json_object *event, *args;
	size_t process, track;

	if (number(&trace->processes, key, &process))
		put_name(trace, "process_name", process + INCIDENTS_PROCESS, 0,
			 format_text("%s%s", stream->node->name,
				     stream->timeline ? " (uptime)" : "").s);
	process += INCIDENTS_PROCESS;
	if (number(&trace->tracks, hash_number(key, entry->clue.peer), &track))
		put_name(trace, "thread_name", process, track,
			 entry->clue.peer ? format_nid(entry->clue.peer).s : "itself");
	event = begin("i", kind_text(entry->clue.kind).s, process, track);
	add_time(trace, event, entry);
	jsonout_string(event, "s", "t");
	jsonout_string(event, "cat", clue_is_trouble(&entry->clue) ? "trouble" : "routine");
	args = jsonout_object(event, "args");
	jsonout_string(args, "when", timeline_time(entry).s);
	jsonout_string(args, "text", entry->clue.text);
	jsonout_uint(args, "count", entry->clue.count);
	if (entry->episode)
		jsonout_uint(args, "incident", entry->episode->incident->number);
	put(trace, event);
}

/* Slices on one track must nest, so each incident has its own. */
static void put_incident(struct trace *trace, const struct incident *incident)
{
	char *title = incident_title(incident), *next_step = incident_next_step(incident);
	struct json_object *event;
	size_t track;

	number(&trace->tracks, incident->number, &track);
	put_name(trace, "thread_name", INCIDENTS_PROCESS, track,
		 format_text("Incident %zu", incident->number).s);
	event = begin("X", title, INCIDENTS_PROCESS, track);
	add_time(trace, event, incident->start);
	jsonout_real(event, "dur",
		     fmax((incident->end->clue.time - incident->start->clue.time) * 1e6, 1), 0);
	jsonout_string(event, "cat", "incident");
	jsonout_string(jsonout_object(event, "args"), "next_step", next_step);
	put(trace, event);
	free(title);
	free(next_step);
}

static void lower_origin(struct trace *trace, const struct entry *entry)
{
	if (entry && !entry->stream->timeline &&
	    (!trace->origin || entry->clue.time < trace->origin))
		trace->origin = floor(entry->clue.time);
}

void report_perfetto(const struct report *report, FILE *to)
{
	struct trace trace = { .to = to, .comma = "" };
	const struct incident *incident;
	const struct entry *entry;

	lower_origin(&trace, list_at(&report->timeline, 0));
	for_each(incident, &report->incidents)
		lower_origin(&trace, incident->start);
	fprintf(to,
		"{\"displayTimeUnit\":\"ms\",\"otherData\":{\"origin_unix_seconds\":%.0f},\"traceEvents\":[\n",
		trace.origin);
	put_name(&trace, "process_name", INCIDENTS_PROCESS, 0, "Incidents");
	for_each(incident, &report->incidents)
		put_incident(&trace, incident);
	for_each(entry, &report->timeline)
		put_entry(&trace, entry);
	fputs("\n]}\n", to);
	table_clear(&trace.processes);
	table_clear(&trace.tracks);
}
