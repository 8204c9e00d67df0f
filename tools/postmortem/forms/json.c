// SPDX-License-Identifier: GPL-2.0
/* The JSON of journalctl, dmesg, Ansible and log shippers, on one line or on many. */
#include <json-c/json.h>
#include <stdlib.h>

#include "common/cli.h"
#include "stages.h"

#define DOCUMENT_MAX	(64 << 20)
#define PREFIX_MAX	256

struct walk {
	struct forms *forms;
	struct speaker *speaker;
	struct origin origin;
};

static struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static bool is_string(struct json_object *value)
{
	return json_object_is_type(value, json_type_string);
}

static void put_lines(const struct walk *walk, const char *prefix, const char *text)
{
	struct buffer line = {};

	while (*text) {
		size_t length = strcspn(text, "\n");

		buffer_set(&line, walk->speaker->label, strlen(walk->speaker->label));
		buffer_add_string(&line, prefix);
		buffer_add(&line, text, length);
		text_put(walk->forms, line.s, line.length, &walk->origin);
		text += length + !!text[length];
	}
	buffer_clear(&line);
}

/* A value that is not plain text is a list of bytes, and a field that came twice a list of values. */
static void set_field(struct record *record, const char *key, struct json_object *value)
{
	struct buffer bytes = {};

	if (!json_object_is_type(value, json_type_array)) {
		if (value)
			record_set(record, key, json_object_get_string(value),
				   strlen(json_object_get_string(value)));
		return;
	}
	if (!json_object_is_type(json_object_array_get_idx(value, 0), json_type_int)) {
		set_field(record, key, json_object_array_get_idx(value, 0));
		return;
	}
	for (size_t i = 0; i < json_object_array_length(value); i++) {
		char byte = (char)json_object_get_int(json_object_array_get_idx(value, i));

		buffer_add(&bytes, &byte, 1);
	}
	record_set(record, key, bytes.s, bytes.length);
	buffer_clear(&bytes);
}

static void put_record(const struct walk *walk, struct json_object *object)
{
	struct record *record = &walk->speaker->record;

	record_end(walk->forms, walk->speaker);
	json_object_object_foreach(object, key, value)
		set_field(record, key, value);
	record->origin = walk->origin;
	record_end(walk->forms, walk->speaker);
}

static struct json_object *first_of(struct json_object *object, const char *const *keys)
{
	for (; *keys; keys++)
		if (member(object, *keys))
			return member(object, *keys);
	return NULL;
}

/* As "dmesg --json", rsyslog and the shippers of Elastic, Fluent and Splunk name things. */
static bool put_event(const struct walk *walk, struct json_object *object)
{
	static const char *const texts[] = { "msg", "message", "_raw", "log", NULL };
	static const char *const hosts[] = { "hostname", "host", "fromhost", "name", NULL };
	static const char *const times[] = {
		"time", "@timestamp", "timestamp", "timereported", "_time", NULL,
	};
	struct json_object *text = first_of(object, texts), *time = first_of(object, times);
	struct json_object *host = first_of(object, hosts);
	const char *message, *rest;
	struct text prefix;
	char *own;

	if (!is_string(text) || !time)
		return false;
	if (json_object_is_type(host, json_type_object))
		host = first_of(host, hosts);
	prefix = is_string(time) ? format_text("[%.48s] ", json_object_get_string(time)) :
				   format_text("[%.6f] ", json_object_get_double(time));
	if (is_string(host))
		prefix = format_text("%s%.64s kernel: ", prefix.s, json_object_get_string(host));
	/* From a file, dmesg 2.38 gives each message all those after it. */
	message = json_object_get_string(text);
	rest = member(object, "pri") || member(object, "fac") ? strstr(message, "\n<") : NULL;
	own = cli_need(strndup(message, rest ? (size_t)(rest - message) : strlen(message)));
	put_lines(walk, prefix.s, own);
	free(own);
	return true;
}

/* Ansible gives a command's output twice, and the command itself may look like a message. */
static bool is_passed_over(struct json_object *object, const char *key)
{
	return member(object, format_text("%s_lines", key).s) || !strcmp(key, "cmd") ||
	       !strcmp(key, "invocation") || !strcmp(key, "start") || !strcmp(key, "end");
}

