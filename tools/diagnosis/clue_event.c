// SPDX-License-Identifier: GPL-2.0
/* The driver's events as clues. */
#include <string.h>

#include "clue.h"
#include "common/cli.h"
#include "common/format.h"
#include "common/recorder/event.h"
#include "slow.h"

/* A table ends with a NULL name, and the kind for all other names. */
struct meaning {
	const char *name;
	enum clue_kind kind;
};

static const struct meaning links[] = {
	{ "started", CLUE_STARTED }, { "stopped", CLUE_STOPPED }, { "up", CLUE_LINK_UP },
	{ "no_device", CLUE_DEVICE_GONE }, { NULL, CLUE_LINK_DOWN }
};

static const struct meaning failed_steps[] = {
	{ "address_unresolved", CLUE_NO_ADDRESS }, { "route_unresolved", CLUE_NO_ROUTE },
	{ "handshake_unanswered", CLUE_NO_HANDSHAKE }, { NULL, CLUE_NOTE }
};

static const struct meaning rejects[] = {
	{ "CONN_RACE", CLUE_REJECT_RACE }, { "NO_RESOURCES", CLUE_REJECT_RESOURCES },
	{ "FATAL", CLUE_REJECT_FATAL }, { "CONN_UNCOMPAT", CLUE_REJECT_TERMS },
	{ "CONN_STALE", CLUE_REJECT_STALE }, { "CM_STALE", CLUE_REJECT_STALE },
	{ "RDMA_FRAGS", CLUE_REJECT_TERMS }, { "MSG_QUEUE_SIZE", CLUE_REJECT_DEPTH },
	{ "INVALID_SRV_ID", CLUE_NO_LISTENER }, { "NO_LISTENER", CLUE_NO_LISTENER },
	{ "EARLY", CLUE_REJECT_EARLY }, { NULL, CLUE_REJECT_OTHER }
};

/* Only the end that sends a FATAL reject knows its fault. */
static const struct meaning fatal_faults[] = {
	{ "none", CLUE_REJECT_FATAL }, { "unprivileged_port", CLUE_REJECT_PORT },
	{ "wrong_nid", CLUE_REJECT_NID }, { "queue_depth", CLUE_REJECT_FATAL },
	{ "max_frags", CLUE_REJECT_FATAL }, { "message_size", CLUE_REJECT_FATAL },
	{ NULL, CLUE_BAD_MESSAGE }
};

static const struct meaning statuses[] = {
	{ "RETRY_EXC_ERR", CLUE_RETRIES }, { "RESP_TIMEOUT_ERR", CLUE_RETRIES },
	{ "RNR_RETRY_EXC_ERR", CLUE_NOT_READY }, { "WR_FLUSH_ERR", CLUE_FLUSH },
	{ "MW_BIND_ERR", CLUE_REGISTRATION }, { "BAD_RESP_ERR", CLUE_REMOTE_ERROR },
	{ "REM_INV_REQ_ERR", CLUE_REMOTE_ERROR }, { "REM_ACCESS_ERR", CLUE_REMOTE_ERROR },
	{ "REM_OP_ERR", CLUE_REMOTE_ERROR }, { "REM_ABORT_ERR", CLUE_REMOTE_ERROR },
	{ NULL, CLUE_LOCAL_ERROR }
};

/* The send queue and an invalidation both wait for earlier work to leave the wire. */
static const struct meaning stages[] = {
	{ "connection", CLUE_WAIT_CONNECTION }, { "credit", CLUE_WAIT_CREDIT },
	{ "region", CLUE_WAIT_REGION }, { "send_queue", CLUE_WAIT_WIRE },
	{ "wire", CLUE_WAIT_WIRE }, { "invalidate", CLUE_WAIT_WIRE },
	{ "peer", CLUE_WAIT_PEER }, { NULL, CLUE_WAIT_UNKNOWN }
};

