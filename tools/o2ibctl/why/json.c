// SPDX-License-Identifier: GPL-2.0
/* The answer of o2ibctl why, for a program. docs/why.md lists the keys. */
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hosts.h"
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

static void add_lustre(struct json_object *root, const struct inquiry *inquiry,
		       const struct answer *answer)
{
	struct credit_advice credits = why_credits(inquiry, answer);
	struct eviction eviction = why_eviction(inquiry);
	struct json_object *object;

	jsonout_string(root, "credits", NULL);
	jsonout_string(root, "eviction", NULL);
	if (credits.text) {
		object = jsonout_object(root, "credits");
		jsonout_real(object, "waiting_share", credits.share, 3);
		jsonout_bool(object, "more_would_help", credits.would_help);
		jsonout_string(object, "text", credits.text);
	}
	if (eviction.line) {
		object = jsonout_object(root, "eviction");
		jsonout_real(object, "age_seconds", inquiry->now - eviction.time, 3);
		jsonout_uint(object, "count", eviction.count);
		jsonout_string(object, "text", eviction.line);
	}
	free(credits.text);
	free(eviction.line);
}

void why_print_json(const struct inquiry *inquiry, const struct answer *answer)
{
	struct json_object *root = jsonout_new();
	struct json_object *array;

	jsonout_nid(root, "peer_nid", inquiry->peer);
	jsonout_string(root, "host", host_name(inquiry->peer));
	jsonout_nid(root, "nid", answer->local);
	jsonout_string(root, "outcome", outcome(answer));
	add_finding(root, inquiry, &answer->latest);
	jsonout_string(root, "remark", answer->remark);
	jsonout_string(root, "limits", why_limits(inquiry));
	add_lustre(root, inquiry, answer);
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

struct whole_node {
	const struct inquiry *node;
	const struct survey *survey;
};

static void fill_sick(struct json_object *array, const void *context)
{
	const struct whole_node *whole = context;

	for (size_t i = 0; i < whole->survey->sick; i++) {
		const struct patient *patient = &whole->survey->patients[i];
		struct json_object *item = jsonout_append(array);

		jsonout_nid(item, "peer_nid", patient->peer);
		jsonout_string(item, "host", host_name(patient->peer));
		jsonout_string(item, "group", host_group(patient->peer));
		jsonout_nid(item, "nid", patient->local);
		jsonout_string(item, "outcome", outcome(&(struct answer) { .latest = patient->finding }));
		add_finding(item, whole->node, &patient->finding);
		jsonout_string(item, "remark", patient->remark);
		jsonout_string(item, "gist", patient->gist);
		jsonout_drain(array);
	}
}

static void fill_short_of_credits(struct json_object *array, const void *context)
{
	const struct survey *survey = ((const struct whole_node *)context)->survey;

	for (size_t i = 0; i < survey->count; i++) {
		if (survey->patients[i].short_of_credits)
			jsonout_push_string(array, format_nid(survey->patients[i].peer).s);
		jsonout_drain(array);
	}
}

static void add_once(struct json_object *array, __u64 nid)
{
	struct text text = format_nid(nid);

	for (size_t i = 0; i < json_object_array_length(array); i++)
		if (!strcmp(json_object_get_string(json_object_array_get_idx(array, i)), text.s))
			return;
	jsonout_push_string(array, text.s);
}

void why_print_summary_json(const struct inquiry *node, const struct survey *survey)
{
	struct whole_node whole = { node, survey };
	struct json_object *root = jsonout_new(), *nids, *harmless;

	jsonout_string(root, "node", why_node_name(node).s);
	nids = jsonout_array(root, "nids");
	for (size_t i = 0; i < node->after.ifaces.count; i++)
		add_once(nids, node->after.ifaces.rows[i].nid);
	for (size_t i = 0; !node->after.ifaces.count && i < survey->count; i++)
		if (survey->patients[i].local)
			add_once(nids, survey->patients[i].local);
	jsonout_uint(root, "peers_total", survey->peers);
	jsonout_string(root, "outcome", survey->sick ? "sick" :
					why_is_blind(node) ? "unknown" : "healthy");
	jsonout_string(root, "limits", why_limits(node));
	harmless = jsonout_object(root, "harmless");
	for (int id = 0; id < CAUSE_COUNT; id++)
		if (why_harmless(survey, id))
			jsonout_uint(harmless, all_causes[id].name, why_harmless(survey, id));
	jsonout_long_array(root, "short_of_credits", fill_short_of_credits, &whole, sizeof(whole));
	jsonout_long_array(root, "sick", fill_sick, &whole, sizeof(whole));
	jsonout_print_wrapped(root);
}
