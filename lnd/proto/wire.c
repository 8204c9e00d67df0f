// SPDX-License-Identifier: GPL-2.0
#include "wire.h"

/* Wire layouts. Numbers are in the sender's byte order; cookies are opaque. */

struct wire_limits {
	u16 depth;
	u16 frags;
	u32 msg_size;
} __packed;

struct wire_frag {
	u32 len;
	u64 addr;
} __packed;

struct wire_desc {
	u32 key;
	u32 nfrags;
	/* The fragments follow. */
} __packed;

struct wire_msg {
	u32 magic;
	u16 version;
	u8 type;
	u8 credits;
	u32 len;
	u32 checksum;
	u64 src_nid;
	u64 src_stamp;
	u64 dst_nid;
	u64 dst_stamp;
	union {
		struct wire_limits hello;
		struct {
			u8 header[O2IB_LNET_HEADER_SIZE];
			u64 cookie;
			struct wire_desc desc;
		} __packed request;
		struct {
			u64 cookie;
			u64 sink_cookie;
			struct wire_desc desc;
		} __packed ack;
		struct {
			u64 cookie;
			u32 status;
		} __packed result;
	};
} __packed;

struct wire_reject {
	u32 magic;
	u16 version;
	u8 reason;
	u8 zero;
	u64 stamp;
	struct wire_limits allowed;
} __packed;

#define END_OF(member) offsetofend(struct wire_msg, member)

static_assert(END_OF(dst_stamp) == O2IB_HEADER_SIZE);
static_assert(END_OF(hello) == O2IB_HELLO_SIZE);
static_assert(END_OF(request.header) == O2IB_PAYLOAD_AT);
static_assert(END_OF(request.cookie) == 128 && END_OF(request.desc) == 136);
static_assert(END_OF(ack.desc) == 72 && END_OF(result) == 60);
static_assert(sizeof(struct wire_frag) == O2IB_FRAG_SIZE);
static_assert(sizeof(struct wire_reject) == O2IB_REJECT_SIZE);
static_assert(sizeof(struct o2ib_lnet_header) == O2IB_LNET_HEADER_SIZE);

static u16 get16(u16 value, bool swabbed)
{
	return swabbed ? swab16(value) : value;
}

static u32 get32(u32 value, bool swabbed)
{
	return swabbed ? swab32(value) : value;
}

static u64 get64(u64 value, bool swabbed)
{
	return swabbed ? swab64(value) : value;
}

static void get_limits(const struct wire_limits *wire, bool swabbed,
		       struct o2ib_terms *terms)
{
	terms->depth = get16(wire->depth, swabbed);
	terms->frags = get16(wire->frags, swabbed);
	terms->msg_size = get32(wire->msg_size, swabbed);
}

static void put_limits(struct wire_limits *wire, const struct o2ib_terms *terms)
{
	wire->depth = terms->depth;
	wire->frags = terms->frags;
	wire->msg_size = terms->msg_size;
}

static bool known_version(u16 version)
{
	return version == O2IB_VERSION || version == O2IB_VERSION_OLD;
}

/* A type's length without payload or fragments; 0 if the type is unknown. */
static u32 fixed_length(u8 type)
{
	switch (type) {
	case O2IB_MSG_CONNREQ:
	case O2IB_MSG_CONNACK:
		return END_OF(hello);
	case O2IB_MSG_NOOP:
		return O2IB_HEADER_SIZE;
	case O2IB_MSG_IMMEDIATE:
		return END_OF(request.header);
	case O2IB_MSG_PUT_REQ:
		return END_OF(request.cookie);
	case O2IB_MSG_GET_REQ:
		return END_OF(request.desc);
	case O2IB_MSG_PUT_ACK:
		return END_OF(ack.desc);
	case O2IB_MSG_PUT_NAK:
	case O2IB_MSG_PUT_DONE:
	case O2IB_MSG_GET_DONE:
		return END_OF(result);
	default:
		return 0;
	}
}

/* The checksum field counts as zero, whatever it holds. */
u32 o2ib_checksum(const void *bytes, u32 len, bool signed_bytes)
{
	const u8 *byte = bytes;
	u32 sum = 0;
	u32 i;

	for (i = 0; i < len; i++) {
		sum = sum << 1 | sum >> 31;
		if (i >= END_OF(len) && i < END_OF(checksum))
			continue;
		sum += byte[i];
		if (signed_bytes && byte[i] >= 0x80)
			sum -= 0x100;
	}
	return sum ?: 1;
}

