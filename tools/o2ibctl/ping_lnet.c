// SPDX-License-Identifier: GPL-2.0
/* LNet's ping: a GET on its reserved portal, small enough to be answered in one message. */
#include "ping.h"

#define LUSTRE_PID	12345
#define PING_MATCH_BITS	(1ULL << 63)
#define HANDLE_SIZE	16
#define LOAD_NET	999

/* The part of LNet's header that belongs to a GET. A REPLY starts with the same handle. */
struct get {
	char handle[HANDLE_SIZE];
	__le64 match_bits;
	__le32 portal;
	__le32 offset;
	__le32 sink_length;
} __packed;

static const char handle[HANDLE_SIZE] = "o2ibctl ping";

static int send_message(const struct ping *ping, struct link *link, struct o2ib_msg msg)
{
	u64 bytes[O2IB_PAYLOAD_AT / sizeof(u64)];

	msg.terms = ping->terms;
	msg.src = ping->self;
	msg.dst = ping->peer;
	return link_send(link, bytes, o2ib_encode(&msg, bytes));
}

static int send_get(const struct ping *ping, struct link *link)
{
	struct o2ib_lnet_header header = {
		.dst_nid = __cpu_to_le64(ping->target),
		.src_nid = __cpu_to_le64(ping->self.nid),
		.dst_pid = __cpu_to_le32(LUSTRE_PID),
		.src_pid = __cpu_to_le32(LUSTRE_PID),
		.type = __cpu_to_le32(O2IB_LNET_GET),
	};
	struct get get = {
		.match_bits = __cpu_to_le64(PING_MATCH_BITS),
		.sink_length = __cpu_to_le32(O2IB_IMMEDIATE_MAX),
	};

	memcpy(get.handle, handle, HANDLE_SIZE);
	memcpy(header.rest, &get, sizeof(get));
	return send_message(ping, link,
			    (struct o2ib_msg) { .type = O2IB_MSG_IMMEDIATE, .header = &header });
}

static enum o2ib_fault read_message(const struct ping *ping, const struct link_news *news,
				    struct o2ib_msg *msg)
{
	enum o2ib_fault fault = o2ib_decode(news->bytes, news->len, msg);

	if (fault)
		return fault;
	if (msg->src.nid != ping->peer.nid || msg->dst.nid != ping->self.nid)
		return O2IB_FAULT_NID;
	if (msg->src.stamp != ping->peer.stamp || msg->dst.stamp != ping->self.stamp)
		return O2IB_FAULT_STAMP;
	return O2IB_FAULT_NONE;
}

static bool is_reply(const struct o2ib_msg *msg)
{
	return msg->type == O2IB_MSG_IMMEDIATE &&
	       le32_to_cpu(msg->header->type) == O2IB_LNET_REPLY &&
	       !memcmp(msg->header->rest, handle, HANDLE_SIZE);
}

static bool unanswered(struct ping *ping, const struct link_news *news, bool delivered)
{
	if (news->kind == LINK_EVENT)
		return ping_fail(ping, "the connection ended (%s) before LNet answered; read the peer's kernel log",
				 rdma_event_str(news->event));
	if (news->kind == LINK_BROKEN)
		return ping_fail(ping, "the connection broke (%s) before LNet answered; check the fabric for loss",
				 o2ib_wc_status_name(news->status));
	if (!delivered)
		return ping_fail(ping, "the peer's adapter did not take the ping in %u s; check the fabric for loss",
				 ping->timeout);
	return ping_fail(ping, "the handshake works and the ping was delivered, but no LNet answered in %u s; %s",
			 ping->timeout, o2ib_nid_net(ping->target) == LOAD_NET ?
			 "that is as expected of 'o2ibctl load --listen', which has no LNet" :
			 "LNet there is stalled or drops it, so read the peer's kernel log");
}

/*
 * If the peer saw the disconnect before the acknowledgement of its reply, its
 * LNet would count a failure. One more trip puts them in order.
 */
static void take_leave(const struct ping *ping, struct link *link, int sends)
{
	double deadline = link_now() + ping->timeout;
	struct link_news news;

	if (send_message(ping, link, (struct o2ib_msg) { .type = O2IB_MSG_NOOP, .credits = 1 }))
		return;
	do {
		link_wait(link, deadline, &news);
	} while (news.kind == LINK_RECEIVED || (news.kind == LINK_SENT && --sends));
}

bool ping_ask(struct ping *ping, struct link *link)
{
	double start = link_now();
	struct o2ib_msg msg = {};
	struct link_news news;
	bool delivered = false;

	ping->step = PING_LNET;
	if (send_get(ping, link))
		return ping_fail(ping, "cannot send the ping (%m); see 'o2ibctl doctor'");
	while (!is_reply(&msg)) {
		enum o2ib_fault fault;

		link_wait(link, start + ping->timeout, &news);
		if (news.kind == LINK_SENT) {
			delivered = true;
			continue;
		}
		if (news.kind != LINK_RECEIVED)
			return unanswered(ping, &news, delivered);
		fault = read_message(ping, &news, &msg);
		if (fault)
			return ping_fail(ping, "the peer sent a bad message (%s); check its driver",
					 o2ib_fault_name(fault));
	}
	ping->seconds[PING_LNET] = link_now() - start;
	take_leave(ping, link, delivered ? 1 : 2);
	if (!ping_info_decode(msg.payload, msg.payload_len, &ping->info))
		return ping_fail(ping, "the peer's answer is not a list of NIDs; check its LNet");
	ping->step = PING_STEPS;
	return true;
}
