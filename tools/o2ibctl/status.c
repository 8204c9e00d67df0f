// SPDX-License-Identifier: GPL-2.0
/* o2ibctl status: each local interface, with its counters. */
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "common/cli.h"
#include "common/driver.h"
#include "common/format.h"
#include "common/jsonout.h"

static const char help[] =
	"Usage: o2ibctl status [--json]\n"
	"\n"
	"Shows each local interface of ko2iblnd, and what it has counted since it started.\n"
	"\n"
	"  --json   print one JSON object\n"
	"\n"
	"Example:\n"
	"  o2ibctl status --json | jq '.interfaces[].counters.sink_copies'\n";

static void print_text(const struct driver_row *iface)
{
	printf("%s: %s, on %s, queue depth %u\n", format_nid(iface->nid).s,
	       iface->up ? "up" : "down", iface->device[0] ? iface->device : "no device",
	       iface->depth);
	for (int i = 0; i < O2IB_COUNTERS; i++)
		printf("  %-24s%llu\n", driver_counter_name(i), iface->counters[i]);
}

int status_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct json_object *root = NULL;
	struct json_object *array;
	struct driver_table table;
	int error;

	cli_set_name("o2ibctl status");
	while (cli_next_option(argc, argv, options, help) != -1)
		root = root ?: jsonout_new();
	if (optind < argc)
		cli_usage_error("unexpected argument '%s'", argv[optind]);

	error = driver_read(O2IB_CMD_IFACES, &table);
	if (error)
		return driver_complain(error);
	array = root ? jsonout_array(root, "interfaces") : NULL;
	for (size_t i = 0; i < table.count; i++) {
		if (array)
			driver_row_json(jsonout_append(array), O2IB_CMD_IFACES, &table.rows[i]);
		else
			print_text(&table.rows[i]);
	}
	if (root)
		jsonout_print(root);
	else if (!table.count)
		puts("ko2iblnd is loaded, and has no interface; 'lnetctl net add' makes one");
	return cli_flush();
}
