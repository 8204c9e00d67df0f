/* SPDX-License-Identifier: GPL-2.0 */
/* Wire layouts. Numbers are in the sender's byte order; cookies are opaque. */
#ifndef O2IB_LAYOUT_H
#define O2IB_LAYOUT_H

#include "wire.h"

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

/* A type's length without payload or fragments; 0 if the type is unknown. */
static __always_inline u32 fixed_length(u8 type)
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

static inline u16 get16(u16 value, bool swabbed)
{
	return swabbed ? swab16(value) : value;
}

static inline u32 get32(u32 value, bool swabbed)
{
	return swabbed ? swab32(value) : value;
}

static inline u64 get64(u64 value, bool swabbed)
{
	return swabbed ? swab64(value) : value;
}

static inline void get_limits(const struct wire_limits *wire, bool swabbed, struct o2ib_terms *terms)
{
	terms->depth = get16(wire->depth, swabbed);
	terms->frags = get16(wire->frags, swabbed);
	terms->msg_size = get32(wire->msg_size, swabbed);
}

static __always_inline struct o2ib_frag get_frag(const struct o2ib_desc *desc, u32 index)
{
	const struct wire_frag *wire = (const struct wire_frag *)desc->frags;

	return (struct o2ib_frag) {
		.addr = get64(wire[index].addr, desc->swabbed),
		.len = get32(wire[index].len, desc->swabbed),
	};
}

#endif
