// SPDX-License-Identifier: GPL-2.0
/* o2ibctl peers: what each local interface has counted of each peer. */
#include "common/hosts.h"
#include "common/jsonout.h"
#include "listing.h"
#include "o2ibctl/commands.h"

static const char help[] =
	"Usage: o2ibctl peers [PATTERN] [--view VIEW] [--json]\n"
	"\n"
	"Shows each peer, with counters that last across reconnects.\n"
	"\n"
	"  PATTERN       only these peers, as 192.0.2.7@o2ib or 192.0.[2-5].*\n"
	"  --view VIEW   traffic (the default); connects, for attempts, rejects and\n"
	"                backoff; restarts; sizes, for small and large sends; or pace,\n"
	"                for who is slow\n"
	"  --json        print one JSON object, with every field\n"
	"\n"
	"Examples:\n"
	"  o2ibctl peers --view connects\n"
	"  o2ibctl peers '10.1.*' --json | jq '.peers[].counters.timeouts'\n";

#define WHO { "PEER", "peer_nid", SHOW_TEXT }, { "LOCAL", "nid", SHOW_TEXT }

static const struct column traffic[] = {
	WHO,
	{ "CONNS", "connections", SHOW_NUMBER },
	{ "SENT", "sent_bytes", SHOW_BYTES },
	{ "RECEIVED", "received_bytes", SHOW_BYTES },
	{ "FAILED", "failed_messages", SHOW_NUMBER },
	{ "TIMEOUTS", "timeouts", SHOW_NUMBER },
	{ "SILENT", "silent_seconds", SHOW_SECONDS },
	{ "LAST CLOSE", "last_close", SHOW_TEXT },
	{}
};

static const struct column connects[] = {
	WHO,
	{ "TRIED", "connect_attempts", SHOW_NUMBER },
	{ "OPENED", "connections_opened", SHOW_NUMBER },
	{ "FAILED", "connect_failures", SHOW_NUMBER },
	{ "LOST", "connections_lost", SHOW_NUMBER },
	{ "RACES", "connect_races", SHOW_NUMBER },
	{ "REJ IN", "rejects_received", SHOW_NUMBER },
	{ "REJ OUT", "rejects_sent", SHOW_NUMBER },
	{ "BACKOFF", "backoff_seconds", SHOW_SECONDS },
	{ "LAST REJECT", "last_reject", SHOW_TEXT },
	{}
};

static const struct column restarts[] = {
	WHO,
	{ "RESTARTS", "peer_restarts", SHOW_NUMBER },
	{ "STARTED", "stamp", SHOW_STAMP },
	{ "STARTED BEFORE", "previous_stamp", SHOW_STAMP },
	{ "NOTICED AGO", "restart_age_seconds", SHOW_SECONDS },
	{}
};

static const struct column sizes[] = {
	WHO,
	{ "SMALL ACKED", "small_sends_acked", SHOW_NUMBER },
	{ "SMALL LOST", "small_sends_lost", SHOW_NUMBER },
	{ "LARGE ACKED", "large_sends_acked", SHOW_NUMBER },
	{ "LARGE LOST", "large_sends_lost", SHOW_NUMBER },
	{ "NOT READY", "receiver_not_ready", SHOW_NUMBER },
	{}
};

static const struct column pace[] = {
	{ "PEER", "peer_nid", SHOW_TEXT },
	{ "HOST", "host", SHOW_TEXT },
	{ "PACE", "pace", SHOW_TEXT },
	{ "ACK", "ack_seconds", SHOW_SECONDS },
	{ "USUAL", "usual_ack_seconds", SHOW_SECONDS },
	{ "STALLS", "stalls", SHOW_NUMBER },
	{ "LONGEST", "longest_stall_seconds", SHOW_SECONDS },
	{ "AGE", "pace_age_seconds", SHOW_SECONDS },
	{}
};

static const struct view views[] = {
	{ "traffic", traffic }, { "connects", connects }, { "restarts", restarts },
	{ "sizes", sizes }, { "pace", pace }, {}
};

static void add_names(struct json_object *object, const struct driver_row *row, const void *unused)
{
	(void)unused;
	jsonout_string(object, "host", host_name(row->values[O2IB_PEER_NID]));
	jsonout_string(object, "group", host_group(row->values[O2IB_PEER_NID]));
}

int peers_main(int argc, char **argv)
{
	struct listing listing = listing_options(argc, argv, views, help);

	listing.command = O2IB_CMD_PEERS;
	listing.extend = add_names;
	listing.table = listing_read(listing.command);
	return listing_print(&listing, jsonout_new(), "peers");
}
