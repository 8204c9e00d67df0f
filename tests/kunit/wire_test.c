// SPDX-License-Identifier: GPL-2.0
#include "common.h"

static const u8 types[] = {
	O2IB_MSG_CONNREQ, O2IB_MSG_CONNACK, O2IB_MSG_NOOP, O2IB_MSG_IMMEDIATE, O2IB_MSG_PUT_REQ,
	O2IB_MSG_PUT_NAK, O2IB_MSG_PUT_ACK, O2IB_MSG_PUT_DONE, O2IB_MSG_GET_REQ, O2IB_MSG_GET_DONE,
};

/* A sound message of @type, with random contents. */
static u32 make(struct rnd_state *rnd, u8 type, u8 *bytes)
{
	static u8 frags[O2IB_FRAGS_MAX * O2IB_FRAG_SIZE];
	struct o2ib_lnet_header header = {};
	struct o2ib_msg msg = {
		.type = type,
		.credits = below(rnd, 256),
		.terms = { O2IB_VERSION, below(rnd, 65536), below(rnd, 65536), below(rnd, 9999) },
		.src = { NID_A, prandom_u32_state(rnd) },
		.dst = { NID_B, prandom_u32_state(rnd) },
		.cookie = prandom_u32_state(rnd),
		.sink_cookie = prandom_u32_state(rnd),
		.status = (s32)prandom_u32_state(rnd),
		.desc = { prandom_u32_state(rnd), 1 + below(rnd, O2IB_FRAGS_MAX), .frags = frags },
	};
	size_t i;

	for (i = 0; i < msg.desc.nfrags; i++)
		o2ib_frag_put(frags + i * O2IB_FRAG_SIZE,
			      (struct o2ib_frag) { prandom_u32_state(rnd), below(rnd, 4097) });
	if (type == O2IB_MSG_IMMEDIATE)
		msg.payload_len = below(rnd, O2IB_IMMEDIATE_MAX + 1);
	if (type == O2IB_MSG_IMMEDIATE || o2ib_is_request(type))
		msg.header = &header;
	header.type = cpu_to_le32(type == O2IB_MSG_GET_REQ ? O2IB_LNET_GET : O2IB_LNET_PUT);
	header.length = cpu_to_le32(msg.payload_len);
	prandom_bytes_state(rnd, bytes + O2IB_PAYLOAD_AT, msg.payload_len);
	return o2ib_encode(&msg, bytes);
}

static void reverse(u8 *bytes, u32 at, u32 len)
{
	u32 i;

	for (i = 0; i < len / 2; i++)
		swap(bytes[at + i], bytes[at + len - 1 - i]);
}

/* The message as a host of the other byte order would send it. */
static void swab_message(u8 *bytes, u32 len)
{
	static const u8 common[][2] = {
		{ 0, 4 }, { 4, 2 }, { 8, 4 }, { 12, 4 }, { 16, 8 }, { 24, 8 }, { 32, 8 }, { 40, 8 },
	};
	u32 at = bytes[6] == O2IB_MSG_PUT_ACK ? 64 : 128;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(common); i++)
		reverse(bytes, common[i][0], common[i][1]);
	if (len == O2IB_HELLO_SIZE) {
		reverse(bytes, 48, 2);
		reverse(bytes, 50, 2);
		reverse(bytes, 52, 4);
	} else if (len == 60) {
		reverse(bytes, 56, 4);
	} else if (bytes[6] == O2IB_MSG_PUT_ACK || bytes[6] == O2IB_MSG_GET_REQ) {
		reverse(bytes, at, 4);
		reverse(bytes, at + 4, 4);
		for (at += 8; at < len; at += O2IB_FRAG_SIZE) {
			reverse(bytes, at, 4);
			reverse(bytes, at + 4, 8);
		}
	}
}

