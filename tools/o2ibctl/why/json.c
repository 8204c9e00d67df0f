// SPDX-License-Identifier: GPL-2.0
/* The answer of o2ibctl why, for a program. docs/why.md lists the keys. */
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>

#include "common/jsonout.h"
#include "why.h"

static void add_finding(struct json_object *object, const struct inquiry *inquiry,
			const struct finding *finding)
{
	const struct verdict *verdict = &finding->verdict;
	struct json_object *causes = jsonout_array(object, "causes");

	for (size_t i = 0; i < verdict->count; i++) {
		const struct cause *cause = verdict->causes[i];

		jsonout_bool(cause_append_json(causes, cause), "harmless", cause->harmless);
	}
	jsonout_nid(object, "suspect", verdict->suspect);
	jsonout_bool(object, "ongoing", finding->live);
	jsonout_bool(object, "recovered", verdict->recovered);
	jsonout_real(object, "last_seen_seconds", verdict->count ? inquiry->now - finding->last : NAN, 3);
}

static void add_evidence(struct json_object *array, const struct inquiry *inquiry,
			 const struct answer *answer)
{
	size_t count;
	struct exhibit *list = why_evidence(inquiry, answer, &count);

	for (size_t i = 0; i < count; i++) {
		struct json_object *item = jsonout_append(array);
		const struct fact *fact = list[i].fact;

		jsonout_string(item, "kind", clue_kind_name(fact->clue.kind));
		jsonout_string(item, "text", fact->clue.text);
		jsonout_bool(item, "first_cause", &fact->clue == answer->latest.verdict.first);
		jsonout_uint(item, "count", list[i].count);
		jsonout_real(item, "age_seconds", inquiry->now - fact->clue.time, 3);
		jsonout_real(item, "last_age_seconds", inquiry->now - list[i].last, 3);
		json_object_object_add(item, "event", json_object_get(fact->event));
	}
	free(list);
}

static void add_rows(struct json_object *array, enum o2ib_genl_command command,
		     const struct driver_table *table, __u64 peer)
{
	const struct driver_row *row = NULL;

	while ((row = why_next_row(table, peer, row)))
		driver_row_json(jsonout_append(array), command, row);
}

static void add_port(struct json_object *array, const struct port_watch *port)
{
	for (size_t i = 0; i < port->after.count && port->after.count == port->before.count; i++) {
		const struct port_counter *counter = &port->after.list[i];
		struct json_object *item = jsonout_append(array);

		jsonout_string(item, "device", port->iface.device);
		jsonout_string(item, "name", counter->name);
		jsonout_string(item, "meaning", port_meaning_name(counter->meaning));
		jsonout_uint(item, "value", counter->value);
		jsonout_int(item, "rise", (__s64)(counter->value - port->before.list[i].value));
	}
}

static const char *outcome(const struct answer *answer)
{
	if (answer->latest.verdict.count)
		return answer->latest.verdict.count == 1 ? "decided" : "undecided";
	return answer->known ? "healthy" : "unknown_peer";
}

void why_print_json(const struct inquiry *inquiry, const struct answer *answer)
{
	struct json_object *root = jsonout_new();
	struct json_object *array;

	jsonout_nid(root, "peer_nid", inquiry->peer);
	jsonout_nid(root, "nid", answer->local);
	jsonout_string(root, "outcome", outcome(answer));
	add_finding(root, inquiry, &answer->latest);
	jsonout_string(root, "remark", answer->remark);
	jsonout_string(root, "limits", why_limits(inquiry));
	add_evidence(jsonout_array(root, "evidence"), inquiry, answer);
	array = jsonout_array(root, "earlier");
	for (size_t i = 0; i < answer->earlier_count; i++)
		add_finding(jsonout_append(array), inquiry, &answer->earlier[i]);
	add_rows(jsonout_array(root, "peers"), O2IB_CMD_PEERS, &inquiry->after.peers, inquiry->peer);
	add_rows(jsonout_array(root, "connections"), O2IB_CMD_CONNS, &inquiry->after.conns,
		 inquiry->peer);
	array = jsonout_array(root, "port_counters");
	for (size_t i = 0; i < inquiry->port_count; i++)
		add_port(array, &inquiry->ports[i]);
	jsonout_print(root);
}
