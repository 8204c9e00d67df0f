// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "live.h"
#include "snapshot.h"

#define RINGS (1U << O2IB_RING_ERRORS | 1U << O2IB_RING_CHANGES | 1U << O2IB_RING_REPEATS)

double live_number(const struct driver_row *row, int value)
{
	return row->values[value] == O2IB_UNKNOWN ? NAN : (double)row->values[value];
}

double live_seconds(const struct driver_row *row, int value)
{
	return live_number(row, value) / NSEC_PER_SEC;
}

static void drop_table(struct driver_table *table)
{
	free(table->rows);
	*table = (struct driver_table) {};
}

static void read_table(struct live *live, enum o2ib_genl_command command,
		       struct driver_table *table)
{
	free(table->rows);
	live->driver_error = driver_read(command, table);
}

static int by_id(const void *left, const void *right)
{
	const struct driver_row *a = left, *b = right;

	return COMPARE(a->values[O2IB_CONN_ID], b->values[O2IB_CONN_ID]);
}

static double gain(const struct driver_row *row, const struct driver_row *old, int value)
{
	return row->values[value] == O2IB_UNKNOWN ? 0 :
	       (double)since(row->values[value], old->values[value]);
}

static double both_ways(const struct driver_row *row, const struct driver_row *old,
			enum o2ib_counter sent, enum o2ib_counter received)
{
	return (double)since(row->counters[sent] + row->counters[received],
			     old->counters[sent] + old->counters[received]);
}

static struct conn measure(const struct driver_row *row, const struct driver_table *before,
			   double interval)
{
	static const struct driver_row unseen;
	const struct driver_row *old = before->count ?
		bsearch(row, before->rows, before->count, sizeof(*row), by_id) : NULL;
	double age = live_seconds(row, O2IB_CONN_AGE), wakeups, completions;

	/* A reloaded driver gives out the same numbers again. */
	if (!old || age < interval || old->values[O2IB_CONN_WAKEUPS] == O2IB_UNKNOWN) {
		old = &unseen;
		interval = age > 0 ? age : INFINITY;
	}
	wakeups = gain(row, old, O2IB_CONN_WAKEUPS);
	completions = gain(row, old, O2IB_CONN_COMPLETIONS);
	return (struct conn) {
		.row = row,
		.messages = both_ways(row, old, O2IB_COUNT_SENT, O2IB_COUNT_RECEIVED) / interval,
		.bytes = both_ways(row, old, O2IB_COUNT_SENT_BYTES, O2IB_COUNT_RECEIVED_BYTES) /
			 interval,
		.wakeups = wakeups / interval,
		.completions = completions / interval,
		.batch = wakeups ? completions / wakeups : NAN,
		.delay = wakeups ? gain(row, old, O2IB_CONN_DELAY) / NSEC_PER_SEC / wakeups : NAN,
	};
}

static void read_conns(struct live *live)
{
	struct driver_table before = live->conn_rows, *now = &live->conn_rows;
	__u64 time_ns = clock_ns(CLOCK_MONOTONIC);

	live->driver_error = driver_read(O2IB_CMD_CONNS, now);
	if (now->count)
		qsort(now->rows, now->count, sizeof(*now->rows), by_id);
	free(live->conns);
	live->conns = cli_need(calloc(now->count + 1, sizeof(*live->conns)));
	for (size_t i = 0; i < now->count; i++)
		live->conns[i] = measure(&now->rows[i], &before,
					 seconds(time_ns - live->conns_read_ns));
	live->conns_read_ns = time_ns;
	free(before.rows);
}

/* The recorder keeps the good news among the bad. */
static bool is_routine(struct json_object *event)
{
	static const struct {
		const char *event, *key, *value;
	} routine[] = {
		{ "o2ib_conn_open", NULL, NULL },
		{ "o2ib_mr_pool_grow", NULL, NULL },
		{ "o2ib_mr_pool_shrink", NULL, NULL },
		{ "o2ib_conn_step", "cause", "none" },
		{ "o2ib_conn_step", "cause", "rejected" },	/* the reject says more */
		{ "o2ib_link_change", "change", "started" },
		{ "o2ib_link_change", "change", "stopped" },
		{ "o2ib_device_change", "change", "added" },
	};
	const char *name = event_string(event, "event");

	for (size_t i = 0; i < ARRAY_SIZE(routine); i++)
		if (!strcmp(name, routine[i].event) &&
		    (!routine[i].key ||
		     !strcmp(event_string(event, routine[i].key), routine[i].value)))
			return true;
	if (strcmp(name, "o2ib_conn_close") || event_number(event, "aborted"))
		return false;
	if (event_number(event, "retried"))
		return true;
	for (int cause = O2IB_CAUSE_SHUTDOWN; o2ib_cause_is_orderly(cause); cause++)
		if (!strcmp(event_string(event, "cause"), o2ib_cause_name(cause)))
			return true;
	return false;
}

