// SPDX-License-Identifier: GPL-2.0
/* o2ibctl: finds the subcommand and runs it. */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "common/cli.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "status", status_main, "show each local interface, and its counters" },
	{ "peers", peers_main, "show each peer's traffic, failures and restarts" },
	{ "conns", conns_main, "show each connection's terms, credits and queues" },
	{ "pools", pools_main, "show region pools, device limits and memory" },
	{ "trace", trace_main, "print events, live or from the flight recorder" },
	{ "dump", dump_main, "save the flight recorder" },
	{ "bundle", bundle_main, "save all that support will ask for" },
	{ "postmortem", postmortem_main, "explain past incidents from recordings, crash dumps and logs" },
	{ "why", why_main, "say what is wrong with a peer, and what to do" },
	{ "cluster", cluster_main, "ask many nodes who is sick, or gather their bundles" },
	{ "ping", ping_main, "shake hands with a peer and ping it, with no module loaded" },
	{ "doctor", doctor_main, "check this node, and say what to change" },
	{ "export", export_main, "give the counters to Prometheus" },
	{ "load", load_main, "send test traffic through the driver, and check it" },
};

static int print_help(void)
{
	puts("Usage: o2ibctl COMMAND [ARGUMENTS]\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-12s%s\n", commands[i].name, commands[i].summary);
	puts("\n'o2ibctl COMMAND --help' gives the arguments, with examples.");
	return cli_flush();
}

int main(int argc, char **argv)
{
	cli_set_name("o2ibctl");
	if (argc < 2)
		cli_usage_error("no command given");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return print_help();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name))
			continue;
		cli_set_name(string_of("o2ibctl %s", commands[i].name));
		return commands[i].run(argc - 1, argv + 1);
	}
	cli_usage_error("unknown command '%s'", argv[1]);
}
