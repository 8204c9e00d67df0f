// SPDX-License-Identifier: GPL-2.0
/* Events in plain words. */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clue.h"
#include "common/cli.h"
#include "common/format.h"
#include "common/recorder/event.h"
#include "slow.h"

/*
 * An event gets the first form that fits it. {field} stands for that field's
 * value. A part in [] is left out if a field in it is 0, null or "none".
 */
static const struct form {
	const char *event;
	const char *key, *value;	/* a condition, if any */
	const char *words;
} forms[] = {
	{ "o2ib_msg_done", NULL, NULL,
	  "{msg_type} of {bytes} bytes done[ in {duration_ns}][, {wire_ns} of it on the wire]" },
#define TERMS									\
	"[; offered version {offered_version}][, depth {offered_depth}]"	\
	"[, {offered_frags} fragments][, {offered_msg_size}-byte messages]"	\
	"[; allowed version {allowed_version}][, depth {allowed_depth}]"	\
	"[, {allowed_frags} fragments][, {allowed_msg_size}-byte messages]"
	{ "o2ib_conn_reject", "sent", "1",
	  "rejected the peer's request[ for {local}]: {reason}[ ({fault})][; it arrived at {arrived}][ on {device}]"
	  TERMS },
	{ "o2ib_conn_reject", NULL, NULL,
	  "the peer rejected our request: {reason}[ (CM status {cm_status})]" TERMS },
	{ "o2ib_conn_step", "cause", "none",
	  "{step} step done in {duration_ns}[, on {device} port {port}]" },
	{ "o2ib_conn_step", "cause", "rejected",
	  "{step} step ended in a reject after {duration_ns}[, from {local}][ on {device} port {port}]" },
	{ "o2ib_conn_step", NULL, NULL,
	  "{step} step failed after {duration_ns}: {cause}[ ({error})][, from {local}][ on {device} port {port}]" },
#define AGREED "[ on {device} port {port}]: depth {depth}, {frags} fragments[, path MTU {mtu}]"
	{ "o2ib_conn_open", "dialled", "1", "connection {conn} opened" AGREED },
	{ "o2ib_conn_open", NULL, NULL, "connection {conn} accepted" AGREED },
#define FAILED									\
	"first error on connection {conn}: {opcode}[ for {msg_type}][ of {bytes} bytes] ended in {status}"
#define DETAILS "[, vendor code {vendor_err}][; path MTU {mtu}][; peer last heard {silent_ns} before]"
	{ "o2ib_conn_error", "status", "RETRY_EXC_ERR", FAILED " (never acknowledged)" DETAILS },
	{ "o2ib_conn_error", "status", "RNR_RETRY_EXC_ERR", FAILED " (receiver not ready)" DETAILS },
	{ "o2ib_conn_error", NULL, NULL, FAILED DETAILS },
	{ "o2ib_conn_close", "was_open", "0",
	  "attempt {conn} ended after {lifetime_ns}: {cause}[ ({error})]" },
	{ "o2ib_conn_close", NULL, NULL,
	  "connection {conn} closed by {closer} after {lifetime_ns}: {cause}[ ({error})]; messages aborted: {aborted}[, flushes: {flushes}]" },
	{ "o2ib_timeout", "stage", "connection",
	  "{msg_type} of {bytes} bytes timed out in stage connection after {age_ns} (limit {limit_ns})" },
	{ "o2ib_timeout", NULL, NULL,
	  "{msg_type} of {bytes} bytes timed out in stage {stage} after {age_ns} (limit {limit_ns}); credits: {send_credits} send, {reserved_credits} reserved, {owed_credits} owed[; peer last heard {silent_ns} before]" },
	{ "o2ib_msg_fail", NULL, NULL,
	  "{msg_type} of {bytes} bytes failed in stage {stage} ({error}); health status {health}" },
	{ "o2ib_peer_restart", NULL, NULL,
	  "the peer has restarted: its stamp was {old_stamp}, and is {new_stamp}" },
	{ "o2ib_bad_message", NULL, NULL, "bad message: {fault}, type {msg_type}, {length} bytes" },
	{ "o2ib_fastreg_fail", NULL, NULL,
	  "could not register {length} bytes, {mapped} of {asked} entries mapped[: {misfit}][ at byte {gap_at}][ ({error})][, {status}]" },
	{ "o2ib_mr_pool_fail", NULL, NULL,
	  "the pool of {device} could not grow by {count} regions; {in_use} of {size} in use" },
	{ "o2ib_link_change", NULL, NULL, "interface {local}: {change}[, on {device}]" },
	{ "o2ib_device_change", NULL, NULL, "device {device}[ port {port}]: {change}" },
};

