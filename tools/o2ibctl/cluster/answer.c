// SPDX-License-Identifier: GPL-2.0
/* Reads one node's answer, which may be anything. What is not understood is never "healthy". */
#include <json-c/json.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"
#include "common/jsonsize.h"
#include "diagnosis/verdict.h"

#define CONTAINERS_MAX	200000
#define VALUES_MAX	1000000
#define COMPLAINTS_MAX	2000000
#define CAUSE_SETS_MAX	4096
#define NIDS_MAX	256
#define NAME_LENGTH	40
#define SENTENCE_LENGTH	400
#define GIST_LENGTH	160
/* After this long, "o2ibctl why" too takes trouble to be in the past. */
#define RECENT_SECONDS	600

static const char malformed[] = "its answer is not that of 'o2ibctl why --json'";

static struct json_object *member(struct json_object *object, const char *key, json_type type)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return json_object_is_type(value, type) ? value : NULL;
}

static const char *string(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key, json_type_string));
}

static bool flag(struct json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key, json_type_boolean));
}

static char *sentence(const char *text)
{
	return text ? string_of("%.*s", SENTENCE_LENGTH, text) : NULL;
}

static struct json_object *parse(const char *text)
{
	struct json_tokener *tokener = cli_need(json_tokener_new());
	struct json_object *root;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	root = json_tokener_parse_ex(tokener, text, strlen(text) + 1);
	json_tokener_free(tokener);
	return root;
}

static int by_names(const void *a, const void *b)
{
	return strcmp(((const struct causes *)a)->names, ((const struct causes *)b)->names);
}

static const struct cause *known_cause(const char *name)
{
	for (int id = 0; id < CAUSE_COUNT; id++)
		if (!strcmp(all_causes[id].name, name))
			return &all_causes[id];
	return NULL;
}

static bool is_of_the_path(const char *name)
{
	static const char *const names[] = {
		"peer_unreachable", "packet_loss", "large_frames_dropped", "congestion",
		"slow_path",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(names[i], name))
			return true;
	return false;
}

/* Advice is this program's own where it has some, so one node cannot put words in all mouths. */
static struct causes *describe(struct json_object *array, const char *names)
{
	struct causes *causes = cli_need(calloc(1, sizeof(*causes)));

	causes->names = string_of("%s", names);
	causes->count = json_object_array_length(array);
	for (size_t i = 0; i < causes->count; i++) {
		struct json_object *cause = json_object_array_get_idx(array, i);
		const char *name = string(cause, "name");
		const struct cause *known = known_cause(name);

		causes->list[i].name = string_of("%s", name);
		causes->list[i].meaning = known ? known->meaning : sentence(string(cause, "meaning") ?: "");
		causes->list[i].next_step = known ? known->next_step :
						    sentence(string(cause, "next_step") ?: "");
		causes->of_the_path |= is_of_the_path(name);
	}
	return causes;
}

/* Leaves *@causes alone if all are harmless. Returns whether they are well-formed. */
static bool take_causes(struct survey *survey, struct json_object *array, const struct causes **causes)
{
	size_t count = array ? json_object_array_length(array) : 0, used = 0;
	char names[CAUSES_MAX * (NAME_LENGTH + sizeof(" or "))];
	struct causes **found;
	bool harmless = true;

	if (!count || count > CAUSES_MAX)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct json_object *cause = json_object_array_get_idx(array, i);
		const char *name = string(cause, "name");

		if (!name || strlen(name) > NAME_LENGTH || !nodeset_is_name(name))
			return false;
		harmless &= flag(cause, "harmless");
		used += sprintf(names + used, "%s%s", i ? " or " : "", name);
	}
	if (harmless)
		return true;
	found = tfind(&(struct causes) { .names = names }, &survey->causes, by_names);
	if (!found && survey->cause_count == CAUSE_SETS_MAX)
		return false;
	survey->cause_count += !found;
	found = found ?: cli_need(tsearch(describe(array, names), &survey->causes, by_names));
	*causes = *found;
	return true;
}