/* Every interface comes up once. That is news only if it has been down. */
static bool is_first_up(const struct live *live, struct json_object *event)
{
	if (strcmp(event_string(event, "change"), "up"))
		return false;
	for (size_t i = 0; i < live->error_count; i++) {
		struct json_object *earlier = live->errors[i].event;

		if (!strcmp(event_string(earlier, "event"), "o2ib_link_change") &&
		    event_nid(earlier, "local") == event_nid(event, "local"))
			return false;
	}
	return true;
}

static void drop_errors(struct live *live)
{
	recording_free(&live->recording);
	free(live->errors);
	live->recording = (struct recording) {};
	live->errors = NULL;
	live->error_count = 0;
	live->recorder_error = 0;
}

struct likeness {
	char *words;
	struct error_entry *error;
};

/* Events are alike if their names, NIDs, devices and codes are. */
static char *words_of(struct json_object *event)
{
	struct memory words;
	FILE *to = memory_open(&words);

	json_object_object_foreach(event, key, value)
		if (json_object_is_type(value, json_type_string))
			fprintf(to, "%s=%s ", key, json_object_get_string(value));
	return memory_close(&words);
}

static int by_words(const void *left, const void *right)
{
	const struct likeness *a = left, *b = right;

	return strcmp(a->words, b->words) ?: COMPARE(a->error, b->error);
}

static void fold_errors(struct live *live)
{
	struct likeness *list = cli_need(calloc(live->error_count + 1, sizeof(*list)));
	size_t count = live->error_count;

	for (size_t i = 0; i < count; i++)
		list[i] = (struct likeness) { words_of(live->errors[i].event), &live->errors[i] };
	qsort(list, count, sizeof(*list), by_words);
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && !strcmp(list[i].words, list[i + 1].words)) {
			list[i + 1].error->repeats = list[i].error->repeats + 1;
			list[i].error->event = NULL;
		}
		free(list[i].words);
	}
	free(list);
	live->error_count = 0;
	for (size_t i = 0; i < count; i++)
		if (live->errors[i].event)
			live->errors[live->error_count++] = live->errors[i];
}

static void read_errors(struct live *live)
{
	size_t count;

	drop_errors(live);
	live->recorder_error = recording_take(&live->recording, RINGS, 0);
	if (live->recorder_error)
		return;
	count = json_object_array_length(live->recording.events);
	live->errors = cli_need(calloc(count + 1, sizeof(*live->errors)));
	for (size_t i = 0; i < count; i++) {
		struct json_object *event = json_object_array_get_idx(live->recording.events, i);

		if (!is_routine(event) && !is_first_up(live, event))
			live->errors[live->error_count++] = (struct error_entry) {
				event, event_number(event, "unix_ns"), event_nid(event, "peer"), 0,
			};
	}
	if (live->folds)
		fold_errors(live);
}

void live_read(struct live *live, unsigned int parts, bool afresh)
{
	unsigned int wanted = afresh ? parts : parts & ~live->parts;
	unsigned int spare = live->parts & ~parts;

	live->parts = parts;
	if (!(parts & ~LIVE_ERRORS))
		live->driver_error = 0;
	if (spare & LIVE_PEERS)
		drop_table(&live->peers);
	if (spare & LIVE_POOLS)
		drop_table(&live->pools);
	if (spare & LIVE_CONNS)
		drop_table(&live->conn_rows);
	if (spare & LIVE_ERRORS)
		drop_errors(live);

	if (wanted & LIVE_PEERS)
		read_table(live, O2IB_CMD_PEERS, &live->peers);
	if (wanted & LIVE_POOLS)
		read_table(live, O2IB_CMD_POOLS, &live->pools);
	if (wanted & LIVE_CONNS)
		read_conns(live);
	if (wanted & LIVE_ERRORS)
		read_errors(live);
}
