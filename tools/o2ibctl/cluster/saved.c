// SPDX-License-Identifier: GPL-2.0
/* Gets the nodes' answers from what clush or pdsh printed. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "common/cli.h"
#include "lines.h"

struct reading {
	struct survey *survey;
	const char *domain;		/* with its dot, if all that are listed are in one */
	struct output unlabelled;
	size_t pending;
};

/* pdsh leaves such a domain out of its labels. */
static const char *common_domain(const struct survey *survey)
{
	const char *domain = NULL;

	for (size_t i = 0; i < survey->party_count; i++) {
		const char *name = survey->parties[i]->name, *dot = strchr(name, '.');

		if (!dot || isdigit((unsigned char)*name))
			continue;
		if (domain && strcmp(domain, dot))
			return NULL;
		domain = dot;
	}
	return domain;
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

/* The last thing said is the cause: ssh's banner comes before it, and only the status after. */
static void note_failure(struct reading *reading, const char *name, const char *text, bool by_tool)
{
	struct survey *survey = reading->survey;
	struct party *node = survey_find_in(survey, name, reading->domain);
	bool status = by_tool && strstr(text, "exit code");

	if (!node && !survey->has_list && survey->party_count < NODES_MAX)
		node = survey_party(survey, name);
	if (!node)
		return;
	node->listed = true;
	if (node->answered || node->given_up || !*text || node->problem != node->said ||
	    (status && node->said))
		return;
	free(node->said);
	node->said = remote_reason(text, node->name);
	node->problem = node->said;
	node->given_up = by_tool && !status;
}

/* clush: cn[3-4]: exited with exit code 255 */
static void take_tools_line(struct reading *reading, char *line)
{
	const char *text = unlabel(line);
	struct nodeset set = {};
	bool sound = text && !nodeset_expand(&set, line);

	for (size_t i = 0; i < set.count; i++) {
		if (sound)
			note_failure(reading, set.names[i], text, true);
		free((char *)set.names[i]);
	}
	free(set.names);
}

static bool is_piece(const struct output *begun, const char *text)
{
	return *text == '{' || (*text == '"' && begun->size);
}

/* A line that ends in a comma goes on in its node's next. With no label, @node is NULL. */
static void take_piece(struct reading *reading, struct party *node, const char *text, bool whole)
{
	struct output *begun = node ? &node->begun : &reading->unlabelled;
	size_t size = strlen(text);
	const char *problem = OUTPUT_TOO_LONG;

	while (isspace((unsigned char)text[size - 1]))
		size--;
	if (whole)
		problem = output_add(begun, text, size, &reading->pending);
	if (!problem && text[size - 1] == ',')
		return;
	if (!node && !problem)
		node = answer_sender(reading->survey, begun->bytes, reading->domain);
	if (!node) {
		reading->survey->unread_lines++;
	} else if (problem) {
		node->problem = problem;
		node->given_up = true;
	} else if (!node->given_up || node->problem == node->said) {
		node->given_up = false;
		answer_take(reading->survey, node, begun->bytes);
	}
	if (node)
		node->listed = true;
	output_clear(begun, &reading->pending);
}

static const char *take_line(char *line, bool whole, void *data)
{
	struct reading *reading = data;
	struct survey *survey = reading->survey;
	struct party *node;
	char *rest;

	line += strspn(line, " \t");
	if (is_piece(&reading->unlabelled, line)) {
		take_piece(reading, NULL, line, whole);
		return NULL;
	}
	rest = unlabel(line);
	if (!rest || !nodeset_is_name(line)) {
		survey->unread_lines += !!*line;
		return NULL;
	}
	node = survey_find_in(survey, line, reading->domain);
	if (!strcmp(line, "clush") || !strncmp(line, "pdsh@", 5))
		take_tools_line(reading, rest);
	else if (node ? !is_piece(&node->begun, rest) : *rest != '{')
		note_failure(reading, line, rest, false);
	else if (node || survey->party_count < NODES_MAX)
		take_piece(reading, node ?: survey_party(survey, line), rest, whole);
	else
		return "there are more than " TEXT_OF(NODES_MAX) " nodes";
	return NULL;
}

int collect_saved(struct survey *survey, const char *path)
{
	struct reading reading = { .survey = survey, .domain = common_domain(survey) };
	int status = lines_of_file(path, take_line, &reading);

	survey->unread_lines += !!reading.unlabelled.size;
	output_clear(&reading.unlabelled, &reading.pending);
	for (size_t i = 0; i < survey->party_count; i++) {
		struct party *node = survey->parties[i];

		if (node->begun.size && !node->given_up)
			node->problem = "its answer is cut short";
		node->listed |= !!node->begun.size;
		output_clear(&node->begun, &reading.pending);
	}
	return status;
}
