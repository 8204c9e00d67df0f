/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event is a JSON object, wherever it comes from: "event", "unix_ns",
 * "monotonic_ns", "cpu", and the fields of trace/o2ib_fields.h, with NIDs and
 * codes as text. A NID or a device that is not known is null.
 */
#ifndef TOOLS_RECORDER_EVENT_H
#define TOOLS_RECORDER_EVENT_H

#include "common/base.h"
#include "o2ib_recorder.h"

struct json_object;

/* What the filters of a stream need to know of a kind of event. */
struct event_kind {
	const char *name;
	enum o2ib_ring ring;
	int peer_at;		/* these are offsets in its record, or -1 */
	int duration_at;
};

struct event_kind event_kind(unsigned int number);

/*
 * Reads @entry's @record, from a host of the other byte order if @swapped.
 * @entry is in this host's. NULL for a kind that this release does not know.
 */
struct json_object *event_decode(const struct o2ib_entry *entry, const void *record, bool swapped);

/* 0, or "", if the event has no such field. */
__u64 event_number(struct json_object *event, const char *key);
__u64 event_nid(struct json_object *event, const char *key);
const char *event_string(struct json_object *event, const char *key);

/* Its name and fields as one printable line, without the time. The caller frees it. */
char *event_text(struct json_object *event);

#endif