static const struct meaning closes[] = {
	{ "shutdown", CLUE_CLOSED_HERE }, { "operator_disconnect", CLUE_CLOSED_HERE },
	{ "peer_deleted", CLUE_CLOSED_HERE }, { "peer_closed", CLUE_CLOSED_BY_PEER },
	{ "no_resources", CLUE_NO_RESOURCES }, { "local_error", CLUE_LOCAL_ERROR },
	{ "link_down", CLUE_LINK_DOWN }, { "address_moved", CLUE_LINK_DOWN },
	{ "device_removed", CLUE_DEVICE_GONE }, { "rejected", CLUE_NOTE }, { NULL, CLUE_CLOSED }
};

static bool is(struct json_object *event, const char *key, const char *value)
{
	return !strcmp(event_string(event, key), value);
}

static enum clue_kind kind_of(const struct meaning *table, const char *name)
{
	while (table->name && strcmp(table->name, name))
		table++;
	return table->kind;
}

enum clue_kind clue_kind_of_reject(const char *reason)
{
	return kind_of(rejects, reason);
}

enum clue_kind clue_kind_of_stage(const char *stage)
{
	return kind_of(stages, stage);
}

static enum clue_kind look_up(const struct meaning *table, struct json_object *event,
			      const char *key)
{
	return kind_of(table, event_string(event, key));
}

static double seconds(struct json_object *event, const char *key)
{
	return (double)event_number(event, key) / NSEC_PER_SEC;
}

static void read_link(struct json_object *event, struct clue *clue)
{
	clue->kind = look_up(links, event, "change");
	clue->stamp = event_number(event, "stamp");
}

static void read_step(struct json_object *event, struct clue *clue)
{
	clue->kind = look_up(failed_steps, event, "cause");
	clue->seconds = seconds(event, "duration_ns");
}

static void read_reject(struct json_object *event, struct clue *clue)
{
	const char *term = is(event, "reason", "RDMA_FRAGS") ? "frags" :
			   is(event, "reason", "CONN_UNCOMPAT") ? "version" : "depth";

	clue->kind = look_up(rejects, event, "reason");
	clue->sent = event_number(event, "sent");
	if (clue->sent && clue->kind == CLUE_REJECT_FATAL)
		clue->kind = look_up(fatal_faults, event, "fault");
	clue->offered = event_number(event, format_text("offered_%s", term).s);
	clue->allowed = event_number(event, format_text("allowed_%s", term).s);
}

static void read_open(struct json_object *event, struct clue *clue)
{
	clue->kind = CLUE_OPENED;
	clue->stamp = event_number(event, "peer_stamp");
	clue->dialled = event_number(event, "dialled");
	clue->mtu = event_number(event, "mtu");
	clue->port_mtu = event_number(event, "port_mtu");
}

static void read_restart(struct json_object *event, struct clue *clue)
{
	clue->kind = CLUE_RESTARTED;
	clue->stamp = event_number(event, "new_stamp");
}

static void read_error(struct json_object *event, struct clue *clue)
{
	clue->kind = look_up(statuses, event, "status");
	if (is(event, "opcode", "REG_MR"))
		clue->kind = CLUE_REGISTRATION;
	clue->bytes = event_number(event, "bytes");
	clue->mtu = event_number(event, "mtu");
	clue->port_mtu = event_number(event, "port_mtu");
	clue->silent = seconds(event, "silent_ns");
}

static void read_timeout(struct json_object *event, struct clue *clue)
{
	clue->kind = look_up(stages, event, "stage");
	clue->seconds = seconds(event, "age_ns");
	clue->silent = seconds(event, "silent_ns");
	/* Of a bulk transfer, it may be the small request or the data that is stuck. */
	if (is(event, "stage", "wire") && is(event, "msg_type", "IMMEDIATE"))
		clue->bytes = event_number(event, "bytes") + O2IB_PAYLOAD_AT;
}

/* A sink sends only its request, so it shows nothing of what this end can send. */
static void read_done(struct json_object *event, struct clue *clue)
{
	clue->kind = CLUE_DELIVERED;
	clue->seconds = seconds(event, "wire_ns");
	if (is(event, "msg_type", "IMMEDIATE"))
		clue->bytes = event_number(event, "bytes") + O2IB_PAYLOAD_AT;
	else if (is(event, "msg_type", "PUT_REQ") || is(event, "msg_type", "GET_DONE"))
		clue->bytes = event_number(event, "bytes");
}

