/* SPDX-License-Identifier: GPL-2.0 */
/* The one-line files of /sys and /proc/sys. */
#ifndef TOOLS_SYSFS_H
#define TOOLS_SYSFS_H

#include "format.h"

/* Its first line, made printable; empty if it cannot be read. */
struct text sysfs_read(const char *format, ...) PRINTF_LIKE(1, 2);

/* The counters of an RDMA port that show a fabric dropping or pausing. */
#define PORT_COUNTERS_MAX 32

enum port_meaning {
	PORT_LOSS,		/* packets were lost, repeated or out of order */
	PORT_PAUSE,		/* flow control or congestion held packets back */
	PORT_NOT_READY,		/* a receiver had no buffer */
	PORT_LINK,		/* the physical link had errors */
};

struct port_counter {
	const char *name;
	enum port_meaning meaning;
	__u64 value;
};

/* Those of the known counters that the port has, always in the same order. */
struct port_counters {
	size_t count;
	struct port_counter list[PORT_COUNTERS_MAX];
};

struct port_counters port_read(const char *device, unsigned int port);
/* Without a value. NULL if it is none of the known ones. */
const struct port_counter *port_counter_named(const char *name);
const char *port_meaning_name(enum port_meaning meaning);

#endif
