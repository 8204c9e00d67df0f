/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver's generic netlink family, which any user may read. Numbers and
 * names are released: add to a list, never change it.
 */
#ifndef O2IB_NETLINK_H
#define O2IB_NETLINK_H

#define O2IB_GENL_NAME		"o2iblnd"
#define O2IB_GENL_VERSION	1

enum o2ib_genl_command {
	O2IB_CMD_IFACES = 1,	/* a dump, of the caller's network namespace */
};

enum o2ib_genl_attribute {
	O2IB_ATTR_PAD = 1,
	O2IB_ATTR_NID,		/* u64 */
	O2IB_ATTR_UP,		/* u8 */
	O2IB_ATTR_DEVICE,	/* string; absent while no device has the address */
	O2IB_ATTR_DEPTH,	/* u32 */
	O2IB_ATTR_COUNTERS,	/* an array of u64, by enum o2ib_counter; it may grow */
	O2IB_ATTRS
};

/* Of one interface, since it started. As X(SYMBOL, "name"). */
#define O2IB_COUNTER_LIST(X)							\
	X(O2IB_COUNT_SENT,			"sent_messages")		\
	X(O2IB_COUNT_SENT_BYTES,		"sent_bytes")			\
	X(O2IB_COUNT_RECEIVED,			"received_messages")		\
	X(O2IB_COUNT_RECEIVED_BYTES,		"received_bytes")		\
	X(O2IB_COUNT_FAILED,			"failed_messages")		\
	X(O2IB_COUNT_BAD_MESSAGES,		"bad_messages")			\
	X(O2IB_COUNT_CONNECTIONS,		"connections_opened")		\
	X(O2IB_COUNT_REGISTRATIONS,		"registrations")		\
	X(O2IB_COUNT_REGISTRATION_FAILURES,	"registration_failures")	\
	X(O2IB_COUNT_INVALIDATED_HERE,		"local_invalidations")		\
	X(O2IB_COUNT_INVALIDATED_BY_PEER,	"remote_invalidations")		\
	X(O2IB_COUNT_COPIES,			"sink_copies")			\
	X(O2IB_COUNT_COPIED_BYTES,		"sink_copy_bytes")		\
	X(O2IB_COUNT_WRITTEN_RW,		"sources_rw")			\
	X(O2IB_COUNT_WRITTEN_DIRECT,		"sources_direct")

#define O2IB_AS_COUNTER(symbol, name) symbol,

enum o2ib_counter { O2IB_COUNTER_LIST(O2IB_AS_COUNTER) O2IB_COUNTERS };

#endif
