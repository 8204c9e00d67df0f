/* SPDX-License-Identifier: GPL-2.0 */
/* What all trace events and log lines need. An object's own are in its file. */
#ifndef O2IB_ENGINE_EVENTS_H
#define O2IB_ENGINE_EVENTS_H

#include <linux/ktime.h>

#include "iface.h"
#include "trace/o2ib_events.h"

#define O2IB_NID_TEXT_SIZE	sizeof("255.255.255.255@o2ib65535")

/* A NID as LNet prints it, valid to the end of the enclosing block. */
#define O2IB_NID_TEXT(nid)	o2ib_nid_text(nid, (char [O2IB_NID_TEXT_SIZE]) { 0 })
const char *o2ib_nid_text(u64 nid, char *text);

static inline u64 o2ib_ns_since(unsigned long then)
{
	return jiffies64_to_nsecs(jiffies - then);
}

static inline struct o2ib_rec_conn o2ib_pair_record(const struct o2ib_iface *iface, u64 peer,
						    u32 id, u16 size)
{
	return (struct o2ib_rec_conn) { { O2IB_RECORD_VERSION, size }, id, iface->self.nid, peer };
}

#endif