static void either_byte_order_reads_the_same(struct kunit *test)
{
	u8 *native = message_buffer(test), *foreign = message_buffer(test);
	u8 *again = message_buffer(test);
	struct rnd_state rnd = seeded(1);
	struct o2ib_msg msg;
	u32 i, len;

	for (i = 0; i < 200; i++) {
		len = make(&rnd, types[i % ARRAY_SIZE(types)], native);
		memcpy(foreign, native, len);
		swab_message(foreign, len);
		KUNIT_ASSERT_EQ(test, o2ib_decode(foreign, len, &msg), O2IB_FAULT_NONE);
		KUNIT_ASSERT_EQ(test, o2ib_encode(&msg, again), len);
		if (msg.payload_len)
			memcpy(again + O2IB_PAYLOAD_AT, msg.payload, msg.payload_len);
		KUNIT_ASSERT_EQ_MSG(test, memcmp(again, native, len), 0, "message %u", i);
	}
}

static void either_checksum_is_accepted(struct kunit *test)
{
	struct o2ib_msg msg = {
		.type = O2IB_MSG_CONNREQ,
		.terms = o2ib_terms_for(O2IB_VERSION, 8),
		.src = { o2ib_nid(0, 0x0a000001), 0x0102030405060708 },
		.dst = { o2ib_nid(0, 0x0a000002) },
	};
	static const u32 sums[] = { 0x71e605a1, 0xd06605a0, 0x71e605a2 };
	u8 *bytes = message_buffer(test);
	struct o2ib_msg read;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(sums); i++) {
		msg.checksum = sums[i];
		KUNIT_EXPECT_EQ(test, o2ib_decode(bytes, o2ib_encode(&msg, bytes), &read),
				i < 2 ? O2IB_FAULT_NONE : O2IB_FAULT_CHECKSUM);
	}
	memset(bytes, 0, O2IB_HEADER_SIZE);
	KUNIT_EXPECT_EQ(test, o2ib_checksum(bytes, O2IB_HEADER_SIZE, false), 1);
}

static void each_fault_is_named(struct kunit *test)
{
	static const struct {
		u8 type, at, size;
		u64 value;
		enum o2ib_fault fault;
	} edits[] = {
		{ O2IB_MSG_NOOP, 0, 4, O2IB_MAGIC_LNET, O2IB_FAULT_MAGIC },
		{ O2IB_MSG_NOOP, 4, 2, 0x13, O2IB_FAULT_VERSION },
		{ O2IB_MSG_NOOP, 6, 1, 0xd8, O2IB_FAULT_TYPE },
		{ O2IB_MSG_NOOP, 8, 4, 49, O2IB_FAULT_LENGTH },
		{ O2IB_MSG_NOOP, 8, 4, 47, O2IB_FAULT_LENGTH },
		{ O2IB_MSG_NOOP, 16, 8, O2IB_NID_ANY, O2IB_FAULT_NID },
		{ O2IB_MSG_PUT_DONE, 8, 4, 59, O2IB_FAULT_LENGTH },
		{ O2IB_MSG_IMMEDIATE, 76, 4, O2IB_IMMEDIATE_MAX + 1, O2IB_FAULT_LENGTH },
		{ O2IB_MSG_IMMEDIATE, 72, 4, 4, O2IB_FAULT_LNET_HEADER },
		{ O2IB_MSG_PUT_REQ, 72, 4, O2IB_LNET_GET, O2IB_FAULT_LNET_HEADER },
		{ O2IB_MSG_PUT_REQ, 72, 4, O2IB_LNET_ACK, O2IB_FAULT_LNET_HEADER },
		{ O2IB_MSG_PUT_REQ, 76, 4, O2IB_PAYLOAD_MAX + 1, O2IB_FAULT_LNET_HEADER },
		{ O2IB_MSG_GET_REQ, 72, 4, O2IB_LNET_PUT, O2IB_FAULT_LNET_HEADER },
		{ O2IB_MSG_GET_REQ, 76, 4, 1, O2IB_FAULT_LNET_HEADER },
		{ O2IB_MSG_GET_REQ, 132, 4, 0, O2IB_FAULT_DESCRIPTOR },
		{ O2IB_MSG_GET_REQ, 132, 4, 258, O2IB_FAULT_DESCRIPTOR },
		{ O2IB_MSG_PUT_ACK, 68, 4, 0x15555556, O2IB_FAULT_DESCRIPTOR },
		{ O2IB_MSG_PUT_ACK, 72, 4, U32_MAX, O2IB_FAULT_DESCRIPTOR },
		{ O2IB_MSG_PUT_ACK, 76, 8, U64_MAX, O2IB_FAULT_DESCRIPTOR },
	};
	u8 *bytes = message_buffer(test);
	struct o2ib_msg msg;
	u32 i, len;

	for (i = 0; i < ARRAY_SIZE(edits); i++) {
		struct rnd_state rnd = seeded(2);

		len = make(&rnd, edits[i].type, bytes);
		KUNIT_ASSERT_EQ(test, o2ib_decode(bytes, len, &msg), O2IB_FAULT_NONE);
		memcpy(bytes + edits[i].at, &edits[i].value, edits[i].size);
		KUNIT_EXPECT_EQ_MSG(test, o2ib_decode(bytes, len, &msg), edits[i].fault,
				    "edit %u", i);
	}
}

