// SPDX-License-Identifier: GPL-2.0
/* The command line of o2ibctl load. */
#include <arpa/inet.h>
#include <stdint.h>
#include <string.h>

#include "common/cli.h"
#include "lnd/proto/wire.h"
#include "load.h"

#define DEFAULT_SECONDS 5

static const char help[] =
	"Usage: o2ibctl load --listen IFACE [--net N]\n"
	"       o2ibctl load ADDRESS --op put|get --size N [OPTIONS]\n"
	"       o2ibctl load --stop\n"
	"\n"
	"Sends test traffic through ko2iblnd, with or without Lustre. Needs root.\n"
	"\n"
	"  --listen IFACE    answer on the IPv4 address of IFACE; returns once listening\n"
	"  --stop            stop listening, and close every load connection\n"
	"  --op put|get      send to ADDRESS, or fetch from it\n"
	"  --size N          bytes in each operation, 0 to 1M; K and M are powers of 2\n"
	"  --offset N        start the buffers this far into their pages (default 0)\n"
	"  --concurrency N   operations in flight, 1 to 256 (default 1)\n"
	"  --seconds N       stop after this long (default 5, or no limit with --count)\n"
	"  --count N         stop after this many operations\n"
	"  --verify          check every byte, and those around the buffer (the default)\n"
	"  --no-verify       check none, to measure speed\n"
	"  --gap             leave a hole in the local buffer\n"
	"  --random SEED     give each buffer its own length, up to --size, offset and gaps\n"
	"  --net N           use network o2ibN, the same at both ends (default 999)\n"
	"  --json            print the results as one JSON object\n"
	"\n"
	"Exit status: 0 if operations ran and none failed or was found wrong, 2 for wrong\n"
	"usage, else 1.\n"
	"\n"
	"Examples:\n"
	"  o2ibctl load --listen ib0\n"
	"  o2ibctl load 192.0.2.1 --op put --size 1M --concurrency 8\n"
	"  o2ibctl load 192.0.2.1 --op get --size 4K --count 1000 --json\n";

/* Each is also a bit in the set of options that were given. */
enum {
	OPT_LISTEN = 1, OPT_STOP, OPT_NET, OPT_OP, OPT_SIZE, OPT_OFFSET, OPT_CONCURRENCY,
	OPT_SECONDS, OPT_COUNT, OPT_VERIFY, OPT_NO_VERIFY, OPT_GAP, OPT_RANDOM, OPT_JSON,
};

#define GIVEN(option) (1U << (option))

static const struct option long_options[] = {
	{ "listen",	 required_argument, NULL, OPT_LISTEN },
	{ "stop",	 no_argument,	    NULL, OPT_STOP },
	{ "net",	 required_argument, NULL, OPT_NET },
	{ "op",		 required_argument, NULL, OPT_OP },
	{ "size",	 required_argument, NULL, OPT_SIZE },
	{ "offset",	 required_argument, NULL, OPT_OFFSET },
	{ "concurrency", required_argument, NULL, OPT_CONCURRENCY },
	{ "seconds",	 required_argument, NULL, OPT_SECONDS },
	{ "count",	 required_argument, NULL, OPT_COUNT },
	{ "verify",	 no_argument,	    NULL, OPT_VERIFY },
	{ "no-verify",	 no_argument,	    NULL, OPT_NO_VERIFY },
	{ "gap",	 no_argument,	    NULL, OPT_GAP },
	{ "random",	 required_argument, NULL, OPT_RANDOM },
	{ "json",	 no_argument,	    NULL, OPT_JSON },
	{ "help",	 no_argument,	    NULL, 'h' },
	{}
};

static __u32 parse_op(const char *text)
{
	if (!strcmp(text, "put"))
		return O2IB_LOAD_PUT;
	if (!strcmp(text, "get"))
		return O2IB_LOAD_GET;
	cli_usage_error("--op takes put or get, not '%s'", text);
}

static void set_option(struct load_options *options, int option, const char *value)
{
	struct o2ib_load_run *run = &options->run;

	switch (option) {
	case OPT_LISTEN:
		options->listen = value;
		break;
	case OPT_STOP:
		options->stop = true;
		break;
	case OPT_NET:
		run->local.net = cli_number("--net", value, 0, UINT16_MAX);
		break;
	case OPT_OP:
		run->op = parse_op(value);
		break;
	case OPT_SIZE:
		run->size = cli_size("--size", value, O2IB_PAYLOAD_MAX);
		break;
	case OPT_OFFSET:
		run->offset = cli_size("--offset", value, O2IB_LOAD_MAX_OFFSET);
		break;
	case OPT_CONCURRENCY:
		run->concurrency = cli_number("--concurrency", value, 1, O2IB_LOAD_MAX_CONCURRENCY);
		break;
	case OPT_SECONDS:
		run->seconds = cli_number("--seconds", value, 1, (__u64)O2IB_LOAD_MAX_SECONDS);
		break;
	case OPT_COUNT:
		run->count = cli_number("--count", value, 1, INT64_MAX);
		break;
	case OPT_NO_VERIFY:
		run->flags &= ~O2IB_LOAD_VERIFY;
		break;
	case OPT_GAP:
		run->flags |= O2IB_LOAD_GAP;
		break;
	case OPT_RANDOM:
		run->flags |= O2IB_LOAD_RANDOM;
		run->seed = cli_number("--random", value, 0, UINT32_MAX);
		break;
	case OPT_JSON:
		options->json = true;
		break;
	}
}

static void refuse_options(unsigned int unwanted, const char *mode)
{
	for (const struct option *option = long_options; option->val != 'h'; option++)
		if (unwanted & GIVEN(option->val))
			cli_usage_error("--%s does not go with %s", option->name, mode);
}

static void finish_run(struct o2ib_load_run *run, unsigned int given, const char *address)
{
	if (!address)
		cli_usage_error("give an ADDRESS, --listen or --stop");
	if (inet_pton(AF_INET, address, &run->peer) != 1)
		cli_usage_error("'%s' is not an IPv4 address such as 192.0.2.1", address);
	if (!(given & GIVEN(OPT_OP)))
		cli_usage_error("give --op put or --op get");
	if (!(given & GIVEN(OPT_SIZE)))
		cli_usage_error("give a --size, such as 4K or 1M");
	if (given & GIVEN(OPT_RANDOM))
		refuse_options(given & (GIVEN(OPT_OFFSET) | GIVEN(OPT_GAP)), "--random");
	if (given & GIVEN(OPT_VERIFY))
		refuse_options(given & GIVEN(OPT_NO_VERIFY), "--verify");
	if (!run->seconds && !run->count)
		run->seconds = DEFAULT_SECONDS;
}

void load_parse_options(int argc, char **argv, struct load_options *options)
{
	unsigned int given = 0;
	int option;

	*options = (struct load_options) {
		.run.local.net = O2IB_LOAD_DEFAULT_NET,
		.run.concurrency = 1,
		.run.flags = O2IB_LOAD_VERIFY,
	};
	while ((option = cli_next_option(argc, argv, long_options, help)) != -1) {
		set_option(options, option, optarg);
		given |= GIVEN(option);
	}
	if (options->stop)
		refuse_options(given & ~GIVEN(OPT_STOP), "--stop");
	else if (options->listen)
		refuse_options(given & ~(GIVEN(OPT_LISTEN) | GIVEN(OPT_NET)), "--listen");
	else
		finish_run(&options->run, given, argv[optind++]);
	cli_no_more(argv + optind);
}
