// SPDX-License-Identifier: GPL-2.0
#include "common.h"

#define STAMP	0x5151

static struct o2ib_msg request_of(const struct o2ib_offer *offer)
{
	return (struct o2ib_msg) {
		.type = O2IB_MSG_CONNREQ,
		.terms = offer->terms,
		.src = { NID_A, 1 },
		.dst = { NID_B, offer->stamp },
	};
}

static void requests_get_the_right_verdict(struct kunit *test)
{
	static const struct {
		struct o2ib_offer offer;
		enum o2ib_reject_reason reason;
		u16 version, depth;
	} rows[] = {
		{ { { 0x12, 16, 257, 4096 }, 0 }, O2IB_REJ_NONE, 0x12, 16 },
		{ { { 0x12, 4, 32, 1024 }, STAMP }, O2IB_REJ_NONE, 0x12, 16 },
		{ { { 0x11, 8, 256, 4096 }, 0 }, O2IB_REJ_NONE, 0x11, 8 },
		{ { { 0x11, 99, 999, 4096 }, 7 }, O2IB_REJ_CONN_STALE, 0x12, 8 },
		{ { { 0x12, 17, 258, 4096 }, 0 }, O2IB_REJ_MSG_QUEUE_SIZE, 0x12, 16 },
		{ { { 0x12, 3, 257, 4096 }, 0 }, O2IB_REJ_MSG_QUEUE_SIZE, 0x12, 16 },
		{ { { 0x12, 8, 258, 4096 }, 0 }, O2IB_REJ_RDMA_FRAGS, 0x12, 16 },
		{ { { 0x12, 8, 0, 4096 }, 0 }, O2IB_REJ_RDMA_FRAGS, 0x12, 16 },
		{ { { 0x12, 8, 257, 4097 }, 0 }, O2IB_REJ_FATAL, 0x12, 16 },
		{ { { 0x11, 9, 257, 4096 }, 0 }, O2IB_REJ_FATAL, 0x11, 8 },
		{ { { 0x11, 8, 258, 4096 }, 0 }, O2IB_REJ_FATAL, 0x11, 8 },
	};
	struct o2ib_reject rej;
	struct o2ib_msg req;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		req = request_of(&rows[i].offer);
		KUNIT_EXPECT_EQ_MSG(test, o2ib_judge_request(&req, STAMP, 16, &rej).reason,
				    rows[i].reason, "row %u", i);
		KUNIT_EXPECT_EQ_MSG(test, rej.allowed.version, rows[i].version, "row %u", i);
		KUNIT_EXPECT_EQ_MSG(test, rej.allowed.depth, rows[i].depth, "row %u", i);
		KUNIT_EXPECT_EQ(test, rej.stamp, STAMP);
	}
	req = request_of(&rows[0].offer);
	req.type = O2IB_MSG_CONNACK;
	KUNIT_EXPECT_EQ(test, o2ib_judge_request(&req, STAMP, 16, &rej).reason, O2IB_REJ_FATAL);
}

/* Dial until accepted. Returns the number of rejects. */
static u32 connect(struct kunit *test, struct o2ib_offer *offer, u16 ours, u16 theirs, u64 stamp)
{
	struct o2ib_reject rej;
	u32 rejects;

	o2ib_offer_renew(offer, ours);
	for (rejects = 0; rejects < 5; rejects++) {
		struct o2ib_msg req = request_of(offer);

		rej.reason = o2ib_judge_request(&req, stamp, theirs, &rej).reason;
		if (!rej.reason)
			break;
		KUNIT_ASSERT_TRUE(test, o2ib_offer_amend(offer, &rej, ours));
	}
	KUNIT_ASSERT_EQ(test, offer->terms.depth, min(ours, theirs));
	return rejects;
}

static void any_two_depths_meet_and_are_remembered(struct kunit *test)
{
	u16 ours, theirs;

	for (ours = 8; ours <= 255; ours++) {
		for (theirs = 8; theirs <= 255; theirs++) {
			struct o2ib_offer offer = {};

			KUNIT_ASSERT_EQ(test, connect(test, &offer, ours, theirs, STAMP),
					ours > theirs);
			KUNIT_ASSERT_EQ(test, connect(test, &offer, ours, theirs, STAMP), 0);
			/* The peer restarts with a higher limit. */
			KUNIT_ASSERT_LE(test, connect(test, &offer, ours, 255, STAMP + 1), 1);
		}
	}
}

