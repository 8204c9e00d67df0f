// SPDX-License-Identifier: GPL-2.0
/* What a ping found, in words and as JSON. */
#include <arpa/inet.h>
#include <math.h>
#include <stdio.h>

#include "common/cli.h"
#include "common/jsonout.h"
#include "ping.h"

static const char *const steps[PING_STEPS] = { "local", "address", "route", "handshake", "ping" };

bool ping_fail(struct ping *ping, const char *format, ...)
{
	FORMAT_ARGUMENTS(ping->failure, format);
	return false;
}

/* FATAL does not say why. Without a stamp, the peer never got as far as an interface. */
static const char *explain_fatal(const struct ping *ping, const struct o2ib_reject *answer)
{
	if (answer->stamp)
		return "the peer has that NID, but the request came in on another rail or has terms that it cannot take; run 'o2ibctl doctor' there";
	if (ping->source_port >= IPPORT_RESERVED)
		return "the peer requires a privileged source port, or has no such NID there; run this as root, or set require_privileged_port=0 there to let any user in";
	return "the peer listens, but has no such NID on the interface that took the request; check the network's number, and run 'o2ibctl doctor' there";
}

static const char *explain(const struct ping *ping, const struct o2ib_reject *answer)
{
	switch (answer->reason) {
	case O2IB_REJ_FATAL:
		return explain_fatal(ping, answer);
	case O2IB_REJ_NO_LISTENER:
		return "nothing listens on that port of the peer; add its net with 'lnetctl net add', or give its 'service' with --port";
	case O2IB_REJ_EARLY:
		return "the peer's interface is still starting; try again";
	case O2IB_REJ_NO_RESOURCES:
		return "the peer could not make a connection's queues; check its memory, and run 'o2ibctl doctor' there";
	case O2IB_REJ_MSG_QUEUE_SIZE:
	case O2IB_REJ_RDMA_FRAGS:
	case O2IB_REJ_CONN_UNCOMPAT:
		return "the peer names no terms that both ends can take; check its peer_credits and its release";
	case O2IB_REJ_UNREADABLE:
		return "what listens on that port does not speak o2ib; give the peer's 'service' with --port";
	default:
		return "the peer's kernel log may say why";
	}
}

bool ping_fail_rejected(struct ping *ping)
{
	const struct o2ib_reject *answer = &ping->rejects[ping->reject_count - 1].answer;

	return ping_fail(ping, "rejected with %s: %s", o2ib_reject_name(answer->reason),
			 explain(ping, answer));
}

/* Only a reject that has the peer's stamp has its limits. */
static bool has_limits(const struct ping_reject *reject)
{
	return reject->answer.stamp && reject->answer.allowed.version == O2IB_VERSION;
}

static struct text terms_text(const struct o2ib_terms *terms)
{
	return format_text("version %#x, depth %u, %u fragments, %u-byte messages",
			   terms->version, terms->depth, terms->frags, terms->msg_size);
}

static const char *source_text(const struct ping *ping)
{
	return ping->source ? inet_ntoa((struct in_addr) { ping->source }) : NULL;
}

static void print_reject(const struct ping_reject *reject)
{
	printf("rejected    %s (CM status %d)\n", o2ib_reject_name(reject->answer.reason),
	       reject->cm_status);
	printf("  offered   %s\n", terms_text(&reject->offered).s);
	if (has_limits(reject))
		printf("  allowed   %s\n", terms_text(&reject->answer.allowed).s);
}

static void print_connection(const struct ping *ping)
{
	printf("connected   address %s, route %s, handshake %s\n",
	       format_duration(ping->seconds[PING_ADDRESS]).s,
	       format_duration(ping->seconds[PING_ROUTE]).s,
	       format_duration(ping->seconds[PING_HANDSHAKE]).s);
	printf("agreed      %s%s\n", terms_text(&ping->terms).s,
	       ping->mtu ? format_text(", MTU %u", ping->mtu).s : "");
	printf("peer        %s, stamp %llu\n", ping->features ? "this driver" : "stock's driver",
	       ping->peer.stamp);
}

static void print_answer(const struct ping *ping)
{
	const struct ping_info *info = &ping->info;

	printf("round trip  %s\n", format_duration(ping->seconds[PING_LNET]).s);
	printf("LNet        multi-rail %s, discovery %s, routing %s\n",
	       info->features & PING_MULTI_RAIL ? "on" : "off",
	       info->features & PING_DISCOVERY ? "on" : "off",
	       info->features & PING_NOT_A_ROUTER ? "off" : "on");
	for (size_t i = 0; i < info->count; i++)
		printf("%-12s%s %s\n", i ? "" : "NIDs", info->nids[i].name.s, info->nids[i].status);
	if (info->cut)
		puts("            and more, which are left out");
}

