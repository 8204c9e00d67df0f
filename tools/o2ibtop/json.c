// SPDX-License-Identifier: GPL-2.0
/* A report as JSON. Keys are released: add to them, never change one. */
#include "common/jsonout.h"
#include "output.h"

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
}

static void add_peers(struct json_object *array, const struct report *report)
{
	for (size_t i = 0; i < report->now->peer_count; i++) {
		struct json_object *object = jsonout_append(array);

		jsonout_string(object, "peer_nid", format_nid(report->peers[i].nid).s);
		add_traffic(object, &report->peers[i]);
	}
}

static void add_pools(struct json_object *array, const struct report *report)
{
	for (size_t i = 0; i < report->now->pool_count; i++) {
		const struct pool_entry *pool = &report->now->pools[i];
		struct json_object *object = jsonout_append(array);

		jsonout_string(object, "device", report_device(pool).s);
		jsonout_uint(object, "partition", pool->key.partition);
		jsonout_uint(object, "regions", pool->value.size);
		jsonout_uint(object, "regions_in_use", pool->value.in_use);
		jsonout_uint(object, "regions_added", pool->value.grown);
		jsonout_uint(object, "regions_removed", pool->value.shrunk);
		jsonout_uint(object, "waits", pool->value.waits);
	}
}

static void add_terms(struct json_object *object, const struct o2ib_rec_terms *terms)
{
	jsonout_uint(object, "version", terms->version);
	jsonout_uint(object, "queue_depth", terms->depth);
	jsonout_uint(object, "max_fragments", terms->frags);
	jsonout_uint(object, "max_message_bytes", terms->msg_size);
}

static void add_rejects(struct json_object *array, const struct report *report)
{
	for (size_t i = 0; i < report->now->reject_count; i++) {
		const struct reject_entry *reject = &report->now->rejects[i];
		const struct top_reject_key *key = &reject->key;
		struct json_object *object = jsonout_append(array);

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
}

static void add_lost(struct json_object *object, const struct lost_events *lost)
{
	jsonout_uint(object, "map_full", lost->map_full);
	jsonout_uint(object, "unreadable", lost->unreadable);
	jsonout_uint(object, "missed", lost->missed);
}

void json_show(const struct report *report)
{
	double time = (double)report->time.tv_sec + (double)report->time.tv_nsec / NSEC_PER_SEC;
	struct json_object *root = jsonout_new();

	jsonout_real(root, "unix_time_seconds", time, 6);
	jsonout_real(root, "elapsed_seconds", report->elapsed, 6);
	jsonout_real(root, "interval_seconds", report->interval, 6);
	add_traffic(jsonout_object(root, "overall"), &report->overall);
	add_peers(jsonout_array(root, "peers"), report);
	add_pools(jsonout_array(root, "pools"), report);
	add_rejects(jsonout_array(root, "rejects"), report);
	add_lost(jsonout_object(root, "lost_events"), &report->now->lost);
	jsonout_print(root);
}