static void rejects_are_retried_only_if_that_can_help(struct kunit *test)
{
	static const struct {
		struct o2ib_reject rej;
		struct o2ib_offer next;		/* all 0 for no retry */
	} rows[] = {
		{ { O2IB_REJ_CONN_RACE, 9, { 0x12, 8, 257 } }, { { 0x12, 32, 257 }, 9 } },
		{ { O2IB_REJ_CONN_STALE, 9, { 0x12, 8, 257 } }, { { 0x12, 32, 257 }, 9 } },
		{ { O2IB_REJ_MSG_QUEUE_SIZE, 9, { 0x12, 8, 257 } }, { { 0x12, 8, 257 }, 9 } },
		{ { O2IB_REJ_RDMA_FRAGS, 9, { 0x12, 8, 32 } }, { { 0x12, 32, 32 }, 9 } },
		{ { O2IB_REJ_FATAL, 9, { 0x11, 4, 5 } }, { { 0x11, 8, 257 }, 0 } },
		{ { O2IB_REJ_CONN_UNCOMPAT, 9, { 0x11 } }, { { 0x11, 8, 257 }, 0 } },
		{ { O2IB_REJ_CM_STALE }, { { 0x12, 32, 257 }, 0 } },
		{ { O2IB_REJ_MSG_QUEUE_SIZE, 9, { 0x12, 32, 257 } } },
		{ { O2IB_REJ_MSG_QUEUE_SIZE, 9, { 0x12, 3, 257 } } },
		{ { O2IB_REJ_MSG_QUEUE_SIZE, 9, { 0x11, 8, 257 } } },
		{ { O2IB_REJ_RDMA_FRAGS, 9, { 0x12, 8, 257 } } },
		{ { O2IB_REJ_CONN_UNCOMPAT, 9, { 0x12 } } },
		{ { O2IB_REJ_FATAL, 9, { 0x12 } } },
		{ { O2IB_REJ_NO_RESOURCES, 9, { 0x12 } } },
		{ { O2IB_REJ_INVALID_SRV_ID, 9, { 0x12 } } },
		{ { O2IB_REJ_EARLY, 9, { 0x12 } } },
		{ { 200, 9, { 0x12 } } },
		{ { O2IB_REJ_NO_LISTENER } },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct o2ib_offer *next = &rows[i].next;
		struct o2ib_offer offer = { o2ib_terms_for(O2IB_VERSION, 32) };
		bool retry = o2ib_offer_amend(&offer, &rows[i].rej, 32);

		KUNIT_EXPECT_EQ_MSG(test, retry, !!next->terms.version, "row %u", i);
		if (retry)
			KUNIT_EXPECT_TRUE_MSG(test, offer.stamp == next->stamp &&
					      offer.terms.version == next->terms.version &&
					      offer.terms.depth == next->terms.depth &&
					      offer.terms.frags == next->terms.frags, "row %u", i);
	}
}

static void acks_may_only_lower(struct kunit *test)
{
	static const struct {
		struct o2ib_terms terms;
		struct o2ib_end dst;
		enum o2ib_fault fault;
	} rows[] = {
		{ { 0x12, 16, 257, 4096 }, { NID_A, STAMP }, O2IB_FAULT_NONE },
		{ { 0x12, 4, 32, 4096 }, { NID_A, STAMP }, O2IB_FAULT_NONE },
		{ { 0x11, 8, 257, 4096 }, { NID_A, STAMP }, O2IB_FAULT_VERSION },
		{ { 0x12, 17, 257, 4096 }, { NID_A, STAMP }, O2IB_FAULT_DEPTH },
		{ { 0x12, 1, 257, 4096 }, { NID_A, STAMP }, O2IB_FAULT_DEPTH },
		{ { 0x12, 16, 258, 4096 }, { NID_A, STAMP }, O2IB_FAULT_FRAGS },
		{ { 0x12, 16, 257, 4097 }, { NID_A, STAMP }, O2IB_FAULT_MSG_SIZE },
		{ { 0x12, 16, 257, 4096 }, { NID_B, STAMP }, O2IB_FAULT_NID },
		{ { 0x12, 16, 257, 4096 }, { NID_A, 0 }, O2IB_FAULT_STAMP },
	};
	struct o2ib_terms offered = o2ib_terms_for(O2IB_VERSION, 16);
	struct o2ib_end self = { NID_A, STAMP };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		struct o2ib_msg ack = {
			.type = O2IB_MSG_CONNACK, .terms = rows[i].terms, .dst = rows[i].dst,
		};

		KUNIT_EXPECT_EQ_MSG(test, o2ib_judge_ack(&ack, &offered, &self), rows[i].fault,
				    "row %u", i);
	}
}

/* Whichever rule the peer follows, the two ends never both reject. */
static void races_never_deadlock(struct kunit *test)
{
	struct rnd_state rnd = seeded(4);
	u32 i, rejected = 0;

	KUNIT_EXPECT_TRUE(test, o2ib_loses_race(NID_A, NID_B));
	KUNIT_EXPECT_FALSE(test, o2ib_loses_race(NID_A, NID_A));
	KUNIT_EXPECT_FALSE(test, o2ib_loses_race(o2ib_nid(0, 0x0a000002), o2ib_nid(0, 0x0a000101)));

	for (i = 0; i < 10000; i++) {
		u32 ours = prandom_u32_state(&rnd), theirs = prandom_u32_state(&rnd);
		u16 net = below(&rnd, 3);
		u32 mix = 5 << 16 | net;

		if (!o2ib_loses_race(o2ib_nid(net, theirs), o2ib_nid(net, ours)))
			continue;
		rejected++;
		KUNIT_ASSERT_GT(test, ours, theirs);
		KUNIT_ASSERT_GT(test, swab32(ours) ^ mix, swab32(theirs) ^ mix);
	}
	KUNIT_EXPECT_GT(test, rejected, 2000);
}

static void only_a_tagged_hello_has_features(struct kunit *test)
{
	struct o2ib_msg hello = {};
	u32 byte;

	KUNIT_EXPECT_EQ(test, o2ib_features_byte(0), 0);
	KUNIT_EXPECT_EQ(test, o2ib_features_byte(O2IB_FEATURES), 0xa3);
	for (byte = 0; byte <= U8_MAX; byte++) {
		hello.credits = byte;
		KUNIT_EXPECT_EQ(test, o2ib_features_of(&hello), byte >> 4 == 0xa ? byte & 3 : 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_a_tagged_hello_has_features),
	KUNIT_CASE(requests_get_the_right_verdict),
	KUNIT_CASE(any_two_depths_meet_and_are_remembered),
	KUNIT_CASE(rejects_are_retried_only_if_that_can_help),
	KUNIT_CASE(acks_may_only_lower),
	KUNIT_CASE(races_never_deadlock),
	{}
};

static struct kunit_suite suite = { .name = "o2ib_negotiate", .test_cases = cases };

kunit_test_suite(suite);
