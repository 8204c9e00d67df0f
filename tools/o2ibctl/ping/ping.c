// SPDX-License-Identifier: GPL-2.0
/* o2ibctl ping: the handshake and an LNet ping, from user space. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "common/cli.h"
#include "common/sysfs.h"
#include "o2ibctl/commands.h"
#include "ping.h"

static const char help[] =
	"Usage: o2ibctl ping NID [OPTION]...\n"
	"\n"
	"Connects to a peer as ko2iblnd would, and pings its LNet. It needs no module\n"
	"here, and leaves this node's connections alone. Shows what was agreed and the\n"
	"peer's NIDs, or the reject, or the step that failed. A peer with this driver\n"
	"answers only root, by default.\n"
	"\n"
	"  --source ADDRESS   the local address; default: the routing table's choice\n"
	"  --port N           the peer's port; default: the driver's 'service', or "
	TEXT_OF(O2IB_DEFAULT_SERVICE) "\n"
	"  --depth N          the queue depth to offer, " TEXT_OF(O2IB_DEPTH_MIN) " to "
	TEXT_OF(O2IB_DEPTH_MAX) "; default: that of this\n"
	"                     node's net, or the driver's 'peer_credits', or " TEXT_OF(O2IB_DEFAULT_PEER_CREDITS) "\n"
	"  --timeout SECONDS  for each step, 1 to 600; default: 5\n"
	"  --json             print one JSON object\n"
	"\n"
	"Examples:\n"
	"  o2ibctl ping 192.0.2.2@o2ib\n"
	"  o2ibctl ping 192.0.2.2@o2ib --depth 255     # learn the peer's limit\n"
	"  o2ibctl ping 198.51.100.2@o2ib1 --source 198.51.100.1 --json\n";

static u16 parameter_or(const char *name, u16 least, u16 most, u16 otherwise)
{
	long value = strtol(sysfs_read("/sys/module/ko2iblnd/parameters/%s", name).s, NULL, 10);

	return value >= least && value <= most ? value : otherwise;
}

/* With either end in 127/8, the NID that a ping claims could be that end's own. */
static bool is_of_a_node(u32 addr)
{
	return addr >> 24 && addr >> 24 != IN_LOOPBACKNET && !IN_MULTICAST(addr) &&
	       addr != INADDR_BROADCAST;
}

static __be32 parse_source(const char *text)
{
	__be32 addr;

	if (inet_pton(AF_INET, text, &addr) != 1 || !is_of_a_node(ntohl(addr)))
		cli_usage_error("--source takes the IPv4 address of an RDMA interface, not '%s'",
				text);
	return addr;
}

static void parse_options(int argc, char **argv, struct ping *ping)
{
	static const struct option options[] = {
		{ "source", required_argument, NULL, 's' },
		{ "port", required_argument, NULL, 'p' },
		{ "depth", required_argument, NULL, 'd' },
		{ "timeout", required_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1) {
		if (option == 's')
			ping->source = parse_source(optarg);
		else if (option == 'p')
			ping->service = cli_number("--port", optarg, 1, UINT16_MAX);
		else if (option == 'd')
			ping->depth = cli_number("--depth", optarg, O2IB_DEPTH_MIN, O2IB_DEPTH_MAX);
		else if (option == 't')
			ping->timeout = cli_number("--timeout", optarg, 1, 600);
		else
			ping->json = true;
	}
	if (optind == argc)
		cli_usage_error("name the peer's NID, as in 192.0.2.2@o2ib");
	cli_no_more(argv + optind + 1);
	ping->target = parse_nid(argv[optind]);
	if (!is_of_a_node(o2ib_nid_addr(ping->target)))
		cli_usage_error("'%s' is not a node's NID, such as 192.0.2.2@o2ib", argv[optind]);
}

int ping_main(int argc, char **argv)
{
	static struct ping ping;
	struct link link = {};

	ping.service = parameter_or("service", 1, UINT16_MAX, O2IB_DEFAULT_SERVICE);
	ping.module_depth = parameter_or("peer_credits", O2IB_PEER_CREDITS_MIN, O2IB_DEPTH_MAX,
					 O2IB_DEFAULT_PEER_CREDITS);
	ping.timeout = 5;
	parse_options(argc, argv, &ping);

	if (ping_connect(&ping, &link))
		ping_ask(&ping, &link);
	link_close(&link);
	return ping_report(&ping);
}