/* A close counts the messages that it fails. One that the peer declines is no fault. */
static void read_fail(struct json_object *event, struct clue *clue)
{
	if (is(event, "stage", "connection"))
		clue->kind = CLUE_MESSAGES_FAILED;
	else if (!is(event, "cause", "none"))
		clue->count = 0;
}

static void read_close(struct json_object *event, struct clue *clue)
{
	clue->kind = look_up(closes, event, "cause");
	if (clue->kind == CLUE_CLOSED && !event_number(event, "was_open"))
		clue->kind = CLUE_ATTEMPT_FAILED;
	/* The failed completion has an event of its own, and it says more. */
	if (clue->kind == CLUE_LOCAL_ERROR && !is(event, "first_status", "SUCCESS"))
		clue->kind = CLUE_CLOSED;
}

static void read_pace(struct json_object *event, struct clue *clue)
{
	struct pace pace = pace_of_event(event);

	clue_set_pace(clue, &pace);
}

static const struct reader {
	const char *event;
	void (*read)(struct json_object *event, struct clue *clue);
	enum clue_kind kind;
} readers[] = {
	{ "o2ib_msg_done", read_done, CLUE_NOTE },
	{ "o2ib_msg_fail", read_fail, CLUE_NOTE },
	{ "o2ib_link_change", read_link, CLUE_NOTE },
	{ "o2ib_conn_step", read_step, CLUE_NOTE },
	{ "o2ib_conn_reject", read_reject, CLUE_NOTE },
	{ "o2ib_conn_open", read_open, CLUE_NOTE },
	{ "o2ib_conn_error", read_error, CLUE_NOTE },
	{ "o2ib_conn_close", read_close, CLUE_NOTE },
	{ "o2ib_peer_restart", read_restart, CLUE_NOTE },
	{ "o2ib_timeout", read_timeout, CLUE_NOTE },
	{ "o2ib_conn_pace", read_pace, CLUE_NOTE },
	{ "o2ib_mr_pool_fail", NULL, CLUE_POOL_FAILED },
	{ "o2ib_fastreg_fail", NULL, CLUE_REGISTRATION },
	{ "o2ib_bad_message", NULL, CLUE_BAD_MESSAGE },
	/* It may be no device of ours; a link's change says so if it is. */
	{ "o2ib_device_change", NULL, CLUE_NOTE },
};

static size_t add_count(struct clue *clues, size_t count, enum clue_kind kind, __u32 times,
			const char *what)
{
	if (!times)
		return count;
	clues[count] = clues[0];
	clues[count].kind = kind;
	clues[count].count = times;
	clues[count].text = cli_need(strdup(format_text("%s: %u", what, times).s));
	return count + 1;
}

/* Every close flushes the posted receives, so that matters only after an error. */
static size_t add_consequences(struct json_object *close, struct clue *clues)
{
	size_t count = 1;

	if (event_number(close, "was_open") && clue_weight(clues) > WEIGHT_ORDERLY)
		count = add_count(clues, count, CLUE_FLUSH, event_number(close, "flushes"),
				  "work requests flushed");
	return add_count(clues, count, CLUE_MESSAGES_FAILED, event_number(close, "aborted"),
			 "messages failed by the close");
}

size_t clues_from_event(struct json_object *event, struct clue clues[CLUES_PER_EVENT])
{
	const struct reader *reader = readers;

	while (!is(event, "event", reader->event))
		if (++reader == readers + ARRAY_SIZE(readers))
			return 0;

	clues[0] = (struct clue) {
		.time = seconds(event, "unix_ns"),
		.kind = reader->kind,
		.local = event_nid(event, "local"),
		.peer = event_nid(event, "peer"),
		.count = 1,
		.conn = event_number(event, "conn"),
		.qp = event_number(event, "qp_num"),
		.peer_qp = event_number(event, "peer_qp_num"),
		.cookie = event_number(event, "cookie"),
	};
	if (reader->read)
		reader->read(event, clues);
	if (!clues[0].count)
		return 0;
	clues[0].text = event_sentence(event);
	return reader->read == read_close ? add_consequences(event, clues) : 1;
}