static void print_text(const struct ping *ping)
{
	if (ping->source_port) {
		printf("to          %s, port %u\n", format_nid(ping->target).s, ping->service);
		printf("from        %s, port %u, on %s/%u, as %s\n", source_text(ping),
		       ping->source_port, ping->device.s, ping->device_port,
		       format_nid(ping->self.nid).s);
	}
	for (size_t i = 0; i < ping->reject_count; i++)
		print_reject(&ping->rejects[i]);
	if (ping->connected)
		print_connection(ping);
	if (ping->step == PING_STEPS)
		print_answer(ping);
}

static void add_terms(struct json_object *parent, const char *key, const struct o2ib_terms *terms)
{
	struct json_object *object;

	if (!terms) {
		jsonout_string(parent, key, NULL);
		return;
	}
	object = jsonout_object(parent, key);
	jsonout_uint(object, "version", terms->version);
	jsonout_uint(object, "depth", terms->depth);
	jsonout_uint(object, "frags", terms->frags);
	jsonout_uint(object, "msg_size", terms->msg_size);
}

/* 0 stands for a number that is not known. */
static void add_known(struct json_object *parent, const char *key, u64 value)
{
	if (value)
		jsonout_uint(parent, key, value);
	else
		jsonout_string(parent, key, NULL);
}

static void add_handshake(struct json_object *root, const struct ping *ping)
{
	struct json_object *array = jsonout_array(root, "rejects");

	for (size_t i = 0; i < ping->reject_count; i++) {
		const struct ping_reject *reject = &ping->rejects[i];
		struct json_object *object = jsonout_append(array);

		jsonout_string(object, "reason", o2ib_reject_name(reject->answer.reason));
		jsonout_int(object, "cm_status", reject->cm_status);
		add_terms(object, "offered", &reject->offered);
		add_terms(object, "allowed", has_limits(reject) ? &reject->answer.allowed : NULL);
	}
	jsonout_bool(root, "connected", ping->connected);
	add_terms(root, "agreed", ping->connected ? &ping->terms : NULL);
	add_known(root, "mtu", ping->mtu);
	jsonout_string(root, "peer_driver",
		       !ping->connected ? NULL : ping->features ? "this" : "stock");
	add_known(root, "peer_stamp", ping->peer.stamp);
}

static void add_answer(struct json_object *lnet, const struct ping_info *info)
{
	struct json_object *array = jsonout_array(lnet, "nids");

	for (size_t i = 0; i < info->count; i++) {
		struct json_object *object = jsonout_append(array);

		jsonout_string(object, "nid", info->nids[i].name.s);
		jsonout_string(object, "status", info->nids[i].status);
	}
	jsonout_bool(lnet, "more_nids", info->cut);
	jsonout_bool(lnet, "multi_rail", info->features & PING_MULTI_RAIL);
	jsonout_bool(lnet, "discovery", info->features & PING_DISCOVERY);
	jsonout_bool(lnet, "routing", !(info->features & PING_NOT_A_ROUTER));
}

static void print_json(const struct ping *ping)
{
	struct json_object *root = jsonout_new();
	bool ok = ping->step == PING_STEPS;

	jsonout_bool(root, "ok", ok);
	jsonout_string(root, "failed_step", ok ? NULL : steps[ping->step]);
	jsonout_string(root, "error", ok ? NULL : ping->failure);
	jsonout_string(root, "peer_nid", format_nid(ping->target).s);
	jsonout_uint(root, "peer_port", ping->service);
	jsonout_nid(root, "claimed_nid", ping->self.nid);
	jsonout_string(root, "source_address", source_text(ping));
	add_known(root, "source_port", ping->source_port);
	jsonout_string(root, "device", ping->device.s[0] ? ping->device.s : NULL);
	add_known(root, "port", ping->device_port);
	for (enum ping_step step = PING_ADDRESS; step < PING_STEPS; step++)
		jsonout_real(root, format_text("%s_seconds", steps[step]).s,
			     step < ping->step ? ping->seconds[step] : NAN, 6);
	add_handshake(root, ping);
	if (ok)
		add_answer(jsonout_object(root, "lnet"), &ping->info);
	else
		jsonout_string(root, "lnet", NULL);
	jsonout_print(root);
}

int ping_report(const struct ping *ping)
{
	int status;

	(ping->json ? print_json : print_text)(ping);
	status = cli_flush();
	if (status || ping->step == PING_STEPS)
		return status;
	return cli_fail("%s step: %s", steps[ping->step], ping->failure);
}
