// SPDX-License-Identifier: GPL-2.0
/* Gets the nodes' answers: by asking them, or from what clush or pdsh printed. */
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"
#include "lines.h"

#define PENDING_MIB_MAX	512

static const char too_long[] = "its answer is longer than " TEXT_OF(LINE_MIB_MAX) " MiB";

struct output {
	char *bytes;
	size_t size;
};

struct asking {
	struct survey *survey;
	const struct nodeset *nodes;
	struct output *outputs;
	size_t pending;
};

static const char *take_output(size_t node, const char *bytes, size_t size, void *data)
{
	struct asking *asking = data;
	struct output *output = &asking->outputs[node];

	if (output->size + size > LINE_MIB_MAX << 20)
		return too_long;
	if (asking->pending + size > PENDING_MIB_MAX << 20)
		return "unfinished answers fill " TEXT_OF(PENDING_MIB_MAX) " MiB; lower --fanout";
	output->bytes = cli_need(realloc(output->bytes, output->size + size + 1));
	memcpy(output->bytes + output->size, bytes, size);
	output->size += size;
	output->bytes[output->size] = '\0';
	asking->pending += size;
	return NULL;
}

/* A node's shell may print things of its own, before and after. */
static const char *find_answer(char *output)
{
	char *rest, *answer = NULL;

	for (char *line = strtok_r(output, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
		if (*line == '{')
			answer = line;
	return answer;
}

static void end_output(size_t index, const char *problem, void *data)
{
	struct asking *asking = data;
	struct output *output = &asking->outputs[index];
	struct party *node = survey_find(asking->survey, asking->nodes->names[index]);
	const char *answer = output->bytes ? find_answer(output->bytes) : NULL;

	if (problem)
		node->problem = string_of("%s", problem);
	else
		answer_take(asking->survey, node, answer ?: "");
	asking->pending -= output->size;
	free(output->bytes);
}

void collect_live(struct survey *survey, struct request *request)
{
	struct asking asking = { survey, &request->nodes, NULL, 0 };
	struct remote remote = request->remote;
	struct memory command;

	fprintf(memory_open(&command), "%s why --json", request->program);
	if (request->since)
		fprintf(command.to, " --since %llu", request->since);
	asking.outputs = cli_need(calloc(request->nodes.count, sizeof(*asking.outputs)));
	remote.command = memory_close(&command);
	remote.take = take_output;
	remote.end = end_output;
	remote.data = &asking;
	remote_run(&remote, &request->nodes);
	free(command.bytes);
	free(asking.outputs);
}

/* Splits "LABEL: REST" in place. Returns the rest, or NULL. */
static char *unlabel(char *line)
{
	char *space = line + strcspn(line, " \t");

	if (space == line || space[-1] != ':')
		return NULL;
	space[-1] = '\0';
	return space + strspn(space, " \t");
}

/* The first thing said is the cause, and the exit status comes after it. */
static void note_failure(struct survey *survey, const char *name, const char *text)
{
	struct party *node = survey_find(survey, name);

	if (!node && !survey->has_list && survey->party_count < NODES_MAX)
		node = survey_party(survey, name);
	if (!node)
		return;
	node->listed = true;
	if (!node->answered && !node->problem && *text)
		node->problem = remote_reason(text, name);
}

/* clush: cn[3-4]: exited with exit code 255 */
static void take_tools_line(struct survey *survey, char *line)
{
	const char *text = unlabel(line);
	struct nodeset set = {};
	bool sound = text && !nodeset_expand(&set, line);

	for (size_t i = 0; i < set.count; i++) {
		if (sound)
			note_failure(survey, set.names[i], text);
		free((char *)set.names[i]);
	}
	free(set.names);
}

static void take_answer(struct survey *survey, struct party *node, const char *text, bool whole)
{
	survey->unread_lines += !node;
	if (!node)
		return;
	node->listed = true;
	if (whole)
		answer_take(survey, node, text);
	else
		node->problem = too_long;
}

static const char *take_line(char *line, bool whole, void *data)
{
	struct survey *survey = data;
	char *rest;

	line += strspn(line, " \t");
	if (*line == '{') {
		take_answer(survey, answer_sender(survey, line), line, whole);
		return NULL;
	}
	rest = unlabel(line);
	if (!rest || !nodeset_is_name(line))
		survey->unread_lines += !!*line;
	else if (!strcmp(line, "clush") || !strncmp(line, "pdsh@", 5))
		take_tools_line(survey, rest);
	else if (*rest != '{')
		note_failure(survey, line, rest);
	else if (survey->party_count < NODES_MAX || survey_find(survey, line))
		take_answer(survey, survey_party(survey, line), rest, whole);
	else
		return "there are more than " TEXT_OF(NODES_MAX) " nodes";
	return NULL;
}

int collect_saved(struct survey *survey, const char *path)
{
	return lines_of_file(path, take_line, survey);
}
