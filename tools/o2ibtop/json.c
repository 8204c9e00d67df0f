// SPDX-License-Identifier: GPL-2.0
/* A report as JSON. Keys are released: add to them, never change one. */
#include <json-c/json.h>
#include <math.h>

#include "common/hosts.h"
#include "common/jsonout.h"
#include "o2ibtop/views/view.h"
#include "top.h"

static const char *const counter_keys[TOP_COUNTERS] = {
	[TOP_SENT_MESSAGES]		= "sent_messages",
	[TOP_RECEIVED_MESSAGES]		= "received_messages",
	[TOP_SENT_BYTES]		= "sent_bytes",
	[TOP_RECEIVED_BYTES]		= "received_bytes",
	[TOP_FAILED_COMPLETIONS]	= "failed_completions",
	[TOP_BAD_MESSAGES]		= "bad_messages",
	[TOP_REGISTRATION_FAILURES]	= "registration_failures",
	[TOP_ABNORMAL_CLOSES]		= "abnormal_closes",
};

static void add_split(struct json_object *object, enum place place, const struct split *split)
{
	jsonout_string(object, "where", place == PLACE_UNKNOWN ? NULL : place_name(place));
	object = jsonout_object(object, "shares");
	for (int i = 0; i < PLACES; i++)
		jsonout_real(object, place_name(i), split->shares[i], 4);
}

static void add_traffic(struct json_object *parent, const struct traffic *traffic)
{
	struct json_object *totals = jsonout_object(parent, "totals");
	struct json_object *rates = jsonout_object(parent, "per_second");
	struct json_object *latency = jsonout_object(parent, "latency");

	for (int i = 0; i < TOP_COUNTERS; i++) {
		jsonout_uint(totals, counter_keys[i], traffic->totals[i]);
		jsonout_real(rates, counter_keys[i], traffic->rates[i], 6);
	}
	jsonout_uint(latency, "samples", traffic->latency_samples);
	jsonout_real(latency, "mean_seconds", traffic->latency_mean, 9);
	jsonout_real(latency, "p99_seconds", traffic->latency_p99, 9);
	add_split(jsonout_object(parent, "wait"), traffic->wait.most, &traffic->wait);
}

static void add_state(struct json_object *object, const struct peer_state *state)
{
	jsonout_uint(object, "connections", state->connections);
	jsonout_uint(object, "waiting_messages", state->waiting);
	jsonout_real(object, "silent_seconds", state->silent, 6);
	jsonout_string(object, "last_close",
		       isnan(state->close_age) ? NULL : o2ib_cause_name(state->last_close));
	jsonout_string(object, "pace", state->connections ? o2ib_pace_name(state->pace.pace) : NULL);
}

static void add_peer(struct json_object *array, const struct report *report, const void *row)
{
	struct json_object *object = jsonout_append(array);
	const struct traffic *peer = row;

	jsonout_string(object, "peer_nid", format_nid(peer->nid).s);
	jsonout_string(object, "host", host_name(peer->nid));
	add_traffic(object, peer);
	if (report->live.parts & LIVE_PEERS)
		add_state(jsonout_object(object, "state"), &peer->state);
}

static void add_pool_use(struct json_object *array, const struct report *report, const void *row)
{
	struct json_object *object = jsonout_append(array);
	const struct pool_entry *pool = row;

	(void)report;
	jsonout_string(object, "device", report_device(pool).s);
	jsonout_uint(object, "partition", pool->key.partition);
	jsonout_uint(object, "regions", pool->value.size);
	jsonout_uint(object, "regions_in_use", pool->value.in_use);
	jsonout_uint(object, "regions_added", pool->value.grown);
	jsonout_uint(object, "regions_removed", pool->value.shrunk);
	jsonout_uint(object, "waits", pool->value.waits);
}

static void add_terms(struct json_object *object, const struct o2ib_rec_terms *terms)
{
	jsonout_uint(object, "version", terms->version);
	jsonout_uint(object, "queue_depth", terms->depth);
	jsonout_uint(object, "max_fragments", terms->frags);
	jsonout_uint(object, "max_message_bytes", terms->msg_size);
}

static void add_reject(struct json_object *array, const struct report *report, const void *row)
{
	struct json_object *object = jsonout_append(array);
	const struct reject_entry *reject = row;
	const struct top_reject_key *key = &reject->key;

	jsonout_string(object, "peer_nid", format_nid(key->peer).s);
	jsonout_string(object, "direction", key->sent ? "sent" : "received");
	jsonout_string(object, "reason", o2ib_reject_name(key->reason));
	jsonout_string(object, "fault", key->fault ? o2ib_fault_name(key->fault) : NULL);
	jsonout_int(object, "cm_status", key->cm_status);
	add_terms(jsonout_object(object, "offered"), &key->offered);
	add_terms(jsonout_object(object, "allowed"), &key->allowed);
	jsonout_uint(object, "count", reject->value.count);
	jsonout_real(object, "age_seconds", report_age(report, reject), 6);
}

static void add_conn(struct json_object *array, const struct report *report, const void *row)
{
	struct json_object *object = jsonout_append(array), *rates;
	const struct conn *conn = row;

	(void)report;
	driver_row_json(object, O2IB_CMD_CONNS, conn->row);
	rates = jsonout_object(object, "per_second");
	jsonout_real(rates, "messages", conn->messages, 6);
	jsonout_real(rates, "bytes", conn->bytes, 6);
	jsonout_real(rates, "completions", conn->completions, 6);
	jsonout_real(rates, "wakeups", conn->wakeups, 6);
	jsonout_real(object, "mean_batch", conn->batch, 3);
	jsonout_real(object, "mean_delay_seconds", conn->delay, 9);
}