static enum era era_of(struct json_object *item)
{
	struct json_object *age = member(item, "last_seen_seconds", json_type_double) ?:
				  member(item, "last_seen_seconds", json_type_int);

	if (flag(item, "ongoing"))
		return ERA_NOW;
	return flag(item, "recovered") || json_object_get_double(age) > RECENT_SECONDS ?
	       ERA_EARLIER : ERA_NOW;
}

static void take_complaint(struct survey *survey, struct party *node, struct json_object *item)
{
	struct complaint complaint = {
		.witness = node,
		.peer_nid = parse_nid(string(item, "peer_nid") ?: ""),
		.suspect_nid = parse_nid(string(item, "suspect") ?: ""),
		.era = era_of(item),
	};

	if (!take_causes(survey, member(item, "causes", json_type_array), &complaint.causes)) {
		node->problem = "a part of its answer is not understood";
	} else if (complaint.causes && survey->complaint_count == COMPLAINTS_MAX) {
		node->problem = "it is beyond the first " TEXT_OF(COMPLAINTS_MAX) " verdicts";
	} else if (complaint.causes) {
		complaint.gist = string(item, "gist") ?
				 string_of("%.*s", GIST_LENGTH, string(item, "gist")) : NULL;
		survey->complaints = with_room(survey->complaints, survey->complaint_count,
					       sizeof(complaint));
		survey->complaints[survey->complaint_count++] = complaint;
	}
}

static void take_nids(struct party *node, struct json_object *nids)
{
	for (size_t i = 0; i < json_object_array_length(nids) && i < NIDS_MAX; i++) {
		__u64 nid = parse_nid(json_object_get_string(json_object_array_get_idx(nids, i)) ?: "");

		if (!nid)
			continue;
		node->nids = with_room(node->nids, node->nid_count, sizeof(nid));
		node->nids[node->nid_count++] = nid;
	}
}

static void take_root(struct survey *survey, struct party *node, struct json_object *root)
{
	struct json_object *nids = member(root, "nids", json_type_array);
	struct json_object *sick = member(root, "sick", json_type_array);
	struct json_object *total = member(root, "peers_total", json_type_int);
	const char *outcome = string(root, "outcome");
	size_t before = survey->complaint_count;

	node->problem = malformed;
	if (!nids || !sick || !total || json_object_get_int(total) < 0 || !outcome ||
	    !string(root, "node"))
		return;
	node->problem = NULL;
	node->answered = true;
	node->hostname = sentence(string(root, "node"));
	node->limits = sentence(string(root, "limits"));
	node->peers_total = json_object_get_int(total);
	take_nids(node, nids);
	for (size_t i = 0; i < json_object_array_length(sick); i++)
		take_complaint(survey, node, json_object_array_get_idx(sick, i));

	if (node->problem)
		return;
	if (!strcmp(outcome, "sick"))
		node->problem = survey->complaint_count > before ? NULL : "it is sick, and gives no cause";
	else if (strcmp(outcome, "healthy"))
		node->problem = node->limits ?: "it cannot tell";
	else if (!node->nid_count)
		node->problem = "it has no o2ib interface";
}

void answer_take(struct survey *survey, struct party *node, const char *text)
{
	struct json_object *root;

	if (node->answered) {
		node->problem = "it answered twice, and only the first is used";
	} else if (jsonsize_exceeds(text, CONTAINERS_MAX, VALUES_MAX)) {
		node->problem = "its answer has too many parts, or is no JSON";
	} else {
		root = parse(text);
		take_root(survey, node, root);
		json_object_put(root);
	}
}

struct party *answer_sender(struct survey *survey, const char *text, const char *domain)
{
	struct json_object *root = jsonsize_exceeds(text, CONTAINERS_MAX, VALUES_MAX) ? NULL :
				   parse(text);
	const char *name = string(root, "node");
	struct party *node = NULL;

	if (name && nodeset_is_name(name)) {
		node = survey_find_in(survey, name, domain) ?:
		       survey_find(survey, format_text("%.*s", (int)strcspn(name, "."), name).s);
		if (!node && survey->party_count < NODES_MAX)
			node = survey_party(survey, name);
	}
	json_object_put(root);
	return node;
}
