// SPDX-License-Identifier: GPL-2.0
/* o2ibctl pools: pools of regions and buffers, what is used of each device, and memory. */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "listing.h"
#include "lnd/proto/credits.h"
#include "o2ibctl/commands.h"

#define CLIENTS_MAX 10000000

static const char help[] =
	"Usage: o2ibctl pools [--clients N] [--json]\n"
	"\n"
	"Shows each pool of memory regions and of message buffers, what is used of each\n"
	"device's limits, and the memory that connections take.\n"
	"\n"
	"  --clients N   work out the memory for N connections like these (default 10000)\n"
	"  --json        print one JSON object\n"
	"\n"
	"Examples:\n"
	"  o2ibctl pools --clients 20000\n"
	"  o2ibctl pools --json | jq '.pools[].growth_failures'\n";

static const struct column pool_columns[] = {
	{ "POOL", "device", SHOW_TEXT },
	{ "CPT", "partition", SHOW_NUMBER },
	{ "SIZE", "regions", SHOW_NUMBER },
	{ "IN USE", "regions_in_use", SHOW_NUMBER },
	{ "PEAK", "peak_in_use", SHOW_NUMBER },
	{ "WAITS", "waits", SHOW_NUMBER },
	{ "WAITING", "waiting_connections", SHOW_NUMBER },
	{ "GROWN", "regions_added", SHOW_NUMBER },
	{ "SHRUNK", "regions_removed", SHOW_NUMBER },
	{ "FAILED", "growth_failures", SHOW_NUMBER },
	{ "MEMORY", "memory_bytes_estimate", SHOW_BYTES },
	{}
};

static const struct column buffer_columns[] = {
	{ "BUFFERS", "device", SHOW_TEXT },
	{ "CPT", "partition", SHOW_NUMBER },
	{ "SEND", "send_buffers", SHOW_NUMBER },
	{ "IN USE", "send_buffers_in_use", SHOW_NUMBER },
	{ "WAITS", "send_buffer_waits", SHOW_NUMBER },
	{ "RECEIVE", "receive_buffers", SHOW_NUMBER },
	{ "POSTED", "receive_buffers_posted", SHOW_NUMBER },
	{ "IN USE", "receive_buffers_in_use", SHOW_NUMBER },
	{ "SHORT", "receive_shortages", SHOW_NUMBER },
	{ "FAILED", "buffer_growth_failures", SHOW_NUMBER },
	{}
};

static const struct column device_columns[] = {
	{ "DEVICE", "device", SHOW_TEXT },
	{ "QPS", "connections", SHOW_NUMBER },
	{ "OF", "max_qps", SHOW_NUMBER },
	{ "CQS", "cqs", SHOW_NUMBER },
	{ "OF", "max_cqs", SHOW_NUMBER },
	{ "REGIONS", "regions", SHOW_NUMBER },
	{ "OF", "max_regions", SHOW_NUMBER },
	{ "MAX DEPTH", "max_depth", SHOW_NUMBER },
	{}
};

static const struct column memory_columns[] = {
	{ "MEMORY OF", "connections", SHOW_NUMBER },
	{ "DRIVER", "driver_bytes", SHOW_BYTES },
	{ "QUEUES (ESTIMATE)", "queue_bytes_estimate", SHOW_BYTES },
	{ "TOTAL", "total_bytes", SHOW_BYTES },
	{ "BUFFERS (WORST)", "worst_buffer_bytes_estimate", SHOW_BYTES },
	{ "", "what", SHOW_TEXT },
	{}
};

struct usage {
	__u64 conns;
	__u64 driver;
	__u64 queues;
	__u64 buffers;
};

static void add_memory(struct json_object *rows, const char *what, const struct usage *now,
		       __u64 conns)
{
	struct json_object *row = jsonout_append(rows);
	double scale = (double)conns / (double)now->conns;

	jsonout_string(row, "what", what);
	jsonout_uint(row, "connections", conns);
	jsonout_uint(row, "driver_bytes", (__u64)((double)now->driver * scale));
	jsonout_uint(row, "queue_bytes_estimate", (__u64)((double)now->queues * scale));
	jsonout_uint(row, "total_bytes", (__u64)((double)(now->driver + now->queues) * scale));
	jsonout_uint(row, "worst_buffer_bytes_estimate", (__u64)((double)now->buffers * scale));
}

/* The pools grow with the traffic, up to what each connection's credits promise. */
static __u64 promised_buffers(const struct driver_row *conn, const struct driver_table *ifaces)
{
	__u64 depth = conn->values[O2IB_CONN_DEPTH], sends = depth;

	/* An older driver has them in the connection. */
	if (conn->values[O2IB_CONN_SHARES] == O2IB_UNKNOWN)
		return 0;
	for (size_t i = 0; i < ifaces->count; i++) {
		const struct driver_row *iface = &ifaces->rows[i];

		if (iface->nid == conn->nid && iface->depth)
			sends = DIV_ROUND_UP(iface->values[O2IB_IFACE_CONCURRENT_SENDS] * depth,
					     iface->depth);
	}
	return sends + (conn->values[O2IB_CONN_SHARES] ? o2ib_receives_for(depth) : 0);
}

static struct usage add_up(void)
{
	struct driver_table ifaces = listing_read(O2IB_CMD_IFACES);
	struct driver_table conns = listing_read(O2IB_CMD_CONNS);
	struct usage sum = {};

	for (size_t i = 0; i < conns.count; i++) {
		const struct driver_row *conn = &conns.rows[i];

		/* It has not opened. */
		if (conn->values[O2IB_CONN_BYTES] == O2IB_UNKNOWN)
			continue;
		sum.conns++;
		sum.driver += conn->values[O2IB_CONN_BYTES];
		sum.queues += conn->values[O2IB_CONN_QUEUE_BYTES];
		sum.buffers += promised_buffers(conn, &ifaces) * O2IB_MSG_SIZE;
	}
	free(ifaces.rows);
	free(conns.rows);
	return sum;
}

static struct json_object *reckon_memory(struct json_object *root, __u64 clients)
{
	struct json_object *rows = jsonout_array(root, "memory");
	struct usage now = add_up();

	if (now.conns) {
		add_memory(rows, "mean", &now, 1);
		add_memory(rows, "now", &now, now.conns);
		add_memory(rows, "projected", &now, clients);
	}
	return rows;
}

int pools_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "clients", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct json_object *root = jsonout_new(), *pools, *devices, *memory;
	__u64 clients = 10000;
	bool json = false;
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1) {
		if (option == 'j')
			json = true;
		else
			clients = cli_number("--clients", optarg, 1, CLIENTS_MAX);
	}
	cli_no_more(argv + optind);

	pools = listing_json(root, "pools", O2IB_CMD_POOLS);
	devices = listing_json(root, "devices", O2IB_CMD_DEVICES);
	memory = reckon_memory(root, clients);
	if (json) {
		jsonout_print(root);
		return cli_flush();
	}
	table_print(pools, pool_columns, "no pools; the first connection makes one");
	putchar('\n');
	if (json_object_array_length(pools)) {
		table_print(pools, buffer_columns, "");
		putchar('\n');
	}
	table_print(devices, device_columns, "no usable RDMA device; see 'o2ibctl doctor'");
	putchar('\n');
	table_print(memory, memory_columns, "no open connection, to reckon memory from");
	json_object_put(root);
	return cli_flush();
}
