// SPDX-License-Identifier: GPL-2.0
/* o2ibctl status: each local interface, what has befallen it, and the modules. */
#include <dirent.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/jsonout.h"
#include "common/recorder/recording.h"
#include "common/sysfs.h"
#include "listing.h"
#include "o2ibctl/commands.h"
#include "status.h"

#define LINK_CHANGES_SHOWN	8
#define HELD_LONG_SECONDS	1

static const char help[] =
	"Usage: o2ibctl status [--json]\n"
	"\n"
	"Shows each local interface of ko2iblnd with its counters, and who is using the\n"
	"modules. For root it adds link changes, and the causes of failed messages, from\n"
	"the flight recorder. It also shows what keeps an interface from stopping.\n"
	"\n"
	"  --json   print one JSON object\n"
	"\n"
	"Examples:\n"
	"  o2ibctl status\n"
	"  o2ibctl status --json | jq '.interfaces[].counters.sink_copies'\n";

static bool same(struct json_object *a, struct json_object *b, const char *key)
{
	return !strcmp(event_string(a, key), event_string(b, key));
}

static void add_failure(struct json_object *failures, struct json_object *event)
{
	struct json_object *row = NULL;

	for (size_t i = 0; !row && i < json_object_array_length(failures); i++) {
		row = json_object_array_get_idx(failures, i);
		if (!same(row, event, "health") || !same(row, event, "cause"))
			row = NULL;
	}
	if (!row) {
		row = jsonout_append(failures);
		jsonout_string(row, "health", event_string(event, "health"));
		jsonout_string(row, "cause", event_string(event, "cause"));
	}
	jsonout_uint(row, "messages", event_number(row, "messages") + 1);
	jsonout_string(row, "last_peer_nid", event_string(event, "peer"));
	jsonout_uint(row, "last_unix_ns", event_number(event, "unix_ns"));
}

static void add_link_change(struct json_object *changes, struct json_object *event)
{
	struct json_object *row = jsonout_append(changes);

	jsonout_uint(row, "unix_ns", event_number(event, "unix_ns"));
	jsonout_string(row, "change", event_string(event, "change"));
	if (json_object_array_length(changes) > LINK_CHANGES_SHOWN)
		json_object_array_del_idx(changes, 0, 1);
}

static void add_history(struct json_object *iface, struct json_object *events)
{
	struct json_object *changes = jsonout_array(iface, "link_changes");
	struct json_object *failures = jsonout_array(iface, "recorded_failures");

	for (size_t i = 0; i < json_object_array_length(events); i++) {
		struct json_object *event = json_object_array_get_idx(events, i);
		const char *name = event_string(event, "event");

		if (strcmp(event_string(event, "local"), event_string(iface, "nid")))
			continue;
		if (!strcmp(name, "o2ib_link_change"))
			add_link_change(changes, event);
		else if (!strcmp(name, "o2ib_msg_fail"))
			add_failure(failures, event);
	}
}

/* LNet does not even begin to stop an interface while it holds a message of it. */
static void add_obstacles(struct json_object *iface, struct json_object *conns)
{
	struct json_object *obstacles = jsonout_array(iface, "obstacles");
	bool stopping = json_object_object_get(iface, "stopping_seconds");

	for (size_t i = 0; i < json_object_array_length(conns); i++) {
		struct json_object *conn = json_object_array_get_idx(conns, i);
		double held = json_object_get_double(json_object_object_get(conn, "held_for_seconds"));

		if (same(conn, iface, "nid") && (stopping || held >= HELD_LONG_SECONDS))
			jsonout_push(obstacles, json_object_get(conn));
	}
}

/* What holds a module besides other modules: LNet's nets, or attached tracers. */
static void add_module(struct json_object *modules, const char *name)
{
	struct json_object *module = jsonout_append(modules), *holders;
	long users = strtol(sysfs_read("/sys/module/%s/refcnt", name).s, NULL, 10);
	DIR *folder = opendir(format_text("/sys/module/%s/holders", name).s);
	const struct dirent *entry;

	jsonout_string(module, "name", name);
	jsonout_string(module, "version", sysfs_read("/sys/module/%s/version", name).s);
	jsonout_string(module, "srcversion", sysfs_read("/sys/module/%s/srcversion", name).s);
	holders = jsonout_array(module, "holders");
	while (folder && (entry = readdir(folder))) {
		if (entry->d_name[0] == '.')
			continue;
		jsonout_push_string(holders, entry->d_name);
		users--;
	}
	if (folder)
		closedir(folder);
	jsonout_int(module, "other_users", users > 0 ? users : 0);
}

static void gather(struct json_object *root)
{
	struct json_object *ifaces = listing_read(root, "interfaces", O2IB_CMD_IFACES, NULL);
	struct json_object *modules = jsonout_array(root, "modules");
	struct json_object *scratch = jsonout_new();
	struct json_object *conns = listing_read(scratch, "conns", O2IB_CMD_CONNS, NULL);
	struct recording recording;
	bool recorded = !recording_take(&recording, ~(1U << O2IB_RING_TRAFFIC), 0);

	for (size_t i = 0; i < json_object_array_length(ifaces); i++) {
		struct json_object *iface = json_object_array_get_idx(ifaces, i);

		if (recorded)
			add_history(iface, recording.events);
		add_obstacles(iface, conns);
	}
	json_object_put(scratch);
	recording_free(&recording);
	add_module(modules, "ko2iblnd");
	add_module(modules, "ko2iblnd_trace");
}

int status_main(int argc, char **argv)
{
	bool json = cli_only_json(argc, argv, help);
	struct json_object *root = jsonout_new();

	gather(root);
	if (json) {
		jsonout_print(root);
	} else {
		status_print(root);
		json_object_put(root);
	}
	return cli_flush();
}
