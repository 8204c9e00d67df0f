// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "log.h"
#include "place.h"
#include "scribe.h"

/* CPUs log a little out of order. A greater step back is another boot, or another log. */
#define DISORDER_SECONDS	2
#define UNTIMED_STEP		1e-3

/* A stream that is being read. */
struct cursor {
	struct stream *stream;
	struct page page;
	double time;
	bool rose, fell;	/* its time has, from one line to the next */
};

struct log {
	struct evidence *evidence;
	struct input *input;
	struct table cursors;	/* by host and kind of time */
	struct list owned;	/* the same */
	struct table peers;	/* that each stream has named */
	struct scribe scribe;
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

/* Returns whether it needs the next line. */
static bool take_line(const struct line *line, const struct envelope *envelope, void *data)
{
	struct log *log = data;
	struct reading reading;
	bool known = envelope->message && scribe_read(line, envelope, &reading);

	if (known || (envelope->message && !envelope->guessed)) {
		struct cursor *cursor = cursor_for(log, envelope,
						   known && reading.count ? reading.clues : NULL);

		cursor->page.stream = cursor->stream;
		cursor->page.time = cursor->time;
		scribe_write(&log->scribe, &cursor->page, line, envelope, &reading, known);
	}
	return line->number < log->scribe.trace_until;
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
	struct log log = {
		.evidence = evidence, .input = feed->input, .scribe.evidence = evidence,
	};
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
	scribe_finish(&log.scribe);
}
