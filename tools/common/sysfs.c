// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sysfs.h"

struct text sysfs_read(const char *format, ...)
{
	struct text text = {};
	char path[PATH_MAX];
	FILE *file;

	FORMAT_ARGUMENTS(path, format);
	file = fopen(path, "re");
	if (!file)
		return text;
	if (!fgets(text.s, sizeof(text.s), file))
		text.s[0] = '\0';
	fclose(file);
	text.s[strcspn(text.s, "\n")] = '\0';
	make_printable(text.s);
	return text;
}

static const struct port_counter known[] = {
	/* Soft-RoCE */
	{ "completer_retry_err", PORT_LOSS, 0 },
	{ "rcvd_seq_err", PORT_LOSS, 0 },
	{ "out_of_seq_request", PORT_LOSS, 0 },
	{ "rcvd_rnr_err", PORT_NOT_READY, 0 },
	/* mlx5 */
	{ "duplicate_request", PORT_LOSS, 0 },
	{ "local_ack_timeout_err", PORT_LOSS, 0 },
	{ "packet_seq_err", PORT_LOSS, 0 },
	{ "out_of_sequence", PORT_LOSS, 0 },
	{ "roce_adp_retrans", PORT_LOSS, 0 },
	{ "rnr_nak_retry_err", PORT_NOT_READY, 0 },
	{ "out_of_buffer", PORT_NOT_READY, 0 },
	{ "rp_cnp_handled", PORT_PAUSE, 0 },
	{ "np_ecn_marked_roce_packets", PORT_PAUSE, 0 },
	/* Any InfiniBand port */
	{ "port_xmit_discards", PORT_LOSS, 0 },
	{ "port_xmit_wait", PORT_PAUSE, 0 },
	{ "port_rcv_errors", PORT_LINK, 0 },
	{ "symbol_error", PORT_LINK, 0 },
	{ "link_error_recovery", PORT_LINK, 0 },
	{ "link_downed", PORT_LINK, 0 },
};

_Static_assert(ARRAY_SIZE(known) <= PORT_COUNTERS_MAX, "no room for the counters");

const struct port_counter *port_counter_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(known[i].name, name))
			return &known[i];
	return NULL;
}

struct port_counters port_read(const char *device, unsigned int port)
{
	static const char *const folders[] = { "hw_counters", "counters" };
	struct port_counters found = {};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		for (size_t n = 0; n < ARRAY_SIZE(folders); n++) {
			struct text text = sysfs_read("/sys/class/infiniband/%s/ports/%u/%s/%s",
						      device, port, folders[n], known[i].name);

			if (!text.s[0])
				continue;
			found.list[found.count] = known[i];
			found.list[found.count++].value = strtoull(text.s, NULL, 10);
			break;
		}
	}
	return found;
}

const char *port_meaning_name(enum port_meaning meaning)
{
	static const char *const names[] = { "loss", "pause", "not_ready", "link" };

	return names[meaning];
}
