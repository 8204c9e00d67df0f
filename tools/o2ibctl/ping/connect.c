// SPDX-License-Identifier: GPL-2.0
/* The initiator's side of the handshake, as the driver does it. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/driver.h"
#include "lnd/proto/credits.h"
#include "o2ibctl/address.h"
#include "ping.h"

#define CM_NO_LISTENER	8
#define CM_STALE	10
#define CM_CONSUMER	28

#define PAUSE_US	20000

/*
 * A peer that meets a known NID with another stamp closes that NID's
 * connections. So a ping never uses this node's NID, but one in 127/8, which no
 * node has: LNet skips loopback devices. A call to it would not leave the peer.
 * The stamp is fixed, so pings do not end each other.
 */
static struct o2ib_end harmless_identity(const struct ping *ping)
{
	u32 addr = (u32)IN_LOOPBACKNET << 24 | (ntohl(ping->source) & 0xffffff);

	return (struct o2ib_end) { .nid = o2ib_nid(o2ib_nid_net(ping->target), addr), .stamp = 1 };
}

static struct sockaddr_in peer_address(const struct ping *ping)
{
	return (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = htons(ping->service),
		.sin_addr.s_addr = htonl(o2ib_nid_addr(ping->target)),
	};
}

/*
 * Stock drops a connection that is opening when the last one of that NID closes,
 * so pings of one peer take turns. The lock is a socket's name, held until exit.
 * Anybody can take it, so the wait is bounded.
 */
static void take_turn(const struct ping *ping)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	double deadline = clock_seconds(CLOCK_MONOTONIC) + ping->timeout;

	snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "o2ibctl-ping-%llx-%llx",
		 ping->self.nid, ping->target);
	while (fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof(name)) && errno == EADDRINUSE &&
	       clock_seconds(CLOCK_MONOTONIC) < deadline)
		usleep(PAUSE_US);
}

static bool prepare(struct ping *ping, struct link *link)
{
	ping->step = PING_LOCAL;
	if (link_open(link))
		return ping_fail(ping, "cannot use RDMA from user space (%m); it needs an RDMA device, its libibverbs provider, 'modprobe rdma_ucm', and access to /dev/infiniband");
	if (link_bind(link, ping->source, ping->service) || !link->id->verbs)
		return ping_fail(ping, "no RDMA device has the address %s; name one that does with --source, or see 'o2ibctl doctor'",
				 inet_ntoa((struct in_addr) { ping->source }));
	ping->device = format_text("%s", ibv_get_device_name(link->id->verbs->device));
	make_printable(ping->device.s);
	ping->device_port = link->id->port_num;
	ping->source_port = ntohs(rdma_get_src_port(link->id));
	return true;
}

/* A message can come before the event that says that the connection is up. */
static void await_event(struct ping *ping, struct link *link, double start, struct link_news *news)
{
	do {
		link_wait(link, start + ping->timeout, news);
	} while (news->kind == LINK_RECEIVED);
	ping->seconds[ping->step] = clock_seconds(CLOCK_MONOTONIC) - start;
}

static bool is_event(const struct link_news *news, enum rdma_cm_event_type event)
{
	return news->kind == LINK_EVENT && news->event == event;
}

static bool resolve(struct ping *ping, struct link *link)
{
	struct sockaddr_in peer = peer_address(ping);
	int ms = (int)ping->timeout * 1000;
	struct link_news news = {};
	double start = clock_seconds(CLOCK_MONOTONIC);

	ping->step = PING_ADDRESS;
	if (!rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&peer, ms))
		await_event(ping, link, start, &news);
	if (!is_event(&news, RDMA_CM_EVENT_ADDR_RESOLVED))
		return ping_fail(ping, "%s does not answer ARP from %s; check that the peer is up and has that address, and both links",
				 inet_ntoa(peer.sin_addr), ping->device.s);

	ping->step = PING_ROUTE;
	start = clock_seconds(CLOCK_MONOTONIC);
	if (!rdma_resolve_route(link->id, ms))
		await_event(ping, link, start, &news);
	if (!is_event(&news, RDMA_CM_EVENT_ROUTE_RESOLVED))
		return ping_fail(ping, "no RDMA path leads from %s to the peer; check the port's state, the subnet manager and the partition keys",
				 ping->device.s);
	return true;
}

/* Leaves the outcome in @news. */
static bool call_peer(struct ping *ping, struct link *link, const struct o2ib_offer *offer,
		      struct link_news *news)
{
	struct o2ib_msg hello = {
		.type = O2IB_MSG_CONNREQ,
		/* A ping writes no reply, so this costs nothing. Its echo tells the drivers apart. */
		.credits = o2ib_features_byte(O2IB_FEATURE_WHOLE_REPLIES),
		.terms = offer->terms,
		.src = ping->self,
		.dst = { ping->target, offer->stamp },
	};
	u64 bytes[O2IB_HELLO_SIZE / sizeof(u64)];
	struct rdma_conn_param param = {
		.private_data = bytes,
		.private_data_len = o2ib_encode(&hello, bytes),
		.flow_control = 1,
		.retry_count = O2IB_DEFAULT_RETRY_COUNT,
		.rnr_retry_count = O2IB_DEFAULT_RNR_RETRY_COUNT,
	};
	double start;

