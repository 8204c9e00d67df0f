// SPDX-License-Identifier: GPL-2.0
/* o2ibctl trace: the driver's events, live or from the flight recorder. */
#include <fnmatch.h>
#include <json-c/json.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/jsonout.h"
#include "common/pattern.h"
#include "common/recorder/recording.h"
#include "o2ibctl/commands.h"
#include "trace.h"

#define PREFIX "o2ib_"

static const char help[] =
	"Usage: o2ibctl trace [--peer PATTERN] [--kind KIND,...] [--slower TIME]\n"
	"                     [--recorded] [--seconds N] [--count N] [--json]\n"
	"\n"
	"Prints the driver's events as they happen, filtered in the kernel. Needs root.\n"
	"\n"
	"  --peer PATTERN   only these peers, as 192.0.2.7@o2ib or 192.0.[2-5].*\n"
	"  --kind KIND,...  only these events, as conn_close, 'conn_*' or all; without it,\n"
	"                   changes and errors, and no traffic\n"
	"  --slower TIME    only messages, waits and steps that took this long, as 20ms\n"
	"  --recorded       print what the flight recorder holds instead; needs no BPF\n"
	"  --seconds N      stop after this long; with --recorded, go back this far\n"
	"  --count N        stop after this many events\n"
	"  --json           print one JSON object on a line for each event\n"
	"  --list           print the kinds of event\n"
	"\n"
	"Examples:\n"
	"  o2ibctl trace --peer 192.0.2.7@o2ib\n"
	"  o2ibctl trace --slower 100ms\n"
	"  o2ibctl trace --recorded --kind fastreg_fail,conn_error\n";

static const struct option options[] = {
	{ "peer",     required_argument, NULL, 'p' },
	{ "kind",     required_argument, NULL, 'k' },
	{ "slower",   required_argument, NULL, 'l' },
	{ "recorded", no_argument,	 NULL, 'r' },
	{ "seconds",  required_argument, NULL, 's' },
	{ "count",    required_argument, NULL, 'c' },
	{ "json",     no_argument,	 NULL, 'j' },
	{ "list",     no_argument,	 NULL, 'L' },
	{ "help",     no_argument,	 NULL, 'h' },
	{}
};

bool trace_show(struct trace *trace, struct json_object *event)
{
	char *text;

	/* An event of the node itself concerns every peer. */
	if (json_object_object_get_ex(event, "peer", NULL) &&
	    !pattern_matches(trace->pattern, event_nid(event, "peer")))
		return false;
	if (!trace->left)
		return true;
	trace->left--;
	if (trace->json) {
		jsonout_print(json_object_get(event));
		return true;
	}
	text = event_text(event);
	printf("%s %s\n", format_time(event_number(event, "unix_ns")).s, text);
	free(text);
	return true;
}

static void choose_kinds(struct trace *trace, char *list)
{
	const char *word;

	while ((word = strsep(&list, ","))) {
		bool found = false;

		for (int i = 0; i < O2IB_EVENT_COUNT; i++) {
			const char *name = event_kind(i).name;

			if (strcmp(word, "all") && fnmatch(word, name, 0) &&
			    fnmatch(word, name + strlen(PREFIX), 0))
				continue;
			trace->kinds[i] = true;
			found = true;
		}
		if (!found)
			cli_usage_error("there is no event '%s' among those of --list", word);
	}
}

static void settle_kinds(struct trace *trace, bool chosen, bool recorded)
{
	bool any = false;

	for (int i = 0; i < O2IB_EVENT_COUNT; i++) {
		struct event_kind kind = event_kind(i);

		if (!chosen)
			trace->kinds[i] = kind.ring < O2IB_RING_TRAFFIC ||
					  (trace->least_ns && kind.ring == O2IB_RING_TRAFFIC);
		if ((trace->least_ns && kind.duration_at < 0) ||
		    (recorded && kind.ring == O2IB_RING_NONE))
			trace->kinds[i] = false;
		any |= trace->kinds[i];
	}
	if (!any)
		cli_usage_error("no such event %s", trace->least_ns ? "has a duration, or is recorded" :
								      "is recorded");
}

static __u64 parse_time(const char *text)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	double ns = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(unit, units[i]) && ns >= 1 && ns < 1e15)
			return (__u64)ns;
		ns *= 1000;
	}
	cli_usage_error("--slower takes a time with its unit, as 500us, 20ms or 1.5s, not '%s'", text);
}

static bool is_chosen(const struct trace *trace, struct json_object *event)
{
	__u64 took = event_number(event, "duration_ns") ?: event_number(event, "age_ns");

	for (int i = 0; i < O2IB_EVENT_COUNT; i++)
		if (trace->kinds[i] && !strcmp(event_kind(i).name, event_string(event, "event")))
			return took >= trace->least_ns;
	return false;
}

static int trace_recorded(struct trace *trace)
{
	unsigned int rings = 1U << O2IB_RING_REPEATS;
	struct recording recording;
	int error;

	for (int i = 0; i < O2IB_EVENT_COUNT; i++)
		rings |= (unsigned int)trace->kinds[i] << event_kind(i).ring;
	error = recording_take(&recording, rings, 0);
	if (error)
		return recording_complain(error);

	for (size_t i = 0; i < json_object_array_length(recording.events); i++) {
		struct json_object *event = json_object_array_get_idx(recording.events, i);
		__u64 expiry = event_number(event, "unix_ns") + trace->seconds * NSEC_PER_SEC;

		if (is_chosen(trace, event) && (!trace->seconds || expiry >= recording.taken_ns))
			trace_show(trace, event);
	}
	for (int ring = 0; ring < O2IB_RING_COUNT; ring++)
		if ((rings & 1U << ring) && recording.overwritten[ring])
			fprintf(stderr, "o2ibctl trace: %llu older events were overwritten in the ring of %s\n",
				recording.overwritten[ring], recording_ring_name(ring));
	recording_free(&recording);
	return cli_flush();
}

static int list_kinds(void)
{
	for (int i = 0; i < O2IB_EVENT_COUNT; i++)
		puts(event_kind(i).name + strlen(PREFIX));
	return cli_flush();
}

int trace_main(int argc, char **argv)
{
	struct trace trace = { .left = UINT64_MAX };
	bool chosen = false, recorded = false;
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1) {
		if (option == 'L')
			return list_kinds();
		if (option == 'p')
			trace.pattern = cli_pattern("--peer", optarg);
		else if (option == 'k')
			choose_kinds(&trace, optarg);
		else if (option == 'l')
			trace.least_ns = parse_time(optarg);
		else if (option == 's')
			trace.seconds = cli_number("--seconds", optarg, 1, INT32_MAX);
		else if (option == 'c')
			trace.left = cli_number("--count", optarg, 1, INT64_MAX);
		chosen |= option == 'k';
		recorded |= option == 'r';
		trace.json |= option == 'j';
	}
	cli_no_more(argv + optind);
	settle_kinds(&trace, chosen, recorded);
	return recorded ? trace_recorded(&trace) : trace_live(&trace);
}
