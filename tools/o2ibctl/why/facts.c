// SPDX-License-Identifier: GPL-2.0
/* The list of facts, and those that the recorder gives. */
#include <json-c/json.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "common/cli.h"
#include "why.h"

/* This many slow messages, none long before the next, are no accident. */
#define SLOW_MESSAGES	3
#define SLOW_GAP	120.0

static struct fact *append(struct inquiry *inquiry, struct clue clue)
{
	size_t count = inquiry->count++;

	if (!(count & (count - 1)))
		inquiry->facts = cli_need(reallocarray(inquiry->facts, count ? 2 * count : 1,
						       sizeof(*inquiry->facts)));
	inquiry->facts[count] = (struct fact) { .clue = clue };
	return &inquiry->facts[count];
}

/* A clue with no time is of this moment. */
struct fact *why_add(struct inquiry *inquiry, struct clue clue, const char *format, ...)
{
	struct fact *fact = append(inquiry, clue);
	va_list args;

	va_start(args, format);
	fact->clue.text = string_of_list(format, args);
	va_end(args);
	fact->live = !clue.time;
	fact->clue.time = clue.time ?: inquiry->now;
	fact->clue.count = clue.count ?: 1;
	return fact;
}

static double event_seconds(struct json_object *event, const char *key)
{
	return (double)event_number(event, key) / NSEC_PER_SEC;
}

/* Sets the present. Returns what turns a monotonic time into a time of day, which may step. */
static double find_boot(struct inquiry *inquiry, size_t events)
{
	struct json_object *last;

	if (!inquiry->from_file) {
		inquiry->now = clock_seconds(CLOCK_REALTIME);
		return inquiry->now - clock_seconds(CLOCK_MONOTONIC);
	}
	inquiry->now = (double)inquiry->recording.taken_ns / NSEC_PER_SEC;
	if (!events)
		return 0;
	last = json_object_array_get_idx(inquiry->recording.events, events - 1);
	if (inquiry->now < event_seconds(last, "unix_ns"))
		inquiry->now = event_seconds(last, "unix_ns");
	return event_seconds(last, "unix_ns") - event_seconds(last, "monotonic_ns");
}

void why_set_clock(struct inquiry *inquiry)
{
	struct json_object *events = inquiry->recording.events;
	size_t count = events ? json_object_array_length(events) : 0;

	inquiry->boot = find_boot(inquiry, count);
	for (size_t i = 0; i < count && !inquiry->paced; i++) {
		struct json_object *event = json_object_array_get_idx(events, i);

		inquiry->paced = event_number(event, "slow_ms") || *event_string(event, "pace");
	}
	for (size_t i = 0; i < inquiry->after.peers.count && !inquiry->paced; i++)
		inquiry->paced = inquiry->after.peers.rows[i].values[O2IB_PEER_PACE] != O2IB_UNKNOWN;
}

void why_add_event(struct inquiry *inquiry, struct json_object *event)
{
	struct clue clues[CLUES_PER_EVENT];
	size_t count;

	if (json_object_object_get(event, "peer") && event_nid(event, "peer") != inquiry->peer)
		return;
	count = clues_from_event(event, clues);
	for (size_t i = 0; i < count; i++) {
		struct fact *fact = append(inquiry, clues[i]);

		fact->clue.time = inquiry->boot + event_seconds(event, "monotonic_ns");
		fact->event = event;
		fact->implied = i > 0;
	}
}

/* For a driver that has no pace. Loss that retries make good shows only as delay. */
void why_add_slow_wire(struct inquiry *inquiry)
{
	struct clue slow = { .kind = CLUE_SLOW_WIRE, .peer = inquiry->peer };
	unsigned int count = 0;

	for (size_t i = 0; i < inquiry->count; i++) {
		const struct clue *clue = &inquiry->facts[i].clue;

		if (!clue_is_slow(clue))
			continue;
		if (clue->time > slow.time + SLOW_GAP) {
			count = 0;
			slow.seconds = 0;
		}
		count++;
		slow.time = clue->time;
		slow.local = clue->local;
		if (clue->seconds > slow.seconds)
			slow.seconds = clue->seconds;
	}
	if (count >= SLOW_MESSAGES)
		why_add(inquiry, slow, "%u messages were slow to be acknowledged; one took %s",
			count, format_duration(slow.seconds).s);
}

void why_read_recording(struct inquiry *inquiry)
{
	struct json_object *events = inquiry->recording.events;
	size_t count = events ? json_object_array_length(events) : 0;

	for (size_t i = 0; i < count; i++)
		why_add_event(inquiry, json_object_array_get_idx(events, i));
}

static int earlier_first(const void *left, const void *right)
{
	const struct fact *a = *(const struct fact *const *)left;
	const struct fact *b = *(const struct fact *const *)right;

	return COMPARE(a->clue.time, b->clue.time) ?: COMPARE(a, b);
}

/* Facts of the same moment keep their order. */
void why_sort(struct inquiry *inquiry)
{
	struct fact **order = cli_need(calloc(inquiry->count + 1, sizeof(*order)));
	struct fact *sorted = cli_need(calloc(inquiry->count + 1, sizeof(*sorted)));

	for (size_t i = 0; i < inquiry->count; i++)
		order[i] = &inquiry->facts[i];
	qsort(order, inquiry->count, sizeof(*order), earlier_first);
	for (size_t i = 0; i < inquiry->count; i++)
		sorted[i] = *order[i];
	for (size_t i = 0; i < inquiry->count; i++)
		inquiry->facts[i] = sorted[i];
	free(order);
	free(sorted);
}

bool why_has_peer_facts(const struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->count; i++)
		if (inquiry->facts[i].clue.peer)
			return true;
	return false;
}
