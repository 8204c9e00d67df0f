// SPDX-License-Identifier: GPL-2.0
#include "decode.h"
#include "encode.h"
#include "wire.h"

static bool known_version(u16 version)
{
	return version == O2IB_VERSION || version == O2IB_VERSION_OLD;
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
	return sum == o2ib_checksum(bytes, len, false) || sum == o2ib_checksum(bytes, len, true);
}

struct o2ib_frag o2ib_frag_get(const struct o2ib_desc *desc, u32 index)
{
	return get_frag(desc, index);
}

void o2ib_frag_put(u8 *bytes, struct o2ib_frag frag)
{
	*(struct wire_frag *)bytes = (struct wire_frag) { frag.len, frag.addr };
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
	if (msg->checksum && !checksum_holds(bytes, claimed, msg->checksum))
		return O2IB_FAULT_CHECKSUM;
	if (msg->src.nid == O2IB_NID_ANY)
		return O2IB_FAULT_NID;
	fixed = fixed_length(msg->type);
	if (!fixed)
		return O2IB_FAULT_TYPE;
	if (claimed < fixed)
		return O2IB_FAULT_LENGTH;
	return decode_body(wire, msg->type, claimed - fixed, swabbed, msg);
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
	return o2ib_encode_inline(msg, bytes);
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
