// SPDX-License-Identifier: GPL-2.0
/* Each message that was captured from stock reads as its note says. */
#include "common.h"

static const struct {
	const char *type;
	char sender;
	const char *hex;
} samples[] = {
#include "stock-messages.h"
};

#define A1	0x0006636d1ebf3eceULL
#define B1	0x0006636d1eccc49dULL
#define A2	0x0006636d3f3f051fULL
#define B2	0x0006636d38268684ULL
#define A3	0x0006636e103bfc1fULL
#define B3	0x0006636e103b9277ULL

/* The notes, line by line. What is left out is 0. */
static const struct note {
	u64 from, to;		/* stamps */
	bool old;
	u16 reason, depth;
	u8 credits;
	u32 lnet_type, length, sink_length;
	u64 cookie, sink_cookie;
	s32 status;
	u32 key, frag_len, page_offset;
	u32 checksum, true_sum;
} notes[] = {
	{ A1, 0, .depth = 32 },
	{ B1, .reason = O2IB_REJ_MSG_QUEUE_SIZE, .depth = 8 },
	{ A1, B1, .depth = 8 },
	{ B1, A1, .depth = 8 },
	{ A1, B1, .lnet_type = O2IB_LNET_GET, .sink_length = 3960 },
	{ B1, A1, .credits = 1, .lnet_type = O2IB_LNET_REPLY, .length = 48 },
	{ A1, B1, .credits = 1, .lnet_type = O2IB_LNET_PUT, .length = 16 },
	{ A1, B1, .lnet_type = O2IB_LNET_PUT, .length = 8192, .cookie = 3 },
	{ B1, A1, .credits = 1, .cookie = 3, .sink_cookie = 2, .key = 0x50b, .frag_len = 8192 },
	{ A1, B1, .cookie = 2, .status = 8192 },
	{ A1, B1, .lnet_type = O2IB_LNET_PUT, .length = 8192, .cookie = 4 },
	{ B1, A1, .credits = 1, .cookie = 4 },
	{ A1, B1, .lnet_type = O2IB_LNET_GET, .sink_length = 8192, .cookie = 5, .key = 0x608,
	  .frag_len = 8192, .page_offset = 100 },
	{ B1, A1, .credits = 1, .cookie = 5, .status = 8192 },
	{ A1, B1, .lnet_type = O2IB_LNET_GET, .sink_length = 8192, .cookie = 6, .key = 0x7c2,
	  .frag_len = 8192 },
	{ B1, A1, .credits = 1, .cookie = 6, .status = -61 },
	{ A1, B1, .lnet_type = O2IB_LNET_PUT, .length = 8192, .cookie = 7 },
	{ B1, A1, .credits = 1, .cookie = 7, .sink_cookie = 6, .key = 0x721, .frag_len = 5000 },
	{ A1, B1, .cookie = 6, .status = 5000 },
	{ A1, B1, .lnet_type = O2IB_LNET_GET, .sink_length = 8192, .cookie = 8, .key = 0x9eb,
	  .frag_len = 8192 },
	{ B1, A1, .credits = 1, .cookie = 8, .status = 5000 },
	{ A1, B1, .lnet_type = O2IB_LNET_PUT, .length = 3976 },
	{ A1, B1, .lnet_type = O2IB_LNET_PUT, .length = 3977, .cookie = 10 },
	{ B1, A1, .credits = 4 },
	{ A2, 0, .depth = 8 },
	{ B2, .reason = O2IB_REJ_CONN_STALE, .depth = 8 },
	{ A2, B2, .depth = 8 },
	{ B2, A2, .depth = 8 },
	{ B2, .reason = O2IB_REJ_RDMA_FRAGS, .depth = 8 },
	{ 0, .reason = O2IB_REJ_FATAL },
	{ B2, .old = true, .reason = O2IB_REJ_FATAL, .depth = 8 },
	{ B2, 0x1234, .old = true, .depth = 8 },
	{ A3, 0, .depth = 8, .checksum = 0x64c611d6 },
	{ A3, B3, .lnet_type = O2IB_LNET_GET, .sink_length = 3960, .checksum = 0x1aff9390 },
	{ B3, A3, .credits = 1, .lnet_type = O2IB_LNET_REPLY, .length = 48,
	  .checksum = 0xd3e21a08, .true_sum = 0xe7541228 },
};

static_assert(ARRAY_SIZE(notes) == ARRAY_SIZE(samples));

static void check_terms(struct kunit *test, const struct note *note,
			const struct o2ib_terms *terms, bool has_size)
{
	KUNIT_EXPECT_EQ(test, terms->version, note->old ? 0x11 : 0x12);
	KUNIT_EXPECT_EQ(test, terms->depth, note->depth);
	KUNIT_EXPECT_EQ(test, terms->frags, note->depth ? 257 : 0);
	KUNIT_EXPECT_EQ(test, terms->msg_size, has_size ? 4096 : 0);
}