static void put_value(const struct walk *walk, struct json_object *value, bool of_hosts)
{
	if (is_string(value)) {
		put_lines(walk, "", json_object_get_string(value));
	} else if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			put_value(walk, json_object_array_get_idx(value, i), false);
	} else if (member(value, "MESSAGE")) {
		put_record(walk, value);
	} else if (json_object_is_type(value, json_type_object) && !put_event(walk, value)) {
		json_object_object_foreach(value, key, inner) {
			if (of_hosts)
				put_lines(walk, "", format_text("ok: [%.100s]", key).s);
			if (!is_passed_over(value, key))
				put_value(walk, inner, !strcmp(key, "hosts"));
			/* So that no line is taken to go on in the next value. */
			text_put(walk->forms, "", 0, &walk->origin);
		}
	}
}

static void put_document(struct forms *forms, struct speaker *speaker, struct json_object *value)
{
	struct walk walk = { forms, speaker, { speaker->json_origin.number, .quoted = true } };

	forms_ask_for_all(forms);
	put_value(&walk, value, false);
	json_object_put(value);
}

static void put_as_text(struct forms *forms, struct speaker *speaker, const char *text,
			const char *end)
{
	struct walk walk = { forms, speaker, speaker->json_origin };

	while (text < end) {
		const char *newline = memchr(text, '\n', end - text) ?: end;
		char *line = cli_need(strndup(text, newline - text));

		put_lines(&walk, "", line);
		free(line);
		walk.origin.number += newline < end;
		text = newline + 1;
	}
	speaker->json_origin = walk.origin;
}

static void close_document(struct forms *forms, struct speaker *speaker)
{
	json_tokener_free(speaker->tokener);
	speaker->tokener = NULL;
	speaker->json.length = 0;
	forms->open_documents--;
}

/* What is no JSON as a whole may have objects that are. The rest is read as text. */
static void salvage(struct forms *forms, struct speaker *speaker)
{
	const char *text = speaker->json.s, *end = text + speaker->json.length;
	size_t wasted = 0;

	if (!forms->warned_of_json && (strstr(text, "\"MESSAGE\"") || strstr(text, "\"__CURSOR\"") ||
				       strstr(text, "\"msg\"") || strstr(text, "\"stdout"))) {
		forms->warned_of_json = true;
		input_warn(forms->input, true,
			   "the JSON at line %llu is damaged, cut short or over %d MiB; it was read as text, which may lose its hosts and times",
			   speaker->json_origin.number, DOCUMENT_MAX >> 20);
	}
	text_put(forms, "", 0, &speaker->json_origin);
	for (const char *at = text; wasted < JSON_TOKENER_DEFAULT_DEPTH * speaker->json.length &&
				    (at = memchr(at + 1, '{', end - at - 1));) {
		struct json_object *value;

		if (at[1 + strspn(at + 1, " \t\r\n")] != '"')
			continue;
		json_tokener_reset(speaker->tokener);
		value = json_tokener_parse_ex(speaker->tokener, at, (int)(end - at));
		if (!value) {
			wasted += speaker->tokener->char_offset;
			continue;
		}
		put_as_text(forms, speaker, text, at);
		text = at + speaker->tokener->char_offset;
		at = text - 1;
		put_document(forms, speaker, value);
	}
	put_as_text(forms, speaker, text, end);
	text_put(forms, "", 0, &speaker->json_origin);
	close_document(forms, speaker);
}

void json_end(struct forms *forms, struct speaker *speaker)
{
	if (speaker->tokener)
		salvage(forms, speaker);
	buffer_clear(&speaker->json);
}

static const char *skip(const char *text, const char *end, const char *set)
{
	while (text < end && is_among(*text, set))
		text++;
	return text;
}

/* An object that has only punctuation before it. */
static const char *find_object(const char *text, const char *end)
{
	const char *inside;

	text = skip(text, end, " \t\r\036,[]");
	if (text == end || *text != '{')
		return NULL;
	inside = skip(text + 1, end, " \t\r");
	return inside == end || *inside == '"' ? text : NULL;
}

