// SPDX-License-Identifier: GPL-2.0
/* The cluster's verdict, for a program. docs/cluster.md lists the keys. */
#include "cluster.h"
#include "common/jsonout.h"

static void add_member(struct json_object *item, const struct member *member)
{
	const struct party *party = member->party;
	struct json_object *array;

	jsonout_string(item, "name", party->name);
	array = jsonout_array(item, "nids");
	for (size_t i = 0; i < party->nid_count; i++)
		jsonout_push_string(array, format_nid(party->nids[i]).s);
	jsonout_string(item, "group", party->group);
	jsonout_bool(item, "answered", party->answered);
	jsonout_uint(item, "witnesses", member->witnesses);
	jsonout_string(item, "gist", member->typical->gist);
	jsonout_string(item, "gist_from", member->typical->gist ? member->typical->witness->name : NULL);
	jsonout_string(item, "others_group", member->others_group);
	array = jsonout_array(item, "others");
	for (size_t i = 0; i < member->others.count; i++)
		jsonout_push_string(array, member->others.names[i]);
}

static void add_finding(struct json_object *item, const struct finding *finding)
{
	const struct member *first = finding->members;
	const struct causes *causes = first->typical->causes;
	struct json_object *array = jsonout_array(item, "causes");

	for (size_t i = 0; i < causes->count; i++) {
		struct json_object *cause = jsonout_append(array);

		jsonout_string(cause, "name", causes->list[i].name);
		jsonout_string(cause, "meaning", causes->list[i].meaning);
		jsonout_string(cause, "next_step", causes->list[i].next_step);
	}
	jsonout_bool(item, "suspected", first->suspected);
	jsonout_bool(item, "current", first->era == ERA_NOW);
	jsonout_string(item, "group", first->shared_group);
	jsonout_uint(item, "pairs", finding->pairs);
	array = jsonout_array(item, "nodes");
	for (size_t i = 0; i < finding->count; i++)
		add_member(jsonout_append(array), &finding->members[i]);
}

void cluster_print_json(const struct survey *survey)
{
	struct caveats caveats = survey_caveats(survey);
	struct json_object *root = jsonout_new(), *array;

	jsonout_string(root, "outcome", survey_outcome(survey));
	jsonout_bool(root, "listed", survey->has_list);
	jsonout_uint(root, "asked", survey->asked);
	jsonout_uint(root, "answered", survey->answered);
	jsonout_uint(root, "skipped_lines", survey->unread_lines);
	array = jsonout_array(root, "findings");
	for (size_t i = 0; i < survey->finding_count; i++)
		add_finding(jsonout_append(array), &survey->findings[i]);
	remarks_json(root, "no_answer", &caveats.silent);
	remarks_json(root, "unclear", &caveats.unclear);
	remarks_json(root, "limits", &caveats.limited);
	jsonout_print(root);
}
