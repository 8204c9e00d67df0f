// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "compat/json.h"
#include "event.h"

enum kind { NID, U32, U64, X32, S32, CODE, DEVICE };

struct field {
	const char *name;
	enum kind kind;
	size_t offset;
	size_t size;
	const char *(*namer)(unsigned int code);
};

/* Each list is expanded where "rec" points to its kind of record. */
#define AS_FIELD(kind, name, member, ...) \
	{ #name, kind, offsetof(typeof(*rec), member), sizeof(rec->member), \
	  NAMER_##kind(__VA_ARGS__) },
#define NAMER_CODE(list)	o2ib_##list##_name
#define NAMER_NID()		NULL
#define NAMER_U32()		NULL
#define NAMER_U64()		NULL
#define NAMER_X32()		NULL
#define NAMER_S32()		NULL
#define NAMER_DEVICE()		NULL

#define AS_GETTER(number, event, record, ring)						\
	static const struct field *fields_of_##event(void)				\
	{										\
		const struct o2ib_rec_##record *rec;					\
		static const struct field fields[] = { O2IB_FIELDS_##record(AS_FIELD) {} };	\
		return fields;								\
	}
O2IB_EVENTS(AS_GETTER)

#define AS_SCHEMA(number, event, record, ring) \
	[number] = { #event, O2IB_RING_##ring, fields_of_##event },

static const struct {
	const char *name;
	enum o2ib_ring ring;
	const struct field *(*fields)(void);
} schemas[O2IB_EVENT_COUNT] = { O2IB_EVENTS(AS_SCHEMA) };

struct event_kind event_kind(unsigned int number)
{
	static const char *const durations[] = { "duration_ns", "latency_ns", "age_ns" };
	struct event_kind kind = { schemas[number].name, schemas[number].ring, -1, -1 };

	for (const struct field *field = schemas[number].fields(); field->name; field++) {
		if (!strcmp(field->name, "peer"))
			kind.peer_at = (int)field->offset;
		for (size_t i = 0; i < ARRAY_SIZE(durations); i++)
			if (!strcmp(field->name, durations[i]))
				kind.duration_at = (int)field->offset;
	}
	return kind;
}

static __u64 number_at(const __u8 *bytes, size_t size, bool swapped)
{
	bool big = (__BYTE_ORDER == __BIG_ENDIAN) != swapped;
	__u64 value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[big ? i : size - 1 - i];
	return value;
}

static void add_field(struct json_object *event, const struct field *field, const __u8 *bytes,
		      bool swapped)
{
	__u64 value = field->kind == DEVICE ? *bytes : number_at(bytes, field->size, swapped);
	struct text name;

	switch (field->kind) {
	case DEVICE:
		name = format_text("%.*s", (int)field->size, bytes);
		jsonout_string(event, field->name, value ? make_printable(name.s) : NULL);
		break;
	case NID:
		name = format_nid(value);
		jsonout_string(event, field->name, value ? name.s : NULL);
		break;
	case CODE:
		name = format_text("%#llx", value);
		jsonout_string(event, field->name,
			       strcmp(field->namer(value), "unknown") ? field->namer(value) : name.s);
		break;
	case S32:
		jsonout_int(event, field->name, (__s32)value);
		break;
	default:
		jsonout_uint(event, field->name, value);
	}
}

struct json_object *event_decode(const struct o2ib_entry *entry, const void *record, bool swapped)
{
	struct json_object *event;

	if (entry->event >= O2IB_EVENT_COUNT)
		return NULL;
	event = jsonout_new();
	jsonout_string(event, "event", schemas[entry->event].name);
	jsonout_uint(event, "unix_ns", entry->unix_ns);
	jsonout_uint(event, "monotonic_ns", entry->monotonic_ns);
	jsonout_uint(event, "cpu", entry->cpu);
	/* An older driver's record may end sooner. */
	for (const struct field *field = schemas[entry->event].fields(); field->name; field++)
		if (field->offset + field->size <= entry->size)
			add_field(event, field, (const __u8 *)record + field->offset, swapped);
	return event;
}

__u64 event_number(struct json_object *event, const char *key)
{
	struct json_object *value = json_object_object_get(event, key);

	return json_object_is_type(value, json_type_int) ? json_object_get_uint64(value) : 0;
}

const char *event_string(struct json_object *event, const char *key)
{
	struct json_object *value = json_object_object_get(event, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

__u64 event_nid(struct json_object *event, const char *key)
{
	return parse_nid(event_string(event, key));
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static void print_field(FILE *to, const char *key, struct json_object *value)
{
	__u64 number = json_object_get_uint64(value);

	if (!value)
		return;
	if (ends_with(key, "_ns")) {
		struct text time = format_duration((double)number / NSEC_PER_SEC);
		int digits = (int)strcspn(time.s, " ");

		/* Most stages of most messages take no time. */
		if (number)
			fprintf(to, " %.*s=%.*s%s", (int)strlen(key) - 3, key, digits, time.s,
				time.s + digits + 1);
	} else if (ends_with(key, "version") || !strcmp(key, "key") || !strcmp(key, "cookie")) {
		fprintf(to, " %s=%#llx", key, number);
	} else {
		fprintf(to, " %s=%s", key, json_object_get_string(value));
	}
}

char *event_text(struct json_object *event)
{
	const char *name = event_string(event, "event");
	struct json_object_iter field;
	struct memory text;
	FILE *to = memory_open(&text);

	fputs(strncmp(name, "o2ib_", 5) ? name : name + 5, to);
	json_object_object_foreachC(event, field)
		if (strcmp(field.key, "event") && strcmp(field.key, "unix_ns") &&
		    strcmp(field.key, "monotonic_ns") && strcmp(field.key, "cpu"))
			print_field(to, field.key, field.val);
	return make_printable(memory_close(&text));
}
