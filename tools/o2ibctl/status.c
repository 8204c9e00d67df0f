// SPDX-License-Identifier: GPL-2.0
/* o2ibctl status: each local interface, with its counters. */
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "driver.h"

static const char help[] =
	"Usage: o2ibctl status [--json]\n"
	"\n"
	"Shows each local interface of ko2iblnd, and what it has counted since it started.\n"
	"\n"
	"  --json   print one JSON object\n"
	"\n"
	"Example:\n"
	"  o2ibctl status --json | jq '.interfaces[].counters.sink_copies'\n";

#define AS_NAME(symbol, name) name,

static const char *const names[] = { O2IB_COUNTER_LIST(AS_NAME) };

static void print_text(const struct driver_iface *iface, void *shown)
{
	printf("%s: %s, on %s, queue depth %u\n", format_nid(iface->nid).s,
	       iface->up ? "up" : "down", iface->device[0] ? iface->device : "no device",
	       iface->depth);
	for (int i = 0; i < O2IB_COUNTERS; i++)
		printf("  %-24s%llu\n", names[i], iface->counters[i]);
	*(bool *)shown = true;
}

static void add_json(const struct driver_iface *iface, void *array)
{
	struct json_object *item = jsonout_append(array);
	struct json_object *counters;

	jsonout_string(item, "nid", format_nid(iface->nid).s);
	jsonout_bool(item, "up", iface->up);
	jsonout_string(item, "device", iface->device[0] ? iface->device : NULL);
	jsonout_uint(item, "depth", iface->depth);
	counters = jsonout_object(item, "counters");
	for (int i = 0; i < O2IB_COUNTERS; i++)
		jsonout_uint(counters, names[i], iface->counters[i]);
}

int status_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct json_object *root = NULL;
	bool shown = false;

	cli_set_name("o2ibctl status");
	while (cli_next_option(argc, argv, options, help) != -1)
		root = root ?: jsonout_new();
	if (optind < argc)
		cli_usage_error("unexpected argument '%s'", argv[optind]);

	if (root ? driver_ifaces(add_json, jsonout_array(root, "interfaces")) :
		   driver_ifaces(print_text, &shown))
		return EXIT_FAILURE;
	if (root)
		jsonout_print(root);
	else if (!shown)
		puts("ko2iblnd is loaded, and has no interface; 'lnetctl net add' makes one");
	return cli_flush();
}