/* Returns what follows the document on this line, or NULL if that is all used. */
static const char *feed(struct forms *forms, struct speaker *speaker, const char *text,
			const char *end)
{
	struct json_object *value;

	/* All of a kernel's log is one list. Its items are taken one by one. */
	if (speaker->json.length == strlen("{\n") && ends(text, end - text, "\"dmesg\": [")) {
		close_document(forms, speaker);
		return NULL;
	}
	value = json_tokener_parse_ex(speaker->tokener, text, (int)(end - text));
	if (value) {
		text += speaker->tokener->char_offset;
		close_document(forms, speaker);
		put_document(forms, speaker, value);
		return text;
	}
	buffer_add(&speaker->json, text, end - text);
	buffer_add_string(&speaker->json, "\n");
	/* A mailer folds a string at a blank. */
	if (json_tokener_get_error(speaker->tokener) == json_tokener_continue &&
	    !ends(text, end - text, " "))
		json_tokener_parse_ex(speaker->tokener, " ", 1);
	if (json_tokener_get_error(speaker->tokener) != json_tokener_continue ||
	    speaker->json.length > DOCUMENT_MAX)
		salvage(forms, speaker);
	return NULL;
}

/* Most of a journal is not the kernel's, and parsing is slow. */
static bool is_of_no_use(const char *text, const char *end)
{
	static const char *const signs[] = { "kernel", "LNet", "Lustre", "o2iblnd", "\"MESSAGE\":[" };
	size_t length = end - text;

	if (!ends(text, length, "}") || !memmem(text, length, "\"_TRANSPORT\"", 12))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (memmem(text, length, signs[i], strlen(signs[i])))
			return false;
	return true;
}

/* As in "ok: [cn011] => {", "cn011 | SUCCESS => {" and "{code}{". Returns where the object begins. */
static const char *after_prefix(struct forms *forms, const char *text, const char *end,
				const struct origin *origin)
{
	size_t length = end - text < PREFIX_MAX ? end - text : PREFIX_MAX;
	const char *arrow = memmem(text, length, " => {", 5), *object;
	struct buffer prefix = {};

	if (!arrow && *text == '{')
		arrow = memmem(text, length, "}{", 2);
	object = arrow ? find_object(arrow + (*arrow == ' ' ? 3 : 1), end) : NULL;
	if (object && (*text == '{' ||
		       forms_is_heading(glyphs_clean(&prefix, text, object - text))))
		text_put(forms, text, object - text, origin);
	else
		object = NULL;
	buffer_clear(&prefix);
	return object;
}

static bool take_line(struct forms *forms, const char *text, const char *end,
		      const struct origin *origin)
{
	struct speaker *speaker = forms->open_documents ? speaker_for(forms, "", 0) : NULL;
	const char *object = NULL;
	size_t label = 0;

	while (text < end && *text == '>')
		text += 1 + (end - text > 1 && text[1] == ' ');
	if (!speaker || !speaker->tokener) {
		object = text < end ? after_prefix(forms, text, end, origin) : NULL;
		label = object ? 0 : label_length(text, end - text);
		object = object ?: find_object(text + label, end);
		if (!object && !forms->open_documents)
			return false;
		/* "journalctl -o json-sse" */
		speaker = speaker_for(forms, text, label == 6 && starts(text, "data: ") ? 0 : label);
	}
	if (speaker->tokener) {
		text = feed(forms, speaker, text + label, end);
		object = text ? find_object(text, end) : NULL;
	} else if (!object) {
		return false;
	} else if (is_of_no_use(object, end)) {
		forms_ask_for_all(forms);
		return true;
	}
	while (object) {
		speaker->tokener = cli_need(json_tokener_new());
		speaker->json_origin = *origin;
		forms->open_documents++;
		text = feed(forms, speaker, object, end);
		object = text ? find_object(text, end) : NULL;
	}
	return true;
}

bool json_take(struct forms *forms, const char *bytes, size_t length, const struct origin *origin)
{
	struct buffer plain = {};
	bool taken;

	if (!forms->open_documents && !memchr(bytes, '{', length))
		return false;
	/* Ansible and journalctl colour it, and a web page indents it with its own spaces. */
	if (memchr(bytes, '\033', length) || memmem(bytes, length, "\u00a0", 2)) {
		size_t separator = *bytes == '\036';

		bytes = glyphs_clean(&plain, bytes + separator, length - separator);
		length = plain.length;
	}
	taken = take_line(forms, bytes, bytes + length - ends(bytes, length, "\r"), origin);
	buffer_clear(&plain);
	return taken;
}
