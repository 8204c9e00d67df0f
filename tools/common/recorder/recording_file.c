// SPDX-License-Identifier: GPL-2.0
/* A recording as a file: a line of JSON for the head, each event, and the end. */
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/jsonout.h"
#include "compat/json.h"
#include "recording.h"

#define LINE_LIMIT	65536
#define EVENTS_MAX	1000000

static void write_line(struct json_object *object, FILE *to)
{
	fprintf(to, "%s\n", (char *)cli_need(
		(void *)json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN)));
}

void recording_write(const struct recording *recording, FILE *to)
{
	size_t count = json_object_array_length(recording->events);
	struct json_object *head = jsonout_new(), *lost;

	jsonout_string(head, "format", "o2ib-recording");
	jsonout_uint(head, "version", RECORDING_VERSION);
	jsonout_string(head, "host", recording->host);
	jsonout_uint(head, "loaded_unix_ns", recording->loaded_ns);
	jsonout_uint(head, "taken_unix_ns", recording->taken_ns);
	lost = jsonout_object(head, "overwritten");
	for (int ring = 0; ring < O2IB_RING_COUNT; ring++)
		jsonout_uint(lost, recording_ring_name(ring), recording->overwritten[ring]);
	jsonout_uint(head, "unreadable", recording->unreadable);
	write_line(head, to);
	json_object_put(head);

	for (size_t i = 0; i < count; i++)
		write_line(json_object_array_get_idx(recording->events, i), to);
	fprintf(to, "{\"end\":%zu}\n", count);
}

static bool read_head(struct recording *recording, struct json_object *head, struct text *problem)
{
	struct json_object *lost = json_object_object_get(head, "overwritten");
	__u64 version = event_number(head, "version");

	if (strcmp(event_string(head, "format"), "o2ib-recording") || !version) {
		*problem = format_text("it is not a recording");
		return false;
	}
	if (version > RECORDING_VERSION) {
		*problem = format_text("its format is version %llu, and this reads up to %d; use a newer o2ibctl",
				       version, RECORDING_VERSION);
		return false;
	}
	snprintf(recording->host, sizeof(recording->host), "%s", event_string(head, "host"));
	make_printable(recording->host);
	recording->loaded_ns = event_number(head, "loaded_unix_ns");
	recording->taken_ns = event_number(head, "taken_unix_ns");
	recording->unreadable = event_number(head, "unreadable");
	for (int ring = 0; ring < O2IB_RING_COUNT; ring++)
		recording->overwritten[ring] = event_number(lost, recording_ring_name(ring));
	return true;
}

static bool read_end(const struct recording *recording, struct json_object *end,
		     struct text *problem)
{
	size_t count = json_object_array_length(recording->events);

	if (event_number(end, "end") == count)
		return true;
	*problem = format_text("it has %zu events, and should have %llu", count,
			       event_number(end, "end"));
	return false;
}

bool recording_read(struct recording *recording, FILE *from, struct text *problem)
{
	static char line[LINE_LIMIT];
	bool begun = false, ended = false, sound = true;

	*recording = (struct recording) { .events = cli_need(json_object_new_array()) };
	for (size_t number = 1; sound && fgets(line, sizeof(line), from); number++) {
		struct json_object *object;

		if (!line[strspn(line, " \t\r\n")])
			continue;
		object = json_tokener_parse(line);
		json_mend_uint64(object, line);
		if (ended) {
			*problem = format_text("line %zu follows its end; give each recording its own file",
					       number);
			sound = false;
		} else if (!begun) {
			sound = read_head(recording, object, problem);
			begun = true;
		} else if (json_object_array_length(recording->events) > EVENTS_MAX) {
			*problem = format_text("it has more than %d events", EVENTS_MAX);
			sound = false;
		} else if (*event_string(object, "event")) {
			jsonout_push(recording->events, json_object_get(object));
		} else if (json_object_object_get_ex(object, "end", NULL)) {
			sound = read_end(recording, object, problem);
			ended = true;
		} else {
			*problem = format_text("line %zu is damaged or cut short", number);
			sound = false;
		}
		json_object_put(object);
	}
	if (sound && !ended)
		*problem = format_text("it is cut short");
	return sound && ended;
}
