// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "compat/json.h"
#include "format.h"
#include "jsonout.h"

/* pdsh keeps only the last 128 KiB of a line. */
#define WRAP_BYTES	65536

static bool wrapping;
static size_t column;

struct json_object *jsonout_new(void)
{
	return cli_need(json_object_new_object());
}

static const char *as_text(struct json_object *value)
{
	return cli_need((void *)json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
}

void jsonout_print(struct json_object *root)
{
	puts(as_text(root));
	json_object_put(root);
}

void jsonout_print_wrapped(struct json_object *root)
{
	wrapping = true;
	column = 0;
	jsonout_print(root);
	wrapping = false;
}

static struct json_object *add(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	if (json_object_object_add(parent, key, value))
		cli_need(NULL);
	return value;
}

struct json_object *jsonout_object(struct json_object *parent, const char *key)
{
	return add(parent, key, jsonout_new());
}

struct json_object *jsonout_array(struct json_object *parent, const char *key)
{
	return add(parent, key, cli_need(json_object_new_array()));
}

void jsonout_push(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, cli_need(value)))
		cli_need(NULL);
}

void jsonout_push_string(struct json_object *array, const char *value)
{
	jsonout_push(array, json_object_new_string(value));
}

struct json_object *jsonout_append(struct json_object *array)
{
	struct json_object *element = jsonout_new();

	jsonout_push(array, element);
	return element;
}

void jsonout_bool(struct json_object *parent, const char *key, bool value)
{
	add(parent, key, cli_need(json_object_new_boolean(value)));
}

void jsonout_int(struct json_object *parent, const char *key, __s64 value)
{
	add(parent, key, cli_need(json_object_new_int64(value)));
}

void jsonout_uint(struct json_object *parent, const char *key, __u64 value)
{
	add(parent, key, cli_need(json_object_new_uint64(value)));
}

void jsonout_real(struct json_object *parent, const char *key, double value, int decimals)
{
	struct text digits = format_text("%.*f", decimals, value);

	add(parent, key,
	    isfinite(value) ? cli_need(json_object_new_double_s(value, digits.s)) : NULL);
}

void jsonout_string(struct json_object *parent, const char *key, const char *value)
{
	add(parent, key, value ? cli_need(json_object_new_string(value)) : NULL);
}

void jsonout_nid(struct json_object *parent, const char *key, __u64 nid)
{
	jsonout_string(parent, key, nid ? format_nid(nid).s : NULL);
}

struct long_array {
	void (*fill)(struct json_object *array, const void *context);
	bool begun;
	max_align_t context[];
};

/* json-c gathers all of its @text before any is printed. This prints what it has so far. */
static int print_long_array(struct json_object *array, struct printbuf *text, int level, int flags)
{
	const struct long_array *about = json_object_get_userdata(array);

	(void)level;
	(void)flags;
	printf("%s[", text->buf);
	column += text->bpos;
	printbuf_reset(text);
	about->fill(array, about->context);
	jsonout_drain(array);
	return printbuf_memappend(text, "]", 1);
}

void jsonout_long_array(struct json_object *parent, const char *key,
			void (*fill)(struct json_object *array, const void *context),
			const void *context, size_t size)
{
	struct long_array *about = cli_need(calloc(1, sizeof(*about) + size));

	about->fill = fill;
	memcpy(about->context, context, size);
	json_object_set_serializer(jsonout_array(parent, key), print_long_array, about,
				   json_object_free_userdata);
}

void jsonout_drain(struct json_object *array)
{
	struct long_array *about = json_object_get_userdata(array);

	while (json_object_array_length(array)) {
		const char *text = as_text(json_object_array_get_idx(array, 0));
		bool wrap = wrapping && about->begun && column > WRAP_BYTES;

		if (about->begun)
			fputs(wrap ? ",\n" : ",", stdout);
		about->begun = true;
		fputs(text, stdout);
		column = (wrap ? 0 : column + 1) + strlen(text);
		json_object_array_del_idx(array, 0, 1);
	}
}
