/* SPDX-License-Identifier: GPL-2.0 */
/* Messages and reject records, to and from bytes. See docs/dev/protocol.md. */
#ifndef O2IB_WIRE_H
#define O2IB_WIRE_H

#include "base.h"

#define O2IB_MAGIC		0x0be91b91
#define O2IB_MAGIC_LNET		0x45726963	/* a protocol yet to come */
#define O2IB_VERSION		0x12
#define O2IB_VERSION_OLD	0x11

#define O2IB_MSG_SIZE		4096
#define O2IB_HEADER_SIZE	48
#define O2IB_HELLO_SIZE		56		/* CONNREQ and CONNACK */
#define O2IB_REJECT_SIZE	24
#define O2IB_LNET_HEADER_SIZE	72
#define O2IB_PAYLOAD_AT		(O2IB_HEADER_SIZE + O2IB_LNET_HEADER_SIZE)
#define O2IB_IMMEDIATE_MAX	(O2IB_MSG_SIZE - O2IB_PAYLOAD_AT)
#define O2IB_PAYLOAD_MAX	(1U << 20)
#define O2IB_FRAGS_MAX		257
#define O2IB_FRAG_SIZE		12

#define O2IB_NID_ANY		(~0ULL)
#define O2IB_NID_TYPE		5		/* LNet's number for o2ib */

static inline u64 o2ib_nid(u16 net, u32 addr)
{
	return (u64)O2IB_NID_TYPE << 48 | (u64)net << 32 | addr;
}

static inline u32 o2ib_nid_addr(u64 nid)
{
	return (u32)nid;
}

static inline u16 o2ib_nid_net(u64 nid)
{
	return (u16)(nid >> 32);
}

static inline u16 o2ib_nid_type(u64 nid)
{
	return nid >> 48;
}

enum o2ib_lnet_type {
	O2IB_LNET_ACK,
	O2IB_LNET_PUT,
	O2IB_LNET_GET,
	O2IB_LNET_REPLY,
};

/* The header of the layer above. It is little-endian whoever sends it. */
struct o2ib_lnet_header {
	__le64 dst_nid;
	__le64 src_nid;
	__le32 dst_pid;
	__le32 src_pid;
	__le32 type;
	__le32 length;
	u8 rest[40];
};

struct o2ib_end {
	u64 nid;
	u64 stamp;
};

/* What is offered, allowed or agreed for a connection. */
struct o2ib_terms {
	u16 version;
	u16 depth;
	u16 frags;
	u32 msg_size;
};

struct o2ib_frag {
	u64 addr;
	u32 len;
};

/* A sink's memory. The fragments stay in wire form: see o2ib_frag_get(). */
struct o2ib_desc {
	u32 key;
	u32 nfrags;
	u32 total;		/* of the fragments' lengths; set by decoding */
	bool swabbed;
	const u8 *frags;
};

/* A message in host order. Its pointers lead into the bytes it came from. */
struct o2ib_msg {
	u8 type;
	u8 credits;
	u32 checksum;
	struct o2ib_terms terms;	/* beyond the version, only in hellos */
	struct o2ib_end src;
	struct o2ib_end dst;

	const struct o2ib_lnet_header *header;	/* IMMEDIATE and requests */
	const void *payload;		/* IMMEDIATE */
	u32 payload_len;
	u64 cookie;			/* of the request, or the one answered */
	u64 sink_cookie;		/* PUT_ACK: for PUT_DONE to name */
	s32 status;			/* PUT_NAK, PUT_DONE, GET_DONE */
	struct o2ib_desc desc;		/* PUT_ACK, GET_REQ */
};

struct o2ib_reject {
	u16 reason;			/* enum o2ib_reject_reason */
	u64 stamp;			/* the acceptor's, or 0 */
	struct o2ib_terms allowed;
};

enum o2ib_fault o2ib_decode(const void *bytes, u32 len, struct o2ib_msg *msg);
u32 o2ib_encode(const struct o2ib_msg *msg, void *bytes);

u32 o2ib_checksum(const void *bytes, u32 len, bool signed_bytes);
void o2ib_seal(void *bytes, u32 len);

struct o2ib_frag o2ib_frag_get(const struct o2ib_desc *desc, u32 index);
void o2ib_frag_put(u8 *bytes, struct o2ib_frag frag);

void o2ib_reject_decode(const void *bytes, u32 len, struct o2ib_reject *rej);
void o2ib_reject_encode(const struct o2ib_reject *rej, void *bytes);

#endif
