// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "log.h"
#include "place.h"
#include "shapes.h"

/* CPUs log a little out of order. A greater step back is another boot, or another log. */
#define DISORDER_SECONDS	2
#define UNTIMED_STEP		1e-3
#define TEXT_MAX		400

/* A stream that is being read. */
struct cursor {
	struct stream *stream;
	struct entry *last;	/* from its last line, if that gave one */
	__u64 site;
	double time;
	bool rose, fell;	/* its time has, from one line to the next */
};

struct log {
	struct evidence *evidence;
	struct input *input;
	struct table cursors;	/* by host and kind of time */
	struct list owned;	/* the same */
	struct table peers;	/* that each stream has named */
	struct table targets;	/* an entry with the NID of each */
};

/* Where logs were joined end to end, time steps back, or a peer turns into the node itself. */
static bool begins_anew(const struct log *log, const struct cursor *cursor,
			const struct stamp *stamp, const struct clue *clue)
{
	if (clue && clue->kind == CLUE_STARTED && !cursor->stream->host[0] &&
	    table_get(&log->peers, hash_number(cursor->stream->rank, clue->local)))
		return true;
	return (stamp->kind == STAMP_UPTIME || (stamp->kind != STAMP_NONE && cursor->rose)) &&
	       stamp->seconds < cursor->time - DISORDER_SECONDS;
}

static struct cursor *cursor_for(struct log *log, const struct envelope *envelope,
				 const struct clue *clue)
{
	const char *host = envelope->host;
	const struct stamp *stamp = &envelope->stamp;
	void **slot = table_slot(&log->cursors,
				 hash_string(hash_number(stamp->kind, envelope->copy), host));
	struct cursor *cursor;

	if (!*slot)
		*slot = list_new(&log->owned, sizeof(*cursor));
	cursor = *slot;
	if (!cursor->stream || begins_anew(log, cursor, stamp, clue)) {
		*cursor = (struct cursor) {
			.stream = evidence_add_stream(log->evidence, log->input, host, stamp->kind),
			.time = stamp->seconds,
		};
		cursor->stream->labelled = envelope->labelled;
	}
	cursor->rose |= stamp->seconds > cursor->time;
	cursor->fell |= stamp->seconds < cursor->time && stamp->kind != STAMP_NONE;
	if (clue && clue->peer && !*host)
		table_add(&log->peers, hash_number(cursor->stream->rank, clue->peer));
	cursor->stream->coarse |= stamp->coarse;
	cursor->time = stamp->kind == STAMP_NONE ? cursor->time + UNTIMED_STEP : stamp->seconds;
	return cursor;
}

static void follow_target(struct log *log, const struct reading *reading, struct entry *entry)
{
	const struct entry *named;

	if (reading->role == ROLE_NAMES_TARGET)
		*table_slot(&log->targets, reading->target) = entry;
	named = reading->role == ROLE_NEEDS_TARGET ? table_get(&log->targets, reading->target) :
						     NULL;
	if (named) {
		entry->clue.peer = named->clue.peer;
		entry->inferred = true;
	}
}

static struct entry *add_entries(struct log *log, struct cursor *cursor, const struct line *line,
				 const struct envelope *envelope, struct reading *reading)
{
	struct entry *entry = NULL;

	for (size_t i = 0; i < reading->count; i++) {
		reading->clues[i].time = cursor->time;
		reading->clues[i].count += line->more;
		reading->clues[i].text = cli_need(strndup(envelope->message, TEXT_MAX));
		entry = evidence_add_entry(log->evidence, cursor->stream, &reading->clues[i],
					   line->number);
		if (!entry)
			continue;
		entry->order = line->order;
		entry->pid = envelope->pid;
		entry->role = reading->role;
		follow_target(log, reading, entry);
	}
	return entry;
}

static bool understand(const struct envelope *envelope, struct reading *reading)
{
	struct message message;

	message_prepare(&message, envelope->message);
	if (envelope->author == AUTHOR_DRIVER)
		return shapes_read_driver(&message, reading);
	if (!shapes_read_stock(&message, reading))
		return false;
	/* With "+net", stock also logs the routine in the words of its errors. */
	return !envelope->debugging || reading->clues[0].kind == CLUE_OPENED ||
	       reading->clues[0].kind == CLUE_NOTE || reading->clues[0].kind > CLUE_DELIVERED ||
	       clue_is_of_node(reading->clues);
}

static void take_unknown(struct log *log, struct cursor *cursor, const struct line *line,
			 const struct envelope *envelope)
{
	struct reading note = {
		.clues[0] = { .kind = CLUE_NOTE, .count = 1, .stock = true }, .count = 1,
	};
	struct input *input = log->input;

	cursor->last = NULL;
	if (line->unended)
		input_warn(input, envelope->author != AUTHOR_LUSTRE,
			   "its last line, %llu, is cut short and was not read", line->number);
	if (envelope->author == AUTHOR_LUSTRE || envelope->debugging) {
		input->lustre_lines++;
		return;
	}
	input->unrecognised++;
	cursor->last = add_entries(log, cursor, line, envelope, &note);
	if (cursor->last && input->samples.count < SAMPLES_SHOWN)
		list_add(&input->samples, cursor->last);
}

static void take_message(struct log *log, const struct line *line, const struct envelope *envelope)
{
	struct reading reading;
	bool known = understand(envelope, &reading) && !(line->unended && reading.may_be_longer);
	struct cursor *cursor = cursor_for(log, envelope, known ? reading.clues : NULL);

	if (!known) {
		take_unknown(log, cursor, line, envelope);
	} else if (reading.count) {
		log->input->understood++;
		cursor->last = add_entries(log, cursor, line, envelope, &reading);
	} else if (cursor->last && cursor->site == envelope->site) {
		log->input->understood++;
		cursor->last->skipped = reading.skipped;
		cursor->last = NULL;
	} else {
		log->input->lustre_lines++;
	}
	cursor->site = envelope->site;
}

/* Returns whether it needs the next line. */
static bool take_line(const struct line *line, const struct envelope *envelope, void *data)
{
	struct log *log = data;
	struct reading reading;

	if (envelope->message && (!envelope->guessed || understand(envelope, &reading)))
		take_message(log, line, envelope);
	return false;
}

/* "journalctl -r" and search pages put the newest first. */
static void turn_round(const struct list *entries)
{
	struct entry *entry;

	for (size_t i = 0, j = entries->count; i + 1 < j; i++) {
		entry = entries->items[i];
		entries->items[i] = entries->items[--j];
		entries->items[j] = entry;
	}
	for_each(entry, entries)
		entry->order = ~entry->order;
}

void log_read(struct evidence *evidence, struct feed *feed)
{
	struct log log = { .evidence = evidence, .input = feed->input };
	size_t first = evidence->streams.count;
	struct cursor *cursor;

	feed->input->kind = "log";
	place_scan(evidence, feed, take_line, &log);
	for_each(cursor, &log.owned)
		if (cursor->fell && !cursor->rose)
			turn_round(&cursor->stream->entries);
	for (size_t i = first; i < evidence->streams.count; i++)
		neighbours_consult(evidence->streams.items[i]);
	for_each(cursor, &log.owned)
		free(cursor);
	list_clear(&log.owned);
	table_clear(&log.cursors);
	table_clear(&log.peers);
	table_clear(&log.targets);
}