static void check_reject(struct kunit *test, const struct note *note, const u8 *bytes, u32 len)
{
	u8 *again = message_buffer(test);
	struct o2ib_reject rej;

	o2ib_reject_decode(bytes, len, &rej);
	KUNIT_EXPECT_EQ(test, rej.reason, note->reason);
	KUNIT_EXPECT_EQ(test, rej.stamp, note->from);
	check_terms(test, note, &rej.allowed, true);

	o2ib_reject_encode(&rej, again);
	KUNIT_ASSERT_EQ(test, len, O2IB_REJECT_SIZE);
	KUNIT_EXPECT_MEMEQ(test, again, bytes, len);
}

static void check_body(struct kunit *test, const struct note *note, const struct o2ib_msg *msg)
{
	KUNIT_EXPECT_EQ(test, msg->cookie, note->cookie);
	KUNIT_EXPECT_EQ(test, msg->sink_cookie, note->sink_cookie);
	KUNIT_EXPECT_EQ(test, msg->status, note->status);
	KUNIT_ASSERT_EQ(test, !!msg->header, !!note->lnet_type);
	if (msg->header) {
		KUNIT_EXPECT_EQ(test, le32_to_cpu(msg->header->type), note->lnet_type);
		KUNIT_EXPECT_EQ(test, le32_to_cpu(msg->header->length), note->length);
	}
	if (note->sink_length)
		KUNIT_EXPECT_EQ(test, le32_to_cpup((const __le32 *)&msg->header->rest[32]),
				note->sink_length);

	KUNIT_ASSERT_EQ(test, msg->desc.nfrags, note->key ? 1 : 0);
	KUNIT_EXPECT_EQ(test, msg->desc.key, note->key);
	KUNIT_EXPECT_EQ(test, msg->desc.total, note->frag_len);
	if (note->key)
		KUNIT_EXPECT_EQ(test, o2ib_frag_get(&msg->desc, 0).addr % 4096, note->page_offset);
}

static void check_message(struct kunit *test, size_t line, u8 *bytes, u32 len)
{
	const struct note *note = &notes[line];
	bool from_a = samples[line].sender == 'A';
	u8 *again = message_buffer(test);
	struct o2ib_msg msg;

	if (note->true_sum) {
		KUNIT_EXPECT_EQ(test, o2ib_decode(bytes, len, &msg), O2IB_FAULT_CHECKSUM);
		KUNIT_EXPECT_EQ(test, msg.checksum, note->checksum);
		/* Read the rest from a copy with the sum put right. */
		memcpy(again, bytes, len);
		o2ib_seal(again, len);
		KUNIT_ASSERT_EQ(test, o2ib_decode(again, len, &msg), O2IB_FAULT_NONE);
		KUNIT_EXPECT_EQ(test, o2ib_checksum(bytes, len, false), note->true_sum);
		msg.checksum = note->checksum;
		again = message_buffer(test);
	} else {
		KUNIT_ASSERT_EQ(test, o2ib_decode(bytes, len, &msg), O2IB_FAULT_NONE);
		KUNIT_EXPECT_EQ(test, msg.checksum, note->checksum);
	}

	KUNIT_EXPECT_STREQ(test, o2ib_msg_type_name(msg.type), samples[line].type);
	KUNIT_EXPECT_EQ(test, msg.src.nid, from_a ? NID_A : NID_B);
	KUNIT_EXPECT_EQ(test, msg.dst.nid, from_a ? NID_B : NID_A);
	KUNIT_EXPECT_EQ(test, msg.src.stamp, note->from);
	KUNIT_EXPECT_EQ(test, msg.dst.stamp, note->to);
	KUNIT_EXPECT_EQ(test, msg.credits, note->credits);
	check_terms(test, note, &msg.terms, note->depth);
	check_body(test, note, &msg);

	KUNIT_ASSERT_EQ(test, o2ib_encode(&msg, again), len);
	if (msg.payload_len)
		memcpy(again + O2IB_PAYLOAD_AT, msg.payload, msg.payload_len);
	KUNIT_EXPECT_MEMEQ(test, again, bytes, len);
}

static void decodes_and_encodes_back(struct kunit *test)
{
	size_t line = (const struct note *)test->param_value - notes;
	u32 len = strlen(samples[line].hex) / 2;
	u8 *bytes = message_buffer(test);

	KUNIT_ASSERT_EQ(test, hex2bin(bytes, samples[line].hex, len), 0);
	if (!strcmp(samples[line].type, "REJECT"))
		check_reject(test, &notes[line], bytes, len);
	else
		check_message(test, line, bytes, len);
}

static void describe(const struct note *note, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "%td_%s", note - notes + 1,
		 samples[note - notes].type);
}

KUNIT_ARRAY_PARAM(sample, notes, describe);

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(decodes_and_encodes_back, sample_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "o2ib_samples", .test_cases = cases };

kunit_test_suite(suite);