static void add_pool(struct json_object *array, const struct report *report, const void *row)
{
	(void)report;
	driver_row_json(jsonout_append(array), O2IB_CMD_POOLS, row);
}

static void add_error(struct json_object *array, const struct report *report, const void *row)
{
	(void)report;
	jsonout_push(array, json_object_get(((const struct error_entry *)row)->event));
}

struct long_table {
	const struct table *table;
	const struct report *report;
	const struct choice *choice;
	typeof(add_peer) *add_row;
};

static void fill_table(struct json_object *array, const void *context)
{
	const struct long_table *of = context;
	struct listing listing = listing_make(of->table, of->report, of->choice);

	for (size_t i = 0; i < listing.count; i++) {
		of->add_row(array, of->report, listing.rows[i].row);
		jsonout_drain(array);
	}
	listing_free(&listing);
}

static void add_table(struct json_object *root, const char *key, const struct table *table,
		      const struct report *report, const struct choice *choice,
		      typeof(add_peer) add_row)
{
	const struct long_table of = { table, report, choice, add_row };

	jsonout_long_array(root, key, fill_table, &of, sizeof(of));
}

static void add_time(struct json_object *object, const struct detail *detail, int time)
{
	const struct histogram *histogram = &detail->times[time];
	struct json_object *buckets;

	jsonout_uint(object, "samples", histogram->samples);
	jsonout_real(object, "sum_seconds", seconds(histogram->sum_ns), 9);
	jsonout_real(object, "mean_seconds", histogram->mean, 9);
	jsonout_real(object, "p50_seconds", histogram->p50, 9);
	jsonout_real(object, "p99_seconds", histogram->p99, 9);
	jsonout_real(object, "share", detail_share(detail, time), 4);
	buckets = jsonout_array(object, "histogram");
	for (int i = 0; i < TOP_BUCKETS; i++) {
		struct json_object *bucket;

		if (!histogram->buckets[i])
			continue;
		bucket = jsonout_append(buckets);
		jsonout_real(bucket, "from_seconds", bucket_start(i), 9);
		jsonout_real(bucket, "to_seconds",
			     i + 1 < TOP_BUCKETS ? bucket_start(i + 1) : NAN, 9);
		jsonout_uint(bucket, "count", histogram->buckets[i]);
	}
}

static void add_detail(struct json_object *object, const struct detail *detail)
{
	struct json_object *stages;

	jsonout_string(object, "peer_nid", format_nid(detail->nid).s);
	jsonout_string(object, "verdict", detail->verdict.s);
	jsonout_string(object, "advice", detail->advice);
	add_split(object, detail->place, &detail->split);
	jsonout_real(object, "window_seconds", detail->window, 6);
	jsonout_uint(object, "failed_messages", detail->failed);
	add_time(jsonout_object(object, "total"), detail, TOP_WHOLE);
	stages = jsonout_object(object, "stages");
	for (int stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		add_time(jsonout_object(stages, o2ib_stage_name(stage)), detail, stage);
}

static void add_lost(struct json_object *object, const struct lost_events *lost)
{
	jsonout_uint(object, "map_full", lost->map_full);
	jsonout_uint(object, "unreadable", lost->unreadable);
	jsonout_uint(object, "missed", lost->missed);
}

static void add_chosen(struct json_object *root, const struct report *report,
		       const struct choice *choice)
{
	const struct live *live = &report->live;

	if (live->parts & LIVE_CONNS)
		add_table(root, "connections", choice->view == VIEW_CQS ? &cqs_table : &conns_table,
			  report, choice, add_conn);
	if (live->parts & LIVE_POOLS)
		add_table(root, "driver_pools", &pools_table, report, choice, add_pool);
	if (live->parts & LIVE_ERRORS) {
		add_table(root, "errors", &errors_table, report, choice, add_error);
		jsonout_uint(root, "errors_overwritten", recorder_overwritten(live));
		jsonout_string(root, "errors_unavailable", recorder_problem(live));
	}
	if (choice->peer)
		add_detail(jsonout_object(root, "detail"), &report->detail);
}

void json_show(const struct report *report, const struct choice *choice)
{
	double time = (double)report->time.tv_sec + (double)report->time.tv_nsec / NSEC_PER_SEC;
	struct json_object *root = jsonout_new();

	jsonout_real(root, "unix_time_seconds", time, 6);
	jsonout_real(root, "elapsed_seconds", report->elapsed, 6);
	jsonout_real(root, "interval_seconds", report->interval, 6);
	add_traffic(jsonout_object(root, "overall"), &report->overall);
	add_table(root, "peers", choice->view == VIEW_PEERS ? &peers_table : &traffic_table,
		  report, choice, add_peer);
	add_table(root, "pools", &pool_use_table, report, choice, add_pool_use);
	add_table(root, "rejects", &rejects_table, report, choice, add_reject);
	add_lost(jsonout_object(root, "lost_events"), &report->now->lost);
	jsonout_string(root, "bpf_unavailable",
		       *report->without_bpf.s ? report->without_bpf.s : NULL);
	jsonout_bool(root, "driver_loaded", report->driver_loaded);
	jsonout_bool(root, "driver_unreadable", report->live.driver_error);
	add_chosen(root, report, choice);
	jsonout_print(root);
}
