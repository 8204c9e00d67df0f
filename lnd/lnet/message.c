// SPDX-License-Identifier: GPL-2.0
/* LNet's messages, to and from the engine. */
#include <linux/nospec.h>

#include "lnd.h"

static_assert(sizeof(struct lnet_hdr_nid4) == sizeof(struct o2ib_lnet_header));
static_assert(LNET_MTU == O2IB_PAYLOAD_MAX);

static const enum lnet_msg_hstatus health_for[] = {
	[O2IB_BLAME_NOBODY] = LNET_MSG_STATUS_OK,
	[O2IB_BLAME_LOCAL_DROPPED] = LNET_MSG_STATUS_LOCAL_DROPPED,
	[O2IB_BLAME_PEER_DROPPED] = LNET_MSG_STATUS_REMOTE_DROPPED,
	[O2IB_BLAME_PEER_ERROR] = LNET_MSG_STATUS_REMOTE_ERROR,
	[O2IB_BLAME_PEER_TIMEOUT] = LNET_MSG_STATUS_REMOTE_TIMEOUT,
	[O2IB_BLAME_NETWORK] = LNET_MSG_STATUS_NETWORK_TIMEOUT,
};

/* The portals are part of Lustre's wire protocol. An OST's replies all come to one. */
static const u8 service_at[] = {
	[4] = O2IB_SERVICE_OST_IO,
	[6 ... 8] = O2IB_SERVICE_OST_IO,
	[10] = O2IB_SERVICE_METADATA,
	[12 ... 14] = O2IB_SERVICE_METADATA,
	[15 ... 18] = O2IB_SERVICE_LOCKS,
	[22 ... 24] = O2IB_SERVICE_METADATA,
	[25 ... 27] = O2IB_SERVICE_MANAGEMENT,
	[28] = O2IB_SERVICE_OST_IO,
	[29 ... 32] = O2IB_SERVICE_METADATA,
	[33] = O2IB_SERVICE_MANAGEMENT,
};

/* An ACK or a REPLY names no portal, so a GET counts the bytes that it asks for. */
static __always_inline void count_service(struct lnet_ni *ni, const struct lnet_hdr *hdr, bool sent)
{
	bool get = hdr->type == LNET_MSG_GET;
	u32 portal, bytes;

	if (!get && hdr->type != LNET_MSG_PUT)
		return;
	/* Until LNet has parsed it, this part is as on the wire. */
	portal = le32_to_cpu((__force __le32)(get ? hdr->msg.get.ptl_index : hdr->msg.put.ptl_index));
	bytes = get ? le32_to_cpu((__force __le32)hdr->msg.get.sink_length) : hdr->payload_length;
	o2ib_count_service(ni->ni_data,
			   portal < ARRAY_SIZE(service_at) ?
			   service_at[array_index_nospec(portal, ARRAY_SIZE(service_at))] :
			   O2IB_SERVICE_OTHER, sent, get, min_t(u32, bytes, LNET_MTU));
}

/* The token is the message and, for a GET that exposed its sink, the reply. */
void o2ib_lnet_done(void *owner, struct o2ib_token token, const struct o2ib_result *res)
{
	struct lnet_msg *reply = token.second;
	struct lnet_msg *msg = token.first;

	if (reply && !res->status)
		lnet_set_reply_msg_len(owner, reply, res->len);
	msg->msg_health_status = health_for[res->blame];
	lnet_finalize(msg, res->status);
	if (reply)
		lnet_finalize(reply, res->status);
}

static const struct o2ib_mapper gpu = { lnet_rdma_map_sg_attrs, lnet_rdma_unmap_sg };

static const struct o2ib_mapper *mapper_of(const struct lnet_msg *msg)
{
	return compat_is_gpu(msg->msg_md) ? &gpu : NULL;
}

