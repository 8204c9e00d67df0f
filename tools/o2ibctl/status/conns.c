// SPDX-License-Identifier: GPL-2.0
/* o2ibctl conns: each connection, from its first step until it is freed. */
#include <json-c/json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/jsonout.h"
#include "common/recorder/event.h"
#include "common/sysfs.h"
#include "listing.h"
#include "o2ibctl/commands.h"

static const char help[] =
	"Usage: o2ibctl conns [PATTERN] [--view VIEW] [--json]\n"
	"\n"
	"Shows each connection, also while it is being made or is closing.\n"
	"\n"
	"  PATTERN       only these peers, as 192.0.2.7@o2ib or 192.0.[2-5].*\n"
	"  --view VIEW   terms (the default), for what was negotiated; credits; messages,\n"
	"                for what is waiting; cq, for completion handling; or fabric, for\n"
	"                QP numbers beside one second's change in the ports' counters\n"
	"  --json        print one JSON object, with every field\n"
	"\n"
	"Examples:\n"
	"  o2ibctl conns 192.0.2.7@o2ib --view credits\n"
	"  o2ibctl conns --json | jq '.connections[] | select(.depth < 32) | .peer_nid'\n";

#define WHO { "PEER", "peer_nid", SHOW_TEXT }, { "CONN", "conn", SHOW_NUMBER }

static const struct column terms[] = {
	WHO,
	{ "STATE", "state", SHOW_TEXT },
	{ "DIALLED", "dialled", SHOW_TEXT },
	{ "VERSION", "version", SHOW_HEX },
	{ "DEPTH", "depth", SHOW_NUMBER },
	{ "FRAGS", "frags", SHOW_NUMBER },
	{ "MTU", "mtu", SHOW_NUMBER },
	{ "TOS", "tos", SHOW_NUMBER },
	{ "DEVICE", "device", SHOW_TEXT },
	{ "PORT", "port", SHOW_NUMBER },
	{ "QP", "qp_num", SHOW_NUMBER },
	{ "PEER QP", "peer_qp_num", SHOW_NUMBER },
	{}
};

static const struct column credits[] = {
	WHO,
	{ "DEPTH", "depth", SHOW_NUMBER },
	{ "SEND", "send_credits", SHOW_NUMBER },
	{ "RESERVED", "reserved_credits", SHOW_NUMBER },
	{ "OWED", "owed_credits", SHOW_NUMBER },
	{ "QUEUED", "queued_messages", SHOW_NUMBER },
	{ "SHORT OF", "short_of", SHOW_TEXT },
	{ "FOR", "short_for_seconds", SHOW_SECONDS },
	{ "WAITS", "credit_waits", SHOW_NUMBER },
	{ "WAITED", "credit_wait_ns", SHOW_NS },
	{}
};

static const struct column messages[] = {
	WHO,
	{ "STATE", "state", SHOW_TEXT },
	{ "AGE", "age_seconds", SHOW_SECONDS },
	{ "SILENT", "silent_seconds", SHOW_SECONDS },
	{ "MESSAGES", "messages", SHOW_NUMBER },
	{ "OLDEST", "oldest_age_seconds", SHOW_SECONDS },
	{ "STAGE", "oldest_stage", SHOW_TEXT },
	{ "HELD", "held_receives", SHOW_NUMBER },
	{ "FOR", "held_for_seconds", SHOW_SECONDS },
	{}
};

static const struct column queues[] = {
	WHO,
	{ "CPT", "partition", SHOW_NUMBER },
	{ "VECTOR", "vector", SHOW_NUMBER },
	{ "CPU", "cpu", SHOW_NUMBER },
	{ "WAKEUPS", "wakeups", SHOW_NUMBER },
	{ "BATCH", "mean_batch", SHOW_NUMBER },
	{ "LARGEST", "largest_batch", SHOW_NUMBER },
	{ "DELAY", "mean_delay_seconds", SHOW_SECONDS },
	{ "LONGEST", "longest_delay_seconds", SHOW_SECONDS },
	{}
};

static const struct column fabric[] = {
	WHO,
	{ "DEVICE", "device", SHOW_TEXT },
	{ "PORT", "port", SHOW_NUMBER },
	{ "QP", "qp_num", SHOW_NUMBER },
	{ "PEER QP", "peer_qp_num", SHOW_NUMBER },
	{ "ACKED", "sends_acked_in_sample", SHOW_NUMBER },
	{ "OLDEST", "oldest_age_seconds", SHOW_SECONDS },
	{ "STAGE", "oldest_stage", SHOW_TEXT },
	{}
};

static const struct column port_columns[] = {
	{ "DEVICE", "device", SHOW_TEXT },
	{ "PORT", "port", SHOW_NUMBER },
	{ "COUNTER", "name", SHOW_TEXT },
	{ "MEANS", "meaning", SHOW_TEXT },
	{ "TOTAL", "total", SHOW_NUMBER },
	{ "IN 1 S", "in_sample", SHOW_NUMBER },
	{}
};

