// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/pattern.h"
#include "o2ibtop/views/view.h"
#include "top.h"

#define MIN_INTERVAL	0.01
#define MAX_INTERVAL	86400.0

static const char help[] =
	"Usage: o2ibtop [--view NAME] [--sort KEY] [--reverse] [--filter PATTERN] [OPTIONS]\n"
	"       o2ibtop --peer NID [OPTIONS]\n"
	"\n"
	"Shows ko2iblnd's traffic, latency and errors, live. It uses BPF, which needs\n"
	"root and the ko2iblnd_trace module; without BPF it runs on the counters.\n"
	"\n"
	"  --view NAME          overview (default), peers, conns, cqs, pools, errors\n"
	"                       or rejects\n"
	"  --peer NID           one peer's latency by stage, and where its wait is\n"
	"  --sort KEY           order the rows by a column; a wrong key lists the keys\n"
	"  --reverse            reverse the order\n"
	"  --filter PATTERN     only the peers that match, as in '10.1.[2-5].*@o2ib1'\n"
	"  --json               print one JSON object on a line for each interval\n"
	"  --interval SECONDS   time between updates, from 0.01 (default 1)\n"
	"  --count N            stop after N updates\n"
	"  --max-peers N        room for N peers, up to 1048576 (default: 16384 more\n"
	"                       than the driver knows at the start)\n"
	"  --no-bpf             run on the driver's counters: no latency, no rejects\n"
	"\n"
	"On a terminal, ? lists the keys, q quits, and NO_COLOR=1 turns colour off.\n"
	"Elsewhere the same tables are printed as plain text.\n"
	"\n"
	"Examples:\n"
	"  o2ibtop                                     watch live\n"
	"  o2ibtop --view peers --sort p99 --count 1   which peer is slow?\n"
	"  o2ibtop --peer 192.0.2.2@o2ib --count 1     here, the fabric or the peer?\n"
	"  o2ibtop --interval 10 --count 6 > log       keep a minute of tables\n"
	"  o2ibtop --json | jq .overall.totals         feed another program\n";

static const struct option long_options[] = {
	{ "view",      required_argument, NULL, 'v' },
	{ "peer",      required_argument, NULL, 'p' },
	{ "sort",      required_argument, NULL, 's' },
	{ "reverse",   no_argument,	  NULL, 'r' },
	{ "filter",    required_argument, NULL, 'f' },
	{ "json",      no_argument,	  NULL, 'j' },
	{ "interval",  required_argument, NULL, 'i' },
	{ "count",     required_argument, NULL, 'c' },
	{ "max-peers", required_argument, NULL, 'm' },
	{ "no-bpf",    no_argument,	  NULL, 'n' },
	{ "help",      no_argument,	  NULL, 'h' },
	{}
};

/* The options that choose a table, which are read once all of them are known. */
struct table_options {
	const char *view;
	const char *sort;
	const char *filter;
	bool reverse;
};

static __u64 parse_interval(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (!*end && value >= MIN_INTERVAL && value <= MAX_INTERVAL)
		return (__u64)(value * NSEC_PER_SEC);
	cli_usage_error("--interval takes %g to %g seconds, not '%s'",
			MIN_INTERVAL, MAX_INTERVAL, text);
}

static __u64 parse_peer(const char *text)
{
	__u64 nid = parse_nid(text);

	if (!nid)
		cli_usage_error("--peer takes one NID such as 192.0.2.1@o2ib, not '%s'", text);
	return nid;
}

static void append(struct text *list, const char *word)
{
	*list = format_text("%s%s%s", list->s, *list->s ? ", " : "", word);
}

static enum view parse_view(const char *text)
{
	struct text names = {};

	for (int view = 0; view < VIEWS; view++) {
		if (!strcmp(text, views[view].name))
			return view;
		append(&names, views[view].name);
	}
	cli_usage_error("--view takes one of %s, not '%s'", names.s, text);
}

static const struct column *parse_sort(enum view view, const char *text)
{
	struct text keys = {};

	for (const struct column *column = views[view].table->columns; column->title; column++) {
		if (!column->key)
			continue;
		if (!strcmp(text, column->key))
			return column;
		append(&keys, column->key);
	}
	cli_usage_error("in the view '%s', --sort takes one of %s, not '%s'",
			views[view].name, keys.s, text);
}

static void choose_table(struct choice *choice, const struct table_options *given)
{
	if (choice->peer && (given->view || given->sort || given->filter || given->reverse))
		cli_usage_error("--peer shows one peer, so leave out --view, --sort, --reverse and --filter");
	if (given->view)
		choice->view = parse_view(given->view);
	if (given->sort)
		choice->sorts[choice->view].column = parse_sort(choice->view, given->sort);
	choice->sorts[choice->view].reverse = given->reverse;
	if (given->filter)
		snprintf(choice->filter, sizeof(choice->filter), "%s",
			 cli_pattern("--filter", given->filter));
}

void options_parse(int argc, char **argv, struct options *options)
{
	struct table_options given = {};
	int option;

	*options = (struct options) { .interval_ns = NSEC_PER_SEC };
	while ((option = cli_next_option(argc, argv, long_options, help)) != -1) {
		if (option == 'v')
			given.view = optarg;
		else if (option == 's')
			given.sort = optarg;
		else if (option == 'f')
			given.filter = optarg;
		else if (option == 'r')
			given.reverse = true;
		else if (option == 'p')
			options->choice.peer = parse_peer(optarg);
		else if (option == 'j')
			options->json = true;
		else if (option == 'n')
			options->no_bpf = true;
		else if (option == 'i')
			options->interval_ns = parse_interval(optarg);
		else if (option == 'm')
			options->max_peers = cli_number("--max-peers", optarg, 1, MOST_PEERS);
		else
			options->count = cli_number("--count", optarg, 1, INT64_MAX);
	}
	cli_no_more(argv + optind);
	choose_table(&options->choice, &given);
}
