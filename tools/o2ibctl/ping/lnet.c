// SPDX-License-Identifier: GPL-2.0
/*
 * LNet's ping: a GET on its reserved portal. It goes as a GET_REQ, which the
 * peer's driver answers on the same connection. The REPLY to an IMMEDIATE would
 * be sent to the claimed NID, over any connection or a new one, and failing to
 * reach that NID would cost the peer's own interface some health.
 */
#include <errno.h>

#include "o2ib_load.h"
#include "ping.h"

#define LUSTRE_PID	12345
#define PING_MATCH_BITS	(1ULL << 63)

/* The part of LNet's header that belongs to a GET. */
struct get {
	u8 handle[16];
	__le64 match_bits;
	__le32 portal;
	__le32 offset;
	__le32 sink_length;
} __packed;

static int send_message(const struct ping *ping, struct link *link, struct o2ib_msg msg)
{
	u64 bytes[O2IB_MSG_SIZE / sizeof(u64)];

	msg.terms = ping->terms;
	msg.src = ping->self;
	msg.dst = ping->peer;
	return link_send(link, bytes, o2ib_encode(&msg, bytes));
}

static int send_get(const struct ping *ping, struct link *link, u64 cookie, u32 len)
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
		.sink_length = __cpu_to_le32(len),
	};
	u8 frag[O2IB_FRAG_SIZE];
	struct o2ib_msg msg = {
		.type = O2IB_MSG_GET_REQ,
		.header = &header,
		.cookie = cookie,
		.desc = { .key = link->sink->rkey, .nfrags = 1, .frags = frag },
	};

	memcpy(header.rest, &get, sizeof(get));
	o2ib_frag_put(frag, (struct o2ib_frag) { (uintptr_t)link->sink->addr, len });
	memset(link->sink->addr, 0, len);
	return send_message(ping, link, msg);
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

static bool fail_bad(struct ping *ping, enum o2ib_fault fault)
{
	return ping_fail(ping, "the peer sent a bad message (%s); check its driver",
			 o2ib_fault_name(fault));
}

static bool fail_unanswered(struct ping *ping, const struct link *link,
			    const struct link_news *news)
{
	if (news->kind == LINK_EVENT)
		return ping_fail(ping, "the connection ended (%s) before LNet answered; read the peer's kernel log",
				 rdma_event_str(news->event));
	if (news->kind == LINK_BROKEN)
		return ping_fail(ping, "the connection broke (%s) before LNet answered; check the fabric for loss",
				 o2ib_wc_status_name(news->status));
	if (link->delivered < link->sends)
		return ping_fail(ping, "the peer's adapter did not take the ping in %u s; check the fabric for loss",
				 ping->timeout);
	return ping_fail(ping, "the ping was delivered, but no LNet answered in %u s; it may be stalled, so read the peer's kernel log",
			 ping->timeout);
}

static bool fail_refused(struct ping *ping, int status)
{
	if (status != -ENODATA)
		return ping_fail(ping, "the peer could not answer (error %d); read its kernel log",
				 status);
	return ping_fail(ping, "the handshake works, but no LNet answered; %s",
			 o2ib_nid_net(ping->target) == O2IB_LOAD_DEFAULT_NET ?
			 "that is as expected of 'o2ibctl load --listen', which has none" :
			 "the peer has none behind that NID, or its LNet dropped the ping");
}

/* Gets the first *@len bytes of the answer into the sink, and sets how many came. */
static bool fetch(struct ping *ping, struct link *link, u32 *len)
{
	u64 cookie = link->sends + 1;
	double start = clock_seconds(CLOCK_MONOTONIC);
	struct o2ib_msg msg = {};
	struct link_news news;

	if (send_get(ping, link, cookie, *len))
		return ping_fail(ping, "cannot send the ping (%m); see 'o2ibctl doctor'");
	while (msg.type != O2IB_MSG_GET_DONE) {
		enum o2ib_fault fault;

		link_wait(link, start + ping->timeout, &news);
		if (news.kind == LINK_SENT)
			continue;
		if (news.kind != LINK_RECEIVED)
			return fail_unanswered(ping, link, &news);
		fault = read_message(ping, &news, &msg);
		if (fault)
			return fail_bad(ping, fault);
	}
	ping->seconds[PING_LNET] = clock_seconds(CLOCK_MONOTONIC) - start;
	if (msg.cookie != cookie)
		return fail_bad(ping, O2IB_FAULT_COOKIE);
	if (msg.status > (s32)*len)
		return fail_bad(ping, O2IB_FAULT_COUNT);
	*len = msg.status;
	return msg.status >= 0 || fail_refused(ping, msg.status);
}

/* Stock loses a reply that is shorter than the sink, so the size comes first. */
static bool read_answer(struct ping *ping, struct link *link)
{
	u8 answer[PING_INFO_MAX];
	u32 len = PING_INFO_MIN;

	if (!fetch(ping, link, &len))
		return false;
	len = ping_info_size(link->sink->addr);
	if (len && !fetch(ping, link, &len))
		return false;
	/* The peer can still write to the sink. */
	memcpy(answer, link->sink->addr, len);
	return ping_info_decode(answer, len, &ping->info) ||
	       ping_fail(ping, "the peer's answer is not a list of NIDs; check its LNet");
}

/*
 * If the peer saw the disconnect before the acknowledgement of its answer, its
 * LNet would count a failure: one more trip puts them in order. And once it has
 * confirmed the disconnect, the next ping cannot meet this connection there.
 */
static void take_leave(const struct ping *ping, struct link *link)
{
	struct o2ib_msg noop = { .type = O2IB_MSG_NOOP };
	double deadline = clock_seconds(CLOCK_MONOTONIC) + ping->timeout;
	struct link_news news;

	if (send_message(ping, link, noop))
		return;
	do {
		link_wait(link, deadline, &news);
		if (news.kind == LINK_SENT && link->delivered == link->sends)
			rdma_disconnect(link->id);
	} while (news.kind == LINK_RECEIVED || news.kind == LINK_SENT);
}

void ping_ask(struct ping *ping, struct link *link)
{
	ping->step = PING_LNET;
	if (!read_answer(ping, link))
		return;
	ping->step = PING_STEPS;
	take_leave(ping, link);
}
