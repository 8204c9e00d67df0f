// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/hosts.h"
#include "metrics.h"
#include "o2ib_names.h"
#include "page.h"
#include "peers.h"
#include "system.h"

/* What an interface's connections come to. */
enum sum { SUM_OPEN, SUM_CONNECTING, SUM_QUEUED, SUM_OLDEST, SUM_HOLD, SUM_BYTES, SUMS };

struct sums {
	__u64 of[SUMS];
	__u64 longest_shortage[O2IB_SHORTAGE_COUNT];
};

static const struct family sum_families[SUMS] = {
	[SUM_OPEN] = { "ni_connections", "Open connections." },
	[SUM_CONNECTING] = { "ni_connecting", "Connections that are being made." },
	[SUM_QUEUED] = { "ni_queued_messages", "Messages on connections, and not yet posted." },
	[SUM_OLDEST] = { "ni_oldest_message_seconds", "Age of the oldest unfinished message." },
	[SUM_HOLD] = { "ni_longest_hold_seconds",
		       "The longest that the layers above have now returned none of a connection's messages." },
	[SUM_BYTES] = { "ni_memory_bytes", "An estimate of the connections' memory." },
};

static struct labels by_device(const struct driver_row *row)
{
	return labels_add((struct labels) {}, "device", row->device);
}

static struct labels by_pool(const struct driver_row *row)
{
	return labels_add(by_device(row), "partition",
			  format_text("%llu", row->values[O2IB_POOL_PARTITION]).s);
}

static struct labels by_service(const struct driver_row *row)
{
	return labels_add(labels_of_nid(row), "service",
			  o2ib_service_name(row->values[O2IB_SERVICE_NAME]));
}

/* A sample of @row's interface, with one more label if there is a @text. */
static void sample(FILE *to, const struct family *family, const struct driver_row *row,
		   const char *name, const char *text, __u64 value)
{
	struct labels labels = labels_add(labels_of_nid(row), name, text);

	page_sample(to, family, &labels, value);
}

static void write_states(FILE *to, const struct driver_table *ifaces)
{
	static const struct family up = { "ni_up", "Whether the interface's link is up." };
	static const struct family info = { "ni_info", "The interface's RDMA device. Always 1." };

	page_head(to, &up);
	for (size_t i = 0; i < ifaces->count; i++)
		sample(to, &up, &ifaces->rows[i], NULL, NULL, ifaces->rows[i].up);
	page_head(to, &info);
	for (size_t i = 0; i < ifaces->count; i++)
		sample(to, &info, &ifaces->rows[i], "device", ifaces->rows[i].device, 1);
}

/* A family of its own, so that a site's files change no other series. */
static void write_hosts(FILE *to, const struct driver_table *ifaces)
{
	static const struct family info = {
		"ni_host_info", "The interface's host and group, as far as they are known. Always 1."
	};

	page_head(to, &info);
	for (const struct driver_row *row = ifaces->rows; row < ifaces->rows + ifaces->count; row++) {
		struct labels labels = labels_add(labels_of_nid(row), "ni_host", host_name(row->nid));

		labels = labels_add(labels, "ni_group", host_group(row->nid));
		page_sample(to, &info, &labels, 1);
	}
}

static void write_health(FILE *to, const struct driver_table *ifaces)
{
	static const struct family health = {
		"health_reports_total", "Failures reported to LNet, by the status that it was given."
	};
	static const enum o2ib_counter counters[] = {
		[O2IB_BLAME_LOCAL_DROPPED] = O2IB_COUNT_LOCAL_DROPPED,
		[O2IB_BLAME_PEER_DROPPED] = O2IB_COUNT_PEER_DROPPED,
		[O2IB_BLAME_PEER_ERROR] = O2IB_COUNT_PEER_ERROR,
		[O2IB_BLAME_PEER_TIMEOUT] = O2IB_COUNT_PEER_TIMEOUT,
		[O2IB_BLAME_NETWORK] = O2IB_COUNT_NETWORK_TIMEOUT,
	};

	page_head(to, &health);
	for (size_t i = 0; i < ifaces->count; i++)
		for (size_t blame = O2IB_BLAME_LOCAL_DROPPED; blame < ARRAY_SIZE(counters); blame++)
			sample(to, &health, &ifaces->rows[i], "status", o2ib_blame_name(blame),
			       ifaces->rows[i].counters[counters[blame]]);
}

static void write_latencies(FILE *to, const struct driver_table *table, bool staged)
{
	static const struct family families[] = {
		{ "message_duration_seconds", "The time that a message took, in all." },
		{ "stage_duration_seconds", "The time in a stage, of the messages that spent any." },
	};

	page_histogram_head(to, &families[staged]);
	for (size_t i = 0; i < table->count; i++) {
		const struct driver_row *row = &table->rows[i];
		__u64 stage = row->values[O2IB_LATENCY_STAGE];
		struct labels labels = labels_add(labels_of_nid(row), "stage",
						  staged ? o2ib_stage_name(stage) : NULL);

		if (staged == (stage != O2IB_UNKNOWN))
			page_histogram(to, &families[staged], &labels, row);
	}
}