static const char *plain_value(struct json_object *event, const char *key)
{
	return json_object_get_string(json_object_object_get(event, key)) ?: "unknown";
}

/* @at is just past a '{'. */
static struct text key_at(const char *at)
{
	return format_text("%.*s", (int)strcspn(at, "}"), at);
}

static struct text value_of(struct json_object *event, const char *key)
{
	const char *value = plain_value(event, key);
	int error = json_object_get_int(json_object_object_get(event, key));

	if (strstr(key, "_ns"))
		return format_duration((double)event_number(event, key) / NSEC_PER_SEC);
	if (strstr(key, "version") || !strcmp(key, "vendor_err"))
		return format_text("%#llx", event_number(event, key));
	if (!strcmp(key, "error") && error < 0 && error > -4096)
		return format_text("%s", strerror(-error));
	if (!strcmp(key, "closer") && strcmp(value, "unknown"))
		return format_text("%s", !strcmp(value, "peer") ? "the peer" :
					 !strcmp(value, "fabric") ? "the fabric" : "this node");
	return format_text("%s", value);
}

/* Whether each field from @at to the next ']' has something to say. */
static bool worth_saying(struct json_object *event, const char *at)
{
	static const char *const blanks[] = { "0", "none", "unknown", "SUCCESS" };

	for (; *at != ']'; at++)
		for (size_t i = 0; *at == '{' && i < ARRAY_SIZE(blanks); i++)
			if (!strcmp(plain_value(event, key_at(at + 1).s), blanks[i]))
				return false;
	return true;
}

static char *fill(const char *words, struct json_object *event)
{
	struct memory text;
	FILE *to = memory_open(&text);

	for (const char *at = words; *at; at++) {
		if (*at == '{') {
			fputs(value_of(event, key_at(at + 1).s).s, to);
			at += strcspn(at, "}");
		} else if (*at == '[' && !worth_saying(event, at)) {
			at += strcspn(at, "]");
		} else if (*at != '[' && *at != ']') {
			fputc(*at, to);
		}
	}
	return make_printable(memory_close(&text));
}

static char *pace_sentence(struct json_object *event)
{
	struct pace pace = pace_of_event(event);

	return cli_need(strdup(format_text("%s%s%s", pace.pace ? "" : "steady again: ",
					   pace_figures(&pace).s,
					   pace.alone ? ", while other peers are well" : "").s));
}

/* The port's MTU is worth a word only where it is not the path's. */
static char *with_port_mtu(char *text, struct json_object *event)
{
	__u64 port = event_number(event, "port_mtu");
	struct memory longer;

	if (!port || port == event_number(event, "mtu"))
		return text;
	fprintf(memory_open(&longer), "%s; this node's port has MTU %llu", text, port);
	free(text);
	return memory_close(&longer);
}

char *event_sentence(struct json_object *event)
{
	if (!strcmp(event_string(event, "event"), "o2ib_conn_pace"))
		return pace_sentence(event);
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (!strcmp(form->event, event_string(event, "event")) &&
		    (!form->key || !strcmp(plain_value(event, form->key), form->value)))
			return with_port_mtu(fill(form->words, event), event);
	return event_text(event);
}
