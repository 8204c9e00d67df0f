// SPDX-License-Identifier: GPL-2.0
/* Gets the nodes' answers by asking them. */
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"

struct asking {
	struct survey *survey;
	const struct nodeset *nodes;
	struct output *outputs;
	size_t pending;
};

static const char *take_output(size_t node, const char *bytes, size_t size, void *data)
{
	struct asking *asking = data;

	return output_add(&asking->outputs[node], bytes, size, &asking->pending);
}

/* A node's shell may print things of its own, before and after. */
static const char *find_answer(char *output)
{
	char *rest, *answer = NULL, *end = NULL;

	for (char *line = strtok_r(output, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
		if (answer && end[-1] == ',') {
			memmove(end, line, strlen(line) + 1);
			end += strlen(end);
		} else if (*line == '{') {
			answer = line;
			end = line + strlen(line);
		}
	}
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
	output_clear(output, &asking->pending);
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
