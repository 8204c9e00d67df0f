/* SPDX-License-Identifier: GPL-2.0 */
/*
 * json-c with unsigned 64-bit numbers, which EL8's and SLES 15's 0.13 lacks.
 * A peer chooses its stamps and cookies, so they may have any value.
 */
#ifndef TOOLS_COMPAT_JSON_H
#define TOOLS_COMPAT_JSON_H

#include <json-c/json.h>

#if JSON_C_VERSION_NUM >= (14 << 8)

static inline void json_mend_uint64(struct json_object *object, const char *text)
{
	(void)object;
	(void)text;
}

#else

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What is too large is held as INT64_MAX, with its digits beside it. */
static inline struct json_object *json_object_new_uint64(uint64_t value)
{
	struct json_object *number;
	char *digits;

	if (value <= INT64_MAX)
		return json_object_new_int64((int64_t)value);
	number = json_object_new_int64(INT64_MAX);
	if (!number || asprintf(&digits, "%" PRIu64, value) < 0) {
		json_object_put(number);
		return NULL;
	}
	json_object_set_serializer(number, json_object_userdata_to_json_string, digits,
				   json_object_free_userdata);
	return number;
}

static inline uint64_t json_object_get_uint64(struct json_object *number)
{
	int64_t value = json_object_get_int64(number);

	if (value == INT64_MAX && json_object_is_type(number, json_type_int) &&
	    json_object_get_userdata(number))
		return strtoull(json_object_get_userdata(number), NULL, 10);
	return value < 0 ? 0 : value;
}

/* The parser stops at INT64_MAX, so such members of @object are read again from its @text. */
static inline void json_mend_uint64(struct json_object *object, const char *text)
{
	struct json_object_iter member;

	if (!json_object_is_type(object, json_type_object))
		return;
	json_object_object_foreachC(object, member) {
		struct json_object *whole;
		const char *at;
		char key[64];

		if (!json_object_is_type(member.val, json_type_int) ||
		    json_object_get_int64(member.val) != INT64_MAX)
			continue;
		snprintf(key, sizeof(key), "\"%s\":", member.key);
		at = strstr(text, key);
		whole = at ? json_object_new_uint64(strtoull(at + strlen(key), NULL, 10)) : NULL;
		if (whole)
			json_object_object_add(object, member.key, whole);
	}
}

#endif
#endif
