// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>

#include "common/cli.h"
#include "options.h"

#define MIN_INTERVAL	0.01
#define MAX_INTERVAL	86400.0

static const char help[] =
	"Usage: o2ibtop [--json] [--interval SECONDS] [--count N]\n"
	"\n"
	"Shows ko2iblnd's traffic, latency and errors for each peer, with its region\n"
	"pools and recent rejects. Needs root, and the ko2iblnd_trace module.\n"
	"\n"
	"  --json               print one JSON object on a line for each interval\n"
	"  --interval SECONDS   time between updates, from 0.01 (default 1)\n"
	"  --count N            stop after N updates\n"
	"\n"
	"On a terminal, q quits, and NO_COLOR=1 turns colour off. Elsewhere the same\n"
	"tables are printed as plain text.\n"
	"\n"
	"Examples:\n"
	"  o2ibtop                                 watch live\n"
	"  o2ibtop --interval 10 --count 6 > log   keep a minute of tables\n"
	"  o2ibtop --json | jq .overall.totals     feed another program\n";

static const struct option long_options[] = {
	{ "json",     no_argument,	 NULL, 'j' },
	{ "interval", required_argument, NULL, 'i' },
	{ "count",    required_argument, NULL, 'c' },
	{ "help",     no_argument,	 NULL, 'h' },
	{}
};

static __u64 parse_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (!*end && seconds >= MIN_INTERVAL && seconds <= MAX_INTERVAL)
		return (__u64)(seconds * NSEC_PER_SEC);
	cli_usage_error("--interval takes %g to %g seconds, not '%s'",
			MIN_INTERVAL, MAX_INTERVAL, text);
}

void options_parse(int argc, char **argv, struct options *options)
{
	int option;

	*options = (struct options) { .interval_ns = NSEC_PER_SEC };
	while ((option = cli_next_option(argc, argv, long_options, help)) != -1) {
		if (option == 'j')
			options->json = true;
		else if (option == 'i')
			options->interval_ns = parse_interval(optarg);
		else
			options->count = cli_number("--count", optarg, 1, INT64_MAX);
	}
	if (optind < argc)
		cli_usage_error("unexpected argument '%s'", argv[optind]);
}