static struct o2ib_buf payload_of(const struct lnet_msg *msg)
{
	/* LNet turns a PUT into its ACK, and leaves it the page list of an MD that may be freed. */
	if (!msg->msg_len)
		return (struct o2ib_buf) {};
	return (struct o2ib_buf) {
		msg->msg_kiov, msg->msg_niov, msg->msg_offset, msg->msg_len, mapper_of(msg)
	};
}

/* Through a router, or if it is small, a GET's answer comes as a REPLY message. */
static bool exposes_sink(const struct lnet_msg *msg, struct o2ib_buf *sink)
{
	const struct lnet_libmd *md = msg->msg_md;

	if (msg->msg_type != LNET_MSG_GET || msg->msg_routing || msg->msg_target_is_router)
		return false;
	*sink = (struct o2ib_buf) { md->md_kiov, md->md_niov, 0, md->md_length, mapper_of(msg) };
	return !o2ib_buf_is_small(sink);
}

static int send_get(struct lnet_ni *ni, u64 nid, const struct o2ib_lnet_header *header,
		    const struct o2ib_buf *sink, struct lnet_msg *msg)
{
	struct o2ib_token token = { msg, lnet_create_reply_msg(ni, msg) };
	struct o2ib_result failure = {};

	if (!token.second)
		return -EIO;
	/* Now that the reply exists, it must be finalized too. */
	failure.status = o2ib_get(ni->ni_data, nid, header, sink, token);
	if (failure.status)
		o2ib_lnet_done(ni, token, &failure);
	return 0;
}

int o2ib_lnd_send(struct lnet_ni *ni, void *unused, struct lnet_msg *msg)
{
	struct o2ib_lnet_header header __uninitialized;
	struct o2ib_buf buf;
	u64 nid;

	if (!nid_is_nid4(&msg->msg_target.nid))
		return -EAFNOSUPPORT;
	if (lnet_send_error_simulation(msg, &msg->msg_health_status)) {
		lnet_finalize(msg, -EINVAL);
		return 0;
	}

	nid = lnet_nid_to_nid4(&msg->msg_target.nid);
	lnet_hdr_to_nid4(&msg->msg_hdr, (struct lnet_hdr_nid4 *)&header);
	count_service(ni, &msg->msg_hdr, true);
	if (msg->msg_txpeer && unlikely(READ_ONCE(msg->msg_txpeer->lpni_txcredits) < 0))
		o2ib_count_backlog(ni->ni_data, nid);
	if (exposes_sink(msg, &buf))
		return send_get(ni, nid, &header, &buf, msg);
	buf = payload_of(msg);
	return o2ib_put(ni->ni_data, nid, &header, &buf, (struct o2ib_token) { msg });
}

int o2ib_lnet_receive(void *owner, struct o2ib_rx *rx, const struct o2ib_msg *msg)
{
	struct lnet_hdr hdr __uninitialized;
	struct lnet_nid from;

	lnet_hdr_from_nid4(&hdr, (const struct lnet_hdr_nid4 *)msg->header);
	count_service(owner, &hdr, false);
	lnet_nid4_to_nid(msg->src.nid, &from);
	return min(lnet_parse(owner, &hdr, &from, rx, msg->type != O2IB_MSG_IMMEDIATE), 0);
}

int o2ib_lnd_recv(struct lnet_ni *ni, void *rx, struct lnet_msg *msg, int delayed,
		  COMPAT_RECV_BUFFER(), unsigned int sent)
{
	struct o2ib_buf buf = COMPAT_RECV_BUF;

	if (!msg) {
		o2ib_recv(rx, NULL, (struct o2ib_token) {});
		return 0;
	}
	/* For a GET_REQ, LNet has made @msg the reply, and its buffer is the source. */
	if (o2ib_rx_type(rx) == O2IB_MSG_GET_REQ)
		buf = payload_of(msg);
	else
		buf.mapper = mapper_of(msg);
	o2ib_recv(rx, &buf, (struct o2ib_token) { msg });
	return 0;
}
