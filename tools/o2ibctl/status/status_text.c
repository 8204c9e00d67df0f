// SPDX-License-Identifier: GPL-2.0
/* o2ibctl status, for people. */
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

#include "common/format.h"
#include "common/recorder/event.h"
#include "status.h"

static void each(struct json_object *parent, const char *key, void (*print)(struct json_object *))
{
	struct json_object *array = json_object_object_get(parent, key);

	for (size_t i = 0; array && i < json_object_array_length(array); i++)
		print(json_object_array_get_idx(array, i));
}

static struct text age(struct json_object *object, const char *key)
{
	return format_age(json_object_get_double(json_object_object_get(object, key)));
}

static void print_link_change(struct json_object *change)
{
	printf("  %.23s  link %s\n", format_time(event_number(change, "unix_ns")).s,
	       event_string(change, "change"));
}

static void print_failure(struct json_object *failure)
{
	printf("  %.23s  %llu failed as %s, by %s; the last with %s\n",
	       format_time(event_number(failure, "last_unix_ns")).s,
	       event_number(failure, "messages"), event_string(failure, "health"),
	       event_string(failure, "cause"), event_string(failure, "last_peer_nid"));
}

static void print_remnant(struct json_object *conn)
{
	printf("    connection %llu with %s, %s, %s old", event_number(conn, "conn"),
	       event_string(conn, "peer_nid"), event_string(conn, "state"),
	       age(conn, "age_seconds").s);
	if (event_number(conn, "held_receives"))
		printf(": the layer above has held %llu of its messages for %s\n",
		       event_number(conn, "held_receives"), age(conn, "held_for_seconds").s);
	else
		puts(": the device has yet to drain it, or the connection manager to let go");
}

static void print_obstacles(struct json_object *iface)
{
	bool any = json_object_array_length(json_object_object_get(iface, "obstacles"));

	if (json_object_object_get(iface, "stopping_seconds"))
		printf("  stopping for %s, and waiting for%s\n", age(iface, "stopping_seconds").s,
		       any ? ":" : " the layer above to finish with a message that has ended");
	else if (any)
		puts("  it cannot be stopped because of:");
	each(iface, "obstacles", print_remnant);
}

static void print_iface(struct json_object *iface)
{
	const char *device = event_string(iface, "device");
	bool up = json_object_get_boolean(json_object_object_get(iface, "up"));
	struct json_object_iter counter;

	printf("%s: %s, on %s, queue depth %llu\n", event_string(iface, "nid"), up ? "up" : "down",
	       *device ? device : "no device", event_number(iface, "depth"));
	printf("  link %s for %s; %llu peers known\n", event_string(iface, "link"),
	       age(iface, "link_age_seconds").s, event_number(iface, "peers"));
	print_obstacles(iface);
	json_object_object_foreachC(json_object_object_get(iface, "counters"), counter)
		if (json_object_get_uint64(counter.val))
			printf("  %-24s%s\n", counter.key, json_object_get_string(counter.val));
	each(iface, "link_changes", print_link_change);
	each(iface, "recorded_failures", print_failure);
}

static void print_holder(struct json_object *name)
{
	printf("; used by %s", make_printable(format_text("%s", json_object_get_string(name)).s));
}

static void print_module(struct json_object *module)
{
	const char *name = event_string(module, "name");

	printf("module %s %s (%s)", name, event_string(module, "version"),
	       event_string(module, "srcversion"));
	each(module, "holders", print_holder);
	if (event_number(module, "other_users"))
		printf("; held by %llu %s", event_number(module, "other_users"),
		       strcmp(name, "ko2iblnd") ? "attached tracepoints" : "LNet interfaces");
	putchar('\n');
}

void status_print(struct json_object *root)
{
	if (!json_object_array_length(json_object_object_get(root, "interfaces")))
		puts("ko2iblnd is loaded, and has no interface; 'lnetctl net add' makes one");
	each(root, "interfaces", print_iface);
	each(root, "modules", print_module);
}
