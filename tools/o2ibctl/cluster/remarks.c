// SPDX-License-Identifier: GPL-2.0
/* Nodes by what is said of them, so that a thousand that failed alike take one line. */
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"
#include "common/jsonout.h"

#define NAMES_WIDTH	40
#define LINE_WIDTH	118

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct remark *)a)->text, ((const struct remark *)b)->text);
}

void remarks_add(struct remarks *remarks, const char *text, const char *node)
{
	struct remark **found = tfind(&(struct remark) { .text = text }, &remarks->by_text, by_text);
	struct remark *remark = found ? *found : cli_need(calloc(1, sizeof(*remark)));

	if (!found) {
		remark->text = string_of("%s", text);
		cli_need(tsearch(remark, &remarks->by_text, by_text));
		remarks->list = with_room(remarks->list, remarks->count, sizeof(remark));
		remarks->list[remarks->count++] = remark;
	}
	nodeset_add(&remark->nodes, node);
}

static int commonest_first(const void *left, const void *right)
{
	const struct remark *a = *(struct remark *const *)left, *b = *(struct remark *const *)right;

	return COMPARE(b->nodes.count, a->nodes.count) ?: by_text(a, b);
}

static void sort(struct remarks *remarks)
{
	if (remarks->count)
		qsort(remarks->list, remarks->count, sizeof(*remarks->list), commonest_first);
}

static void print_one(FILE *to, const char *title, struct nodeset *nodes, const char *text, bool whole)
{
	char *names = nodeset_fold(nodes, whole ? SIZE_MAX : NAMES_WIDTH);
	char *line = string_of("%-12s%s%s: %s", title, names,
			       nodes->count > 1 ? format_text(" (%zu)", nodes->count).s : "", text);

	if (!whole && strlen(line) > LINE_WIDTH)
		memcpy(line + LINE_WIDTH - 3, "...", 4);
	fprintf(to, "%s\n", line);
	free(line);
	free(names);
}

void remarks_print(FILE *to, struct remarks *remarks, const char *title, size_t most)
{
	size_t shown = remarks->count <= most ? remarks->count : most - 1;
	struct nodeset rest = {};

	sort(remarks);
	for (size_t i = 0; i < remarks->count; i++) {
		struct remark *remark = remarks->list[i];

		if (i < shown)
			print_one(to, i ? "" : title, &remark->nodes, remark->text, most == SIZE_MAX);
		for (size_t n = 0; i >= shown && n < remark->nodes.count; n++)
			nodeset_add(&rest, remark->nodes.names[n]);
	}
	if (rest.count)
		print_one(to, shown ? "" : title, &rest, "for various reasons; see --all", false);
	free(rest.names);
}

void remarks_json(struct json_object *parent, const char *key, struct remarks *remarks)
{
	struct json_object *array = jsonout_array(parent, key);

	sort(remarks);
	for (size_t i = 0; i < remarks->count; i++) {
		struct json_object *item = jsonout_append(array), *names;
		struct nodeset *nodes = &remarks->list[i]->nodes;

		jsonout_string(item, "reason", remarks->list[i]->text);
		names = jsonout_array(item, "nodes");
		nodeset_sort(nodes);
		for (size_t n = 0; n < nodes->count; n++)
			jsonout_push_string(names, nodes->names[n]);
	}
}
