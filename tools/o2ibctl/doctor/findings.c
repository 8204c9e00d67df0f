// SPDX-License-Identifier: GPL-2.0
/* Findings are kept as JSON, from which the text is printed too. */
#include <ctype.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

#include "checks.h"
#include "common/jsonout.h"

#define SENTENCE_SIZE	1024

void found(struct findings *findings, enum level level, const char *check, const char *format,
	   ...)
{
	static const char *const names[LEVELS] = { "ok", "note", "warning", "problem" };
	char text[SENTENCE_SIZE];

	FORMAT_ARGUMENTS(text, format);
	findings->counts[level]++;
	findings->last = jsonout_append(findings->list);
	jsonout_string(findings->last, "check", check);
	jsonout_string(findings->last, "level", names[level]);
	jsonout_string(findings->last, "finding", make_printable(text));
	jsonout_string(findings->last, "advice", NULL);
	jsonout_array(findings->last, "commands");
}

void advise(struct findings *findings, const char *format, ...)
{
	char text[SENTENCE_SIZE];

	FORMAT_ARGUMENTS(text, format);
	jsonout_string(findings->last, "advice", make_printable(text));
}

void prescribe(struct findings *findings, const char *format, ...)
{
	char text[SENTENCE_SIZE];

	FORMAT_ARGUMENTS(text, format);
	jsonout_push_string(json_object_object_get(findings->last, "commands"),
			    make_printable(text));
}

struct text shell_word(const char *name)
{
	struct text word = {};

	for (; *name; name++)
		word = format_text("%s%s%c", word.s,
				   isalnum((unsigned char)*name) || strchr("._-", *name) ? "" : "\\",
				   *name);
	return word;
}