/* Each copy is allocated to its exact length, so KASAN sees any read beyond. */
static void damage_never_leads_outside(struct kunit *test)
{
	u8 *bytes = message_buffer(test);
	struct rnd_state rnd = seeded(3);
	u32 i, len, whole, accepted = 0;
	struct o2ib_reject rej;
	struct o2ib_msg msg;

	for (i = 0; i < 3000; i++) {
		u8 *copy;

		whole = make(&rnd, types[i % ARRAY_SIZE(types)], bytes);
		len = below(&rnd, 4) ? whole : below(&rnd, whole);
		bytes[below(&rnd, min(whole, 150U))] = below(&rnd, 256);
		copy = kmemdup(bytes, len, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, copy);

		o2ib_reject_decode(copy, len, &rej);
		if (!o2ib_decode(copy, len, &msg)) {
			accepted++;
			KUNIT_EXPECT_LE(test, o2ib_encode(&msg, bytes), len);
		}
		kfree(copy);
	}
	KUNIT_EXPECT_GT(test, accepted, 1000);
	KUNIT_EXPECT_LT(test, accepted, 2500);
}

static void odd_rejects_are_read_as_far_as_they_go(struct kunit *test)
{
	struct o2ib_reject rej = { O2IB_REJ_MSG_QUEUE_SIZE, 77, o2ib_terms_for(O2IB_VERSION, 9) };
	static const u8 fields[][2] = { { 0, 4 }, { 4, 2 }, { 8, 8 }, { 16, 2 }, { 18, 2 } };
	u8 *bytes = message_buffer(test);
	u32 i;

	o2ib_reject_encode(&rej, bytes);
	for (i = 0; i < ARRAY_SIZE(fields); i++)
		reverse(bytes, fields[i][0], fields[i][1]);
	o2ib_reject_decode(bytes, 148, &rej);
	KUNIT_EXPECT_EQ(test, rej.stamp, 77);
	KUNIT_EXPECT_EQ(test, rej.allowed.depth, 9);
	KUNIT_EXPECT_EQ(test, rej.allowed.frags, 257);

	o2ib_reject_decode(bytes, 7, &rej);
	KUNIT_EXPECT_EQ(test, rej.reason, O2IB_REJ_MSG_QUEUE_SIZE);
	KUNIT_EXPECT_EQ(test, rej.allowed.depth, 0);
	o2ib_reject_decode(bytes, 6, &rej);
	KUNIT_EXPECT_EQ(test, rej.reason, O2IB_REJ_UNREADABLE);
	bytes[0]++;
	o2ib_reject_decode(bytes, 24, &rej);
	KUNIT_EXPECT_EQ(test, rej.reason, O2IB_REJ_UNREADABLE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(either_byte_order_reads_the_same),
	KUNIT_CASE(either_checksum_is_accepted),
	KUNIT_CASE(each_fault_is_named),
	KUNIT_CASE(damage_never_leads_outside),
	KUNIT_CASE(odd_rejects_are_read_as_far_as_they_go),
	{}
};

static struct kunit_suite suite = { .name = "o2ib_wire", .test_cases = cases };

kunit_test_suite(suite);