	ping->step = PING_HANDSHAKE;
	if (link_make_queues(link, o2ib_receives_for(offer->terms.depth), PING_INFO_MAX))
		return ping_fail(ping, "cannot make queues of depth %u on %s (%m); lower --depth, or raise 'ulimit -l'",
				 offer->terms.depth, ping->device.s);
	start = clock_seconds(CLOCK_MONOTONIC);
	if (!rdma_connect(link->id, &param)) {
		await_event(ping, link, start, news);
		return true;
	}
	/* Soft-iWARP makes its TCP connection within the call. */
	*news = (struct link_news) {
		.kind = LINK_EVENT, .event = RDMA_CM_EVENT_REJECTED, .status = -errno,
	};
	return errno == ECONNREFUSED ||
	       ping_fail(ping, "cannot send the request (%m); see 'o2ibctl doctor'");
}

/* iWARP gives an errno where InfiniBand and RoCE give a reason. */
static struct o2ib_reject read_reject(const struct link_news *news)
{
	struct o2ib_reject reject = { .reason = O2IB_REJ_CM_OTHER };

	if (news->len && (news->status == CM_CONSUMER || news->status < 0))
		o2ib_reject_decode(news->bytes, news->len, &reject);
	else if (news->status == CM_NO_LISTENER || news->status == -ECONNREFUSED)
		reject.reason = O2IB_REJ_NO_LISTENER;
	else if (news->status == CM_STALE)
		reject.reason = O2IB_REJ_CM_STALE;
	return reject;
}

/* Returns whether to try again, with @offer as it is now. */
static bool learn(struct ping *ping, struct o2ib_offer *offer, const struct link_news *news)
{
	struct ping_reject *reject = &ping->rejects[ping->reject_count++];

	*reject = (struct ping_reject) { offer->terms, read_reject(news), news->status };
	if (ping->reject_count < PING_ATTEMPTS_MAX &&
	    o2ib_offer_amend(offer, &reject->answer, ping->depth))
		return true;
	return ping_fail_rejected(ping);
}

static bool finish(struct ping *ping, struct link *link, const struct o2ib_terms *offered,
		   const struct link_news *news)
{
	enum o2ib_fault fault;
	struct o2ib_msg ack;

	if (news->kind == LINK_SILENCE || is_event(news, RDMA_CM_EVENT_UNREACHABLE))
		return ping_fail(ping, "the peer's address is known, but the request got no answer; check its RDMA device, which of its rails answers ARP, and any filter on the way");
	if (!is_event(news, RDMA_CM_EVENT_ESTABLISHED))
		return ping_fail(ping, "connecting ended with %s, status %d; read the kernel's log at both ends",
				 news->kind == LINK_EVENT ? rdma_event_str(news->event) :
							    "a failed completion", news->status);
	fault = o2ib_decode(news->bytes, news->len, &ack) ?:
		o2ib_judge_ack(&ack, offered, &ping->self);
	if (fault)
		return ping_fail(ping, "the peer accepted with a bad CONNACK (%s); check what listens on its port %u",
				 o2ib_fault_name(fault), ping->service);

	ping->connected = true;
	ping->peer = (struct o2ib_end) { ping->target, ack.src.stamp };
	ping->terms = ack.terms;
	ping->features = o2ib_features_of(&ack);
	ping->mtu = link_mtu(link);
	return true;
}

/* lnetctl gives a net its own peer_credits, and the driver offers those. 0 if it has no such net. */
static u16 depth_of_net(const struct ping *ping)
{
	u64 own = o2ib_nid(o2ib_nid_net(ping->target), ntohl(ping->source));
	struct driver_table ifaces;
	u16 depth = 0;

	driver_read(O2IB_CMD_IFACES, &ifaces);
	for (size_t i = 0; i < ifaces.count; i++)
		if (o2ib_nid_net(ifaces.rows[i].nid) == o2ib_nid_net(own) &&
		    (!depth || ifaces.rows[i].nid == own))
			depth = ifaces.rows[i].depth;
	free(ifaces.rows);
	return depth;
}

bool ping_connect(struct ping *ping, struct link *link)
{
	struct o2ib_offer offer = {};
	struct link_news news = {};
	struct text problem;

	if (!ping->source && !address_towards(peer_address(ping).sin_addr.s_addr, ping->service,
					      &ping->source, &problem))
		return ping_fail(ping, "%s", problem.s);
	ping->depth = ping->depth ?: depth_of_net(ping) ?: ping->module_depth;
	ping->self = harmless_identity(ping);
	take_turn(ping);
	o2ib_offer_renew(&offer, ping->depth);
	for (;;) {
		if (!prepare(ping, link) || !resolve(ping, link) ||
		    !call_peer(ping, link, &offer, &news))
			return false;
		if (!is_event(&news, RDMA_CM_EVENT_REJECTED))
			return finish(ping, link, &offer.terms, &news);
		if (!learn(ping, &offer, &news))
			return false;
		link_close(link);
		usleep(PAUSE_US);
	}
}
