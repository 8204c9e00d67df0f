// SPDX-License-Identifier: GPL-2.0
/*
 * This driver's lines in the kernel log. Each stands for events that the recorder has
 * too, and is read as those, so that both give the same clues.
 */
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "common/jsonout.h"
#include "shapes.h"

/* Adds the clues of event @name. @fields are keys and values; a value may be a number. */
static void add_event(struct reading *reading, const struct match *match, const char *name,
		      const char *const *fields)
{
	struct json_object *event = jsonout_new();
	struct clue *clues = reading->clues + reading->count;
	size_t count;

	jsonout_string(event, "event", name);
	jsonout_string(event, "local", format_nid(match->local).s);
	jsonout_string(event, "peer", format_nid(match->peer).s);
	for (; *fields; fields += 2) {
		if (fields[1][strspn(fields[1], "0123456789")] || !*fields[1])
			jsonout_string(event, fields[0], fields[1]);
		else
			jsonout_uint(event, fields[0], strtoull(fields[1], NULL, 10));
	}
	count = clues_from_event(event, clues);
	for (size_t i = 0; i < count; i++)
		free(clues[i].text);
	reading->count += count;
	json_object_put(event);
}

#define ADD_EVENT(name, ...) \
	add_event(reading, match, name, (const char *const []) { __VA_ARGS__, NULL })

static void add_clue(struct reading *reading, const struct match *match, enum clue_kind kind)
{
	reading->clues[reading->count++] = (struct clue) {
		.kind = kind, .local = match->local, .peer = match->peer, .count = 1,
	};
}

static void read_lost(struct reading *reading, const struct match *match)
{
	const char *cause = match->words[0], *detail = match->words[1];

	if (!strcmp(cause, o2ib_cause_name(O2IB_CAUSE_TIMEOUT)))
		ADD_EVENT("o2ib_timeout", "stage", detail);
	else if (!strcmp(cause, o2ib_cause_name(O2IB_CAUSE_PEER_RESTARTED)))
		add_clue(reading, match, CLUE_RESTARTED);
	else if (*detail)
		ADD_EVENT("o2ib_conn_error", "status", detail);
	ADD_EVENT("o2ib_conn_close", "cause", cause, "was_open", "1",
		  "first_status", *detail ? detail : "SUCCESS");
}

static void read_unconnected(struct reading *reading, const struct match *match)
{
	const char *cause = match->words[0];

	if (!strcmp(cause, o2ib_cause_name(O2IB_CAUSE_REJECTED)))
		ADD_EVENT("o2ib_conn_reject", "reason", match->words[1], "fault", "none", "sent",
			  "0");
	else
		ADD_EVENT("o2ib_conn_step", "cause", cause);
	ADD_EVENT("o2ib_conn_close", "cause", cause, "was_open", "0", "first_status", "SUCCESS");
}

static void read_refused(struct reading *reading, const struct match *match)
{
	ADD_EVENT("o2ib_conn_reject", "reason", match->words[0], "fault", match->words[1], "sent",
		  "1");
}

static const struct own_shape {
	const char *text;
	enum clue_kind kind;
	void (*read)(struct reading *reading, const struct match *match);
} shapes[] = {
	{ "%l: lost connection with %p: %w (*;", .read = read_lost },
	{ "%l: lost connection with %p: %w %w*;", .read = read_lost },
	{ "%l: could not connect with %p: %w (*;", .read = read_unconnected },
	{ "%l: could not connect with %p: %w %w*;", .read = read_unconnected },
	{ "*: refused %p, which asked for %l: %w (%w)", .read = read_refused },
	{ "%l: bad message from %p", .kind = CLUE_BAD_MESSAGE },
	{ "%l: a GET failed: %p", .kind = CLUE_BAD_MESSAGE },
	{ "%l: could not register %d bytes for %p", .kind = CLUE_REGISTRATION },
	{ "%l: %d bytes from %p came inside a message", .kind = CLUE_WARNING },
	{ "%l: a completion queue of * has failed", .kind = CLUE_ADAPTER_ERROR },
	{ "%l: link up", .kind = CLUE_LINK_UP },
	{ "%l: link down", .kind = CLUE_LINK_DOWN },
	{ "%l: stopping waits", .kind = CLUE_STOP_WAITING },
	{ "%l: peer %p: ", .kind = CLUE_NOTE },
	{ "connection %d, ", .kind = CLUE_NOTE },
	{ "%l is already in use", .kind = CLUE_BAD_SETTING },
	{ "%l: cannot listen on port", .kind = CLUE_BAD_SETTING },
	{ "*is outside its range*; using", .kind = CLUE_WARNING },
	{ "*is outside its range", .kind = CLUE_BAD_SETTING },
	{ "* must be ", .kind = CLUE_BAD_SETTING },
	{ "* will not be used: ", .kind = CLUE_WARNING },
	{ "*that is up has the address", .kind = CLUE_NO_INTERFACE },
	{ "interface * is missing", .kind = CLUE_NO_INTERFACE },
	{ "*carries only IPv4 NIDs", .kind = CLUE_BAD_SETTING },
	{ "cannot register with generic netlink", .kind = CLUE_WARNING },
};

bool driver_line_read(const struct message *message, struct reading *reading)
{
	const struct own_shape *shape = shapes;
	struct match match;

	while (!message_matches(message, shape->text, &match))
		if (++shape == shapes + ARRAY_SIZE(shapes))
			return false;
	if (shape->read)
		shape->read(reading, &match);
	else
		add_clue(reading, &match, shape->kind);
	return reading->count;
}
