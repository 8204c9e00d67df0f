// SPDX-License-Identifier: GPL-2.0
/* Says whether the flight recorder is on, and which requests it saw come to the wrong place. */
#include <errno.h>
#include <json-c/json.h>
#include <string.h>

#include "checks.h"
#include "common/recorder/recording.h"

/* A peer chooses the NID that it asks for, so there can be any number. */
#define STRAYS_MAX	8

/* Requests for one NID that arrived at one place. */
struct stray {
	struct json_object *last;
	unsigned int count;
};

static bool is_stray(struct json_object *event)
{
	return !strcmp(event_string(event, "event"), "o2ib_conn_reject") &&
	       event_number(event, "sent") && !strcmp(event_string(event, "fault"), "wrong_nid");
}

static bool is_alike(struct json_object *a, struct json_object *b)
{
	return event_nid(a, "local") == event_nid(b, "local") &&
	       event_nid(a, "arrived") == event_nid(b, "arrived") &&
	       !strcmp(event_string(a, "device"), event_string(b, "device"));
}

static const struct address *holder_of(const struct node *node, __u64 nid)
{
	for_each_address(address, node)
		if (address->addr == (__u32)nid)
			return address;
	return NULL;
}

/* The past cannot be changed, so this is never a problem. */
static void report_stray(const struct node *node, struct findings *findings,
			 const struct stray *stray)
{
	struct json_object *event = stray->last;
	__u64 asked = event_nid(event, "local"), arrived = event_nid(event, "arrived");
	const struct address *holder = holder_of(node, asked);

	found(findings, LEVEL_WARNING, "wrong_nid",
	      "%u request%s for %s arrived at %s on %s; the last came from %s at %.19s",
	      stray->count, stray->count == 1 ? "" : "s", event_string(event, "local"),
	      address_text((__u32)arrived).s, event_string(event, "device"),
	      event_string(event, "peer"), format_time(event_number(event, "unix_ns")).s);
	if ((__u32)asked == (__u32)arrived)
		advise(findings, "The address is right, and the network is not. Compare 'lnetctl net show' at both ends.");
	else if (holder)
		advise(findings, "That address is on %s, so the peer reached the wrong rail. Mend any arp or route problem above, and flush the peer's neighbour table.",
		       holder->netdev);
	else
		advise(findings, "This node does not have that address. Check the peer's neighbour table and its 'lnetctl peer show'.");
}

static void check_strays(const struct node *node, struct findings *findings,
			 struct json_object *events)
{
	struct stray strays[STRAYS_MAX] = {};
	unsigned int others = 0;

	for (size_t i = json_object_array_length(events); i--;) {
		struct json_object *event = json_object_array_get_idx(events, i);
		size_t n = 0;

		if (!is_stray(event))
			continue;
		while (n < STRAYS_MAX && strays[n].last && !is_alike(strays[n].last, event))
			n++;
		if (n == STRAYS_MAX)
			others++;
		else if (!strays[n].count++)
			strays[n].last = event;
	}
	for (size_t n = 0; n < STRAYS_MAX && strays[n].last; n++)
		report_stray(node, findings, &strays[n]);
	if (others)
		found(findings, LEVEL_NOTE, "wrong_nid", "%u earlier requests were for yet other NIDs",
		      others);
}

void check_recorder(const struct node *node, struct findings *findings)
{
	struct recording recording;
	int error = recording_take(&recording, 1U << O2IB_RING_ERRORS, 0);

	if (!error) {
		found(findings, LEVEL_OK, "recorder", "the flight recorder is on");
		if (node->network_known)
			check_strays(node, findings, recording.events);
		recording_free(&recording);
	} else if (error != -ENOENT) {
		found(findings, LEVEL_NOTE, "recorder", "the flight recorder is on, but cannot be read: %s",
		      strerror(-error));
		advise(findings, "Run this as root to see requests that came to the wrong rail.");
	} else if (node->loaded.kind == MODULE_OURS) {
		found(findings, LEVEL_WARNING, "recorder", "the flight recorder is off, so a fault will leave no history");
		advise(findings, "Remove recorder_kib=0 from /etc/modprobe.d, and reload ko2iblnd_trace.");
	} else {
		found(findings, LEVEL_NOTE, "recorder", "there is no flight recorder until this driver is loaded");
	}
}
