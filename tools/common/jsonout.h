/* SPDX-License-Identifier: GPL-2.0 */
/* Building a JSON report. Running out of memory ends the program. */
#ifndef TOOLS_JSONOUT_H
#define TOOLS_JSONOUT_H

#include "base.h"

struct json_object;

struct json_object *jsonout_new(void);
/* Prints @root as one line, and frees it. */
void jsonout_print(struct json_object *root);
/* The same, but that a line of over 64 KiB ends after the next comma of a long array. */
void jsonout_print_wrapped(struct json_object *root);

/* These return the new member, which its parent owns. */
struct json_object *jsonout_object(struct json_object *parent, const char *key);
struct json_object *jsonout_array(struct json_object *parent, const char *key);
struct json_object *jsonout_append(struct json_object *array);
/* Takes @value over. */
void jsonout_push(struct json_object *array, struct json_object *value);
void jsonout_push_string(struct json_object *array, const char *value);

void jsonout_bool(struct json_object *parent, const char *key, bool value);
void jsonout_int(struct json_object *parent, const char *key, __s64 value);
void jsonout_uint(struct json_object *parent, const char *key, __u64 value);
/* NAN, NULL and the NID 0 become null. */
void jsonout_real(struct json_object *parent, const char *key, double value, int decimals);
void jsonout_string(struct json_object *parent, const char *key, const char *value);
void jsonout_nid(struct json_object *parent, const char *key, __u64 nid);

/*
 * An array too long to hold: a tree takes over ten times the memory of the driver's row.
 * It is empty until jsonout_print() comes to it, and calls @fill with a copy of the
 * @size bytes at @context. @fill appends elements, and calls jsonout_drain() after each.
 */
void jsonout_long_array(struct json_object *parent, const char *key,
			void (*fill)(struct json_object *array, const void *context),
			const void *context, size_t size);
/* Prints the elements of a long array, and frees them. */
void jsonout_drain(struct json_object *array);

#endif