static __u64 known(const struct driver_row *conn, enum o2ib_conn_value value)
{
	return conn->values[value] == O2IB_UNKNOWN ? 0 : conn->values[value];
}

static void keep_larger(__u64 *most, __u64 value)
{
	if (value > *most)
		*most = value;
}

static void add_conn(struct sums *sums, const struct driver_row *conn)
{
	__u64 shortage = conn->values[O2IB_CONN_SHORTAGE];

	sums->of[SUM_OPEN] += conn->values[O2IB_CONN_STATE] == O2IB_STATE_OPEN;
	sums->of[SUM_CONNECTING] += conn->values[O2IB_CONN_STATE] < O2IB_STATE_OPEN;
	sums->of[SUM_QUEUED] += known(conn, O2IB_CONN_QUEUED);
	sums->of[SUM_BYTES] += known(conn, O2IB_CONN_BYTES) + known(conn, O2IB_CONN_QUEUE_BYTES);
	keep_larger(&sums->of[SUM_OLDEST], known(conn, O2IB_CONN_OLDEST_AGE));
	keep_larger(&sums->of[SUM_HOLD], known(conn, O2IB_CONN_HELD_AGE));
	if (shortage < O2IB_SHORTAGE_COUNT)
		keep_larger(&sums->longest_shortage[shortage], known(conn, O2IB_CONN_SHORTAGE_AGE));
}

/* Connections come and go, so none has a series of its own. */
static void write_sums(FILE *to, const struct driver_table *ifaces, const struct driver_table *conns)
{
	static const struct family longest = {
		"ni_longest_shortage_seconds", "The longest that a connection has now lacked this."
	};
	struct sums *sums = cli_need(calloc(ifaces->count, sizeof(*sums)));

	for (size_t i = 0; i < ifaces->count; i++)
		for (size_t n = 0; n < conns->count; n++)
			if (conns->rows[n].nid == ifaces->rows[i].nid)
				add_conn(&sums[i], &conns->rows[n]);

	for (int sum = 0; sum < SUMS; sum++) {
		page_head(to, &sum_families[sum]);
		for (size_t i = 0; i < ifaces->count; i++)
			sample(to, &sum_families[sum], &ifaces->rows[i], NULL, NULL, sums[i].of[sum]);
	}
	page_head(to, &longest);
	for (size_t i = 0; i < ifaces->count; i++)
		for (int kind = 0; kind < O2IB_SHORTAGE_COUNT; kind++)
			sample(to, &longest, &ifaces->rows[i], "of", o2ib_shortage_name(kind),
			       sums[i].longest_shortage[kind]);
	free(sums);
}

static void write_tables(FILE *to, struct driver_table *tables, const struct metrics_choice *choice)
{
	const struct driver_table *ifaces = &tables[O2IB_CMD_IFACES];

	write_states(to, ifaces);
	write_hosts(to, ifaces);
	page_columns(to, ifaces, PAGE_VALUES, iface_values, labels_of_nid);
	write_sums(to, ifaces, &tables[O2IB_CMD_CONNS]);
	page_columns(to, ifaces, PAGE_COUNTERS, iface_counters, labels_of_nid);
	write_health(to, ifaces);
	page_columns(to, &tables[O2IB_CMD_SERVICES], PAGE_VALUES, service_values, by_service);
	write_latencies(to, &tables[O2IB_CMD_LATENCIES], false);
	write_latencies(to, &tables[O2IB_CMD_LATENCIES], true);
	page_columns(to, &tables[O2IB_CMD_POOLS], PAGE_VALUES, pool_values, by_pool);
	page_columns(to, &tables[O2IB_CMD_DEVICES], PAGE_VALUES, device_values, by_device);
	system_write(to, ifaces);
	peers_write(to, ifaces, &tables[O2IB_CMD_PEERS], choice);
}

/* A dump pins the module, which can be unloaded once it has no interface. So stop there. */
static int read_tables(struct driver_table *tables)
{
	int error = driver_read(O2IB_CMD_IFACES, &tables[O2IB_CMD_IFACES]);

	for (int command = O2IB_CMD_PEERS; command < O2IB_COMMANDS; command++)
		if (!error && tables[O2IB_CMD_IFACES].count)
			error = driver_read(command, &tables[command]);
	/* The tools are upgraded at once, and the driver only when Lustre can be unmounted. */
	return error == -EOPNOTSUPP && tables[O2IB_CMD_DEVICES].count ? 0 : error;
}

int metrics_write(FILE *to, const struct metrics_choice *choice)
{
	static const struct family up = {
		"driver_up", "Whether this driver is loaded and could be read."
	};
	struct driver_table tables[O2IB_COMMANDS] = {};
	int error = read_tables(tables);

	hosts_refresh();
	page_single(to, &up, !error);
	if (!error && tables[O2IB_CMD_IFACES].count)
		write_tables(to, tables, choice);
	for (int command = 0; command < O2IB_COMMANDS; command++)
		free(tables[command].rows);
	return error;
}