static const struct view views[] = {
	{ "terms", terms }, { "credits", credits }, { "messages", messages }, { "cq", queues },
	{ "fabric", fabric }, {}
};

/* What the fabric view keeps of a connection's first sample. */
struct progress {
	__u64 conn;
	__u64 acked;
};

struct sample {
	struct progress *conns;		/* by number; NULL in the other views */
	size_t count;
};

static struct progress progress_of(const struct driver_row *row)
{
	return (struct progress) {
		row->values[O2IB_CONN_ID],
		row->counters[O2IB_COUNT_ACKED_SMALL] + row->counters[O2IB_COUNT_ACKED_LARGE],
	};
}

static int by_conn(const void *left, const void *right)
{
	const struct progress *a = left, *b = right;

	return COMPARE(a->conn, b->conn);
}

static struct sample take_sample(void)
{
	struct driver_table table = listing_read(O2IB_CMD_CONNS);
	struct sample sample = {
		cli_need(calloc(table.count + 1, sizeof(*sample.conns))), table.count,
	};

	for (size_t i = 0; i < table.count; i++)
		sample.conns[i] = progress_of(&table.rows[i]);
	free(table.rows);
	qsort(sample.conns, sample.count, sizeof(*sample.conns), by_conn);
	return sample;
}

static double number(const struct driver_row *row, enum o2ib_conn_value value)
{
	return row->values[value] == O2IB_UNKNOWN ? 0 : (double)row->values[value];
}

static void extend(struct json_object *object, const struct driver_row *row, const void *context)
{
	double wakeups = number(row, O2IB_CONN_WAKEUPS) ?: NAN;
	const struct sample *before = context;
	struct progress now = progress_of(row);

	if (before->conns) {
		const struct progress *old = bsearch(&now, before->conns, before->count,
						     sizeof(now), by_conn);

		jsonout_uint(object, "sends_acked_in_sample", now.acked - (old ? old->acked : 0));
	}
	jsonout_real(object, "mean_batch", number(row, O2IB_CONN_COMPLETIONS) / wakeups, 1);
	jsonout_real(object, "mean_delay_seconds",
		     number(row, O2IB_CONN_DELAY) / NSEC_PER_SEC / wakeups, 6);
}

static void add_port(struct json_object *ports, const char *device, unsigned int port)
{
	struct port_counters now = port_read(device, port);

	for (size_t i = 0; i < now.count; i++) {
		struct json_object *row = jsonout_append(ports);

		jsonout_string(row, "device", device);
		jsonout_uint(row, "port", port);
		jsonout_string(row, "name", now.list[i].name);
		jsonout_string(row, "meaning", port_meaning_name(now.list[i].meaning));
		jsonout_uint(row, "total", now.list[i].value);
	}
}

/* Interfaces may share a port, so the ports are gathered as the keys of @seen. */
static void add_ports(struct json_object *ports, struct json_object *ifaces)
{
	struct json_object *seen = jsonout_new();

	for (size_t i = 0; i < json_object_array_length(ifaces); i++) {
		struct json_object *iface = json_object_array_get_idx(ifaces, i);
		const char *device = event_string(iface, "device");
		unsigned int port = event_number(iface, "port");
		char key[96];

		snprintf(key, sizeof(key), "%s/%u", device, port);
		if (json_object_object_get_ex(seen, key, NULL))
			continue;
		jsonout_bool(seen, key, true);
		add_port(ports, device, port);
	}
	json_object_put(seen);
}

/* Adds a second's change in the ports' counters. Returns the connections as they were before it. */
static struct sample sample_fabric(struct json_object *root)
{
	struct json_object *first = jsonout_new(), *ports = jsonout_array(root, "port_counters");
	struct json_object *ifaces = listing_json(first, "interfaces", O2IB_CMD_IFACES);
	struct json_object *old_ports = jsonout_array(first, "ports");
	struct sample before = take_sample();

	add_ports(old_ports, ifaces);
	sleep(1);
	add_ports(ports, ifaces);
	for (size_t i = 0; i < json_object_array_length(ports); i++) {
		struct json_object *row = json_object_array_get_idx(ports, i);
		__u64 old = event_number(json_object_array_get_idx(old_ports, i), "total");
		__u64 total = event_number(row, "total");

		jsonout_uint(row, "in_sample", total > old ? total - old : 0);
	}
	json_object_put(first);
	return before;
}

int conns_main(int argc, char **argv)
{
	struct listing listing = listing_options(argc, argv, views, help);
	struct json_object *root = jsonout_new();
	bool sampled = listing.view->columns == fabric;
	struct sample before = sampled ? sample_fabric(root) : (struct sample) {};
	int status;

	listing.command = O2IB_CMD_CONNS;
	listing.table = listing_read(listing.command);
	listing.extend = extend;
	listing.context = &before;
	if (sampled && !listing.json) {
		table_print(json_object_object_get(root, "port_counters"), port_columns,
			    "no port counters");
		putchar('\n');
	}
	status = listing_print(&listing, root, "connections");
	free(before.conns);
	return status;
}
