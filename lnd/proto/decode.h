/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a message's body, for o2ib_decode() and for the receive path's shorter way. */
#ifndef O2IB_DECODE_H
#define O2IB_DECODE_H

#include "layout.h"

/* @room is the number of bytes of the message that follow @wire. */
static __always_inline enum o2ib_fault decode_desc(const struct wire_desc *wire, u32 room,
						   bool swabbed, struct o2ib_desc *desc)
{
	u32 i;

	desc->key = get32(wire->key, swabbed);
	desc->nfrags = get32(wire->nfrags, swabbed);
	desc->total = 0;
	desc->swabbed = swabbed;
	desc->frags = (const u8 *)(wire + 1);
	if (!desc->nfrags || desc->nfrags > O2IB_FRAGS_MAX ||
	    desc->nfrags * O2IB_FRAG_SIZE > room)
		return O2IB_FAULT_DESCRIPTOR;

	for (i = 0; i < desc->nfrags; i++) {
		struct o2ib_frag frag = get_frag(desc, i);

		if (frag.len > ~desc->total ||
		    (frag.len && frag.len - 1 > ~frag.addr))
			return O2IB_FAULT_DESCRIPTOR;
		desc->total += frag.len;
	}
	return O2IB_FAULT_NONE;
}

/*
 * The two headers must agree, or a buffer would be exposed, or written from,
 * in the wrong direction.
 */
static __always_inline enum o2ib_fault decode_lnet(const struct wire_msg *wire, u8 type,
						   struct o2ib_msg *msg)
{
	u32 length;
	bool fits;

	msg->header = (const struct o2ib_lnet_header *)wire->request.header;
	length = le32_to_cpu(msg->header->length);

	switch (le32_to_cpu(msg->header->type)) {
	case O2IB_LNET_ACK:
		fits = type == O2IB_MSG_IMMEDIATE && !length;
		break;
	case O2IB_LNET_GET:
		fits = type != O2IB_MSG_PUT_REQ && !length;
		break;
	case O2IB_LNET_PUT:
	case O2IB_LNET_REPLY:
		fits = type != O2IB_MSG_GET_REQ && length <= O2IB_PAYLOAD_MAX;
		break;
	default:
		fits = false;
	}
	return fits ? O2IB_FAULT_NONE : O2IB_FAULT_LNET_HEADER;
}

static __always_inline enum o2ib_fault decode_immediate(const struct wire_msg *wire, u32 room,
							struct o2ib_msg *msg)
{
	enum o2ib_fault fault = decode_lnet(wire, O2IB_MSG_IMMEDIATE, msg);

	msg->payload = (const u8 *)wire + O2IB_PAYLOAD_AT;
	msg->payload_len = le32_to_cpu(msg->header->length);
	return !fault && msg->payload_len > room ? O2IB_FAULT_LENGTH : fault;
}

/* @room is the number of bytes that follow the type's fixed part. */
static __always_inline enum o2ib_fault decode_body(const struct wire_msg *wire, u8 type, u32 room,
						   bool swabbed, struct o2ib_msg *msg)
{
	switch (type) {
	case O2IB_MSG_CONNREQ:
	case O2IB_MSG_CONNACK:
		get_limits(&wire->hello, swabbed, &msg->terms);
		return O2IB_FAULT_NONE;
	case O2IB_MSG_NOOP:
		return O2IB_FAULT_NONE;
	case O2IB_MSG_IMMEDIATE:
		return decode_immediate(wire, room, msg);
	case O2IB_MSG_PUT_REQ:
		msg->cookie = wire->request.cookie;
		return decode_lnet(wire, type, msg);
	case O2IB_MSG_GET_REQ:
		msg->cookie = wire->request.cookie;
		return decode_lnet(wire, type, msg) ?:
		       decode_desc(&wire->request.desc, room, swabbed, &msg->desc);
	case O2IB_MSG_PUT_ACK:
		msg->cookie = wire->ack.cookie;
		msg->sink_cookie = wire->ack.sink_cookie;
		return decode_desc(&wire->ack.desc, room, swabbed, &msg->desc);
	default:
		msg->cookie = wire->result.cookie;
		msg->status = (s32)get32(wire->result.status, swabbed);
		return O2IB_FAULT_NONE;
	}
}

/*
 * The type of a plain message, or O2IB_MSG_NONE. Nearly all are plain: whole,
 * in this host's byte order and today's version, with no checksum, and between
 * the ends that are expected. @src is not O2IB_NID_ANY.
 */
static __always_inline u8 o2ib_plain_type(const void *bytes, u32 len, const struct o2ib_end *src,
					  const struct o2ib_end *dst)
{
	const struct wire_msg *wire = bytes;

	if (len < O2IB_HEADER_SIZE || wire->magic != O2IB_MAGIC || wire->version != O2IB_VERSION ||
	    wire->len > len || wire->checksum ||
	    wire->src_nid != src->nid || wire->src_stamp != src->stamp ||
	    wire->dst_nid != dst->nid || wire->dst_stamp != dst->stamp)
		return O2IB_MSG_NONE;
	return wire->type;
}

/*
 * As o2ib_decode(), for a plain message of a known @type. It fills in only the
 * type, the credits, the source's NID, and the body that this type has.
 */
static __always_inline enum o2ib_fault o2ib_decode_plain(const void *bytes, u8 type,
							 struct o2ib_msg *msg)
{
	const struct wire_msg *wire = bytes;
	u32 fixed = fixed_length(type);

	msg->type = type;
	msg->credits = wire->credits;
	msg->src.nid = wire->src_nid;
	if (wire->len < fixed)
		return O2IB_FAULT_LENGTH;
	return decode_body(wire, type, wire->len - fixed, false, msg);
}

#endif