/*
 * Stock sums plain chars, whose sign depends on the kernel it is built for.
 * Send what it would send from this node, and accept either sum.
 */
void o2ib_seal(void *bytes, u32 len)
{
	struct wire_msg *wire = bytes;

	wire->checksum = o2ib_checksum(bytes, len, (int)(char)-1 < 0);
}

static bool checksum_holds(const void *bytes, u32 len, u32 sum)
{
	return !sum || sum == o2ib_checksum(bytes, len, false) ||
	       sum == o2ib_checksum(bytes, len, true);
}

struct o2ib_frag o2ib_frag_get(const struct o2ib_desc *desc, u32 index)
{
	const struct wire_frag *wire = (const struct wire_frag *)desc->frags;

	return (struct o2ib_frag) {
		.addr = get64(wire[index].addr, desc->swabbed),
		.len = get32(wire[index].len, desc->swabbed),
	};
}

void o2ib_frag_put(u8 *bytes, struct o2ib_frag frag)
{
	struct wire_frag *wire = (struct wire_frag *)bytes;

	wire->len = frag.len;
	wire->addr = frag.addr;
}

/* @room is the number of bytes of the message that follow @wire. */
static enum o2ib_fault decode_desc(const struct wire_desc *wire, u32 room,
				   bool swabbed, struct o2ib_desc *desc)
{
	u32 i;

	desc->key = get32(wire->key, swabbed);
	desc->nfrags = get32(wire->nfrags, swabbed);
	desc->swabbed = swabbed;
	desc->frags = (const u8 *)(wire + 1);
	if (!desc->nfrags || desc->nfrags > O2IB_FRAGS_MAX ||
	    desc->nfrags * O2IB_FRAG_SIZE > room)
		return O2IB_FAULT_DESCRIPTOR;

	for (i = 0; i < desc->nfrags; i++) {
		struct o2ib_frag frag = o2ib_frag_get(desc, i);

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
static enum o2ib_fault decode_lnet(const struct wire_msg *wire,
				   struct o2ib_msg *msg)
{
	u32 length;
	bool fits;

	msg->header = (const struct o2ib_lnet_header *)wire->request.header;
	length = le32_to_cpu(msg->header->length);

	switch (le32_to_cpu(msg->header->type)) {
	case O2IB_LNET_ACK:
		fits = msg->type == O2IB_MSG_IMMEDIATE && !length;
		break;
	case O2IB_LNET_GET:
		fits = msg->type != O2IB_MSG_PUT_REQ && !length;
		break;
	case O2IB_LNET_PUT:
	case O2IB_LNET_REPLY:
		fits = msg->type != O2IB_MSG_GET_REQ && length <= O2IB_PAYLOAD_MAX;
		break;
	default:
		fits = false;
	}
	return fits ? O2IB_FAULT_NONE : O2IB_FAULT_LNET_HEADER;
}

static enum o2ib_fault decode_immediate(const struct wire_msg *wire, u32 room,
					struct o2ib_msg *msg)
{
	enum o2ib_fault fault = decode_lnet(wire, msg);

	msg->payload = (const u8 *)wire + O2IB_PAYLOAD_AT;
	msg->payload_len = le32_to_cpu(msg->header->length);
	return !fault && msg->payload_len > room ? O2IB_FAULT_LENGTH : fault;
}

/* @room is the number of bytes that follow the type's fixed part. */
static enum o2ib_fault decode_body(const struct wire_msg *wire, u32 room,
				   bool swabbed, struct o2ib_msg *msg)
{
	switch (msg->type) {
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
		return decode_lnet(wire, msg);
	case O2IB_MSG_GET_REQ:
		msg->cookie = wire->request.cookie;
		return decode_lnet(wire, msg) ?:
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

/**
 * o2ib_decode() - check a received message and read it
 * @bytes: the message, aligned to 8
 * @len: the bytes received, which may include padding
 * @msg: the result; after a fault it holds as much as could be read
 *
 * Return: the first thing wrong with the message by itself. Whether it suits
 * its connection is for the caller to judge.
 */
enum o2ib_fault o2ib_decode(const void *bytes, u32 len, struct o2ib_msg *msg)
{
	const struct wire_msg *wire = bytes;
	u32 claimed, fixed;
	bool swabbed;

	memset(msg, 0, sizeof(*msg));
	if (len < END_OF(version))
		return O2IB_FAULT_SHORT;
	swabbed = wire->magic == swab32(O2IB_MAGIC);
	if (!swabbed && wire->magic != O2IB_MAGIC)
		return O2IB_FAULT_MAGIC;
	msg->terms.version = get16(wire->version, swabbed);
	if (!known_version(msg->terms.version))
		return O2IB_FAULT_VERSION;
	if (len < O2IB_HEADER_SIZE)
		return O2IB_FAULT_SHORT;

	msg->type = wire->type;
	msg->credits = wire->credits;
	msg->checksum = get32(wire->checksum, swabbed);
	msg->src.nid = get64(wire->src_nid, swabbed);
	msg->src.stamp = get64(wire->src_stamp, swabbed);
	msg->dst.nid = get64(wire->dst_nid, swabbed);
	msg->dst.stamp = get64(wire->dst_stamp, swabbed);

	claimed = get32(wire->len, swabbed);
	if (claimed > len)
		return O2IB_FAULT_LENGTH;
	if (!checksum_holds(bytes, claimed, msg->checksum))
		return O2IB_FAULT_CHECKSUM;
	if (msg->src.nid == O2IB_NID_ANY)
		return O2IB_FAULT_NID;
	fixed = fixed_length(msg->type);
	if (!fixed)
		return O2IB_FAULT_TYPE;
	if (claimed < fixed)
		return O2IB_FAULT_LENGTH;
	return decode_body(wire, claimed - fixed, swabbed, msg);
}

/* Returns the length of the fragments. */
static u32 encode_desc(const struct o2ib_desc *desc, struct wire_desc *wire)
{
	u8 *frags = (u8 *)(wire + 1);
	size_t i;

	wire->key = desc->key;
	wire->nfrags = desc->nfrags;
	for (i = 0; i < desc->nfrags; i++)
		o2ib_frag_put(frags + i * O2IB_FRAG_SIZE, o2ib_frag_get(desc, i));
	return desc->nfrags * O2IB_FRAG_SIZE;
}

/* Returns the length of what follows the type's fixed part. */
static u32 encode_body(const struct o2ib_msg *msg, struct wire_msg *wire)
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

/**
 * o2ib_encode() - write a message in this host's byte order
 * @msg: the message
 * @bytes: room for it
 *
 * An IMMEDIATE's payload is counted but not copied: the caller gathers it at
 * O2IB_PAYLOAD_AT, and may then call o2ib_seal().
 *
 * Return: the message's length.
 */
u32 o2ib_encode(const struct o2ib_msg *msg, void *bytes)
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

/* Anything that is not a reject record reads as O2IB_REJ_UNREADABLE. */
void o2ib_reject_decode(const void *bytes, u32 len, struct o2ib_reject *rej)
{
	const struct wire_reject *wire = bytes;
	bool swabbed;

	*rej = (struct o2ib_reject) { .reason = O2IB_REJ_UNREADABLE };
	if (len < offsetofend(struct wire_reject, reason))
		return;
	swabbed = wire->magic == swab32(O2IB_MAGIC) ||
		  wire->magic == swab32(O2IB_MAGIC_LNET);
	if (!swabbed && wire->magic != O2IB_MAGIC && wire->magic != O2IB_MAGIC_LNET)
		return;
	rej->allowed.version = get16(wire->version, swabbed);
	if (!known_version(rej->allowed.version))
		return;

	rej->reason = wire->reason;
	if (len < sizeof(*wire))
		return;
	rej->stamp = get64(wire->stamp, swabbed);
	get_limits(&wire->allowed, swabbed, &rej->allowed);
}

void o2ib_reject_encode(const struct o2ib_reject *rej, void *bytes)
{
	struct wire_reject *wire = bytes;

	wire->magic = O2IB_MAGIC;
	wire->version = rej->allowed.version;
	wire->reason = (u8)rej->reason;
	wire->zero = 0;
	wire->stamp = rej->stamp;
	put_limits(&wire->allowed, &rej->allowed);
}
