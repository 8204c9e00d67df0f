/* SPDX-License-Identifier: GPL-2.0 */
/* o2ib_encode() for the send path. Where the type is known, the message is never built in memory. */
#ifndef O2IB_ENCODE_H
#define O2IB_ENCODE_H

#include "layout.h"

static inline void put_limits(struct wire_limits *wire, const struct o2ib_terms *terms)
{
	wire->depth = terms->depth;
	wire->frags = terms->frags;
	wire->msg_size = terms->msg_size;
}

/* Returns the length of the fragments. */
static __always_inline u32 encode_desc(const struct o2ib_desc *desc, struct wire_desc *wire)
{
	struct wire_frag *frags = (struct wire_frag *)(wire + 1);
	u32 i;

	wire->key = desc->key;
	wire->nfrags = desc->nfrags;
	for (i = 0; i < desc->nfrags; i++) {
		struct o2ib_frag frag = get_frag(desc, i);

		frags[i] = (struct wire_frag) { frag.len, frag.addr };
	}
	return desc->nfrags * O2IB_FRAG_SIZE;
}

/* Returns the length of what follows the type's fixed part. */
static __always_inline u32 encode_body(const struct o2ib_msg *msg, struct wire_msg *wire)
{
	if (msg->header)
		memcpy(wire->request.header, msg->header, O2IB_LNET_HEADER_SIZE);

	switch (msg->type) {
	case O2IB_MSG_CONNREQ:
	case O2IB_MSG_CONNACK:
		put_limits(&wire->hello, &msg->terms);
		return 0;
	case O2IB_MSG_NOOP:
		return 0;
	case O2IB_MSG_IMMEDIATE:
		return msg->payload_len;
	case O2IB_MSG_PUT_REQ:
		wire->request.cookie = msg->cookie;
		return 0;
	case O2IB_MSG_GET_REQ:
		wire->request.cookie = msg->cookie;
		return encode_desc(&msg->desc, &wire->request.desc);
	case O2IB_MSG_PUT_ACK:
		wire->ack.cookie = msg->cookie;
		wire->ack.sink_cookie = msg->sink_cookie;
		return encode_desc(&msg->desc, &wire->ack.desc);
	default:
		wire->result.cookie = msg->cookie;
		wire->result.status = (u32)msg->status;
		return 0;
	}
}

static __always_inline u32 o2ib_encode_inline(const struct o2ib_msg *msg, void *bytes)
{
	struct wire_msg *wire = bytes;

	wire->magic = O2IB_MAGIC;
	wire->version = msg->terms.version;
	wire->type = msg->type;
	wire->credits = msg->credits;
	wire->checksum = msg->checksum;
	wire->src_nid = msg->src.nid;
	wire->src_stamp = msg->src.stamp;
	wire->dst_nid = msg->dst.nid;
	wire->dst_stamp = msg->dst.stamp;
	wire->len = fixed_length(msg->type) + encode_body(msg, wire);
	return wire->len;
}

#endif
