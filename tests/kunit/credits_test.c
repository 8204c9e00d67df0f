// SPDX-License-Identifier: GPL-2.0
/* Two ends of the real credit code, run against each other in random order. */
#include "common.h"

#define WORK	60	/* messages that each end originates */
#define FLIGHT	256

struct end {
	struct o2ib_credits credits;
	u32 receives;			/* posted */
	u32 unsent[3];			/* of each of kinds[] */
	u32 held[3];			/* by a slow user */
	u32 answers[4];			/* queued, of each of replies[] */
	u32 finished;
	struct { u8 type, credits; } wire[FLIGHT];	/* sent, not yet arrived */
	u32 head, tail;
};

static const u8 kinds[] = { O2IB_MSG_IMMEDIATE, O2IB_MSG_PUT_REQ, O2IB_MSG_GET_REQ };
static const u8 replies[] = {
	O2IB_MSG_PUT_ACK, O2IB_MSG_PUT_NAK, O2IB_MSG_GET_DONE, O2IB_MSG_PUT_DONE,
};

static bool post(struct end *end, u8 type)
{
	end->wire[end->tail % FLIGHT].type = type;
	end->wire[end->tail++ % FLIGHT].credits = o2ib_credits_sent(&end->credits, type);
	return true;
}

static bool send_one(struct end *end, u32 first)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(replies); i++) {
		if (end->answers[i]) {
			end->answers[i]--;
			return post(end, replies[i]);
		}
	}
	for (i = first; i < first + 3; i++) {
		if (end->unsent[i % 3] && o2ib_credits_allow(&end->credits, kinds[i % 3])) {
			end->unsent[i % 3]--;
			return post(end, kinds[i % 3]);
		}
	}
	return o2ib_credits_want_noop(&end->credits, false) && post(end, O2IB_MSG_NOOP);
}

static bool arrive(struct kunit *test, struct end *from, struct end *to)
{
	u8 type = from->wire[from->head % FLIGHT].type;
	u8 credits = from->wire[from->head % FLIGHT].credits;
	u32 i;

	if (from->head == from->tail)
		return false;
	from->head++;
	o2ib_credits_completed(&from->credits, type);
	KUNIT_ASSERT_GT_MSG(test, to->receives, 0, "no receive for a %s", o2ib_msg_type_name(type));
	KUNIT_ASSERT_EQ(test, o2ib_credits_received(&to->credits, type, credits), O2IB_FAULT_NONE);

	for (i = 0; i < 3; i++) {
		if (type == kinds[i]) {
			to->receives--;
			to->held[i]++;
			return true;
		}
	}
	o2ib_credits_reposted(&to->credits, type);
	if (type == O2IB_MSG_PUT_ACK)
		to->answers[3]++;
	else if (type == O2IB_MSG_PUT_DONE)
		from->finished++;
	else if (type != O2IB_MSG_NOOP)
		to->finished++;
	return true;
}

static bool take(struct end *end, struct end *peer, u32 first, bool matches)
{
	u32 kind = first % 3;

	if (!end->held[0] && !end->held[1] && !end->held[2])
		return false;
	while (!end->held[kind])
		kind = (kind + 1) % 3;
	end->held[kind]--;
	end->receives++;
	o2ib_credits_reposted(&end->credits, kinds[kind]);
	if (kinds[kind] == O2IB_MSG_IMMEDIATE)
		peer->finished++;
	else
		end->answers[kinds[kind] == O2IB_MSG_GET_REQ ? 2 : !matches]++;
	return true;
}

static bool step(struct kunit *test, struct end *ends, u32 choice, u32 dice)
{
	struct end *end = &ends[choice % 2], *peer = &ends[!(choice % 2)];

	switch (choice / 2 % 3) {
	case 0:
		return send_one(end, dice % 3);
	case 1:
		return arrive(test, end, peer);
	default:
		return take(end, peer, dice, dice & 4);
	}
}

static void simulate(struct kunit *test, struct end *ends, u32 seed)
{
	struct rnd_state rnd = seeded(seed);
	struct o2ib_terms terms = o2ib_terms_for(seed % 4 ? O2IB_VERSION : O2IB_VERSION_OLD,
						 4 + below(&rnd, 29));
	u32 work[2] = { WORK, seed % 3 ? WORK : 0 };
	u32 i, steps, favourite = below(&rnd, 6);

	for (i = 0; i < 2; i++) {
		u32 wanted = terms.depth + below(&rnd, 100), n;

		memset(&ends[i], 0, sizeof(ends[i]));
		o2ib_credits_init(&ends[i].credits, &terms, wanted, below(&rnd, wanted));
		ends[i].receives = o2ib_receives_for(terms.depth);
		for (n = 0; n < work[i]; n++)
			ends[i].unsent[below(&rnd, 3)]++;
	}

	for (steps = 0; steps < 100 * WORK; steps++) {
		u32 first = below(&rnd, 2) ? favourite : below(&rnd, 6);

		for (i = 0; i < 6 && !step(test, ends, first + i, below(&rnd, 24)); i++)
			;
		if (i == 6)
			break;
	}
	KUNIT_ASSERT_LT_MSG(test, steps, 100 * WORK, "endless NOOPs with seed %u", seed);
	for (i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ_MSG(test, ends[i].finished, work[i], "stall with seed %u", seed);
		KUNIT_ASSERT_EQ(test, ends[i].credits.send + ends[!i].credits.owed, terms.depth);
		KUNIT_ASSERT_EQ(test, ends[i].credits.reserved, terms.depth);
	}
}

static void no_order_stalls_or_overruns(struct kunit *test)
{
	struct end *ends = kunit_kcalloc(test, 2, sizeof(*ends), GFP_KERNEL);
	u32 seed;

	KUNIT_ASSERT_NOT_NULL(test, ends);
	for (seed = 0; seed < 400; seed++)
		simulate(test, ends, seed);
}

static void the_mark_scales_with_the_depth(struct kunit *test)
{
	static const u16 rows[][5] = {
		/* version, agreed depth, wanted depth, wanted mark, mark */
		{ 0x12, 8, 32, 16, 4 }, { 0x12, 8, 8, 0, 4 }, { 0x12, 8, 8, 8, 7 },
		{ 0x12, 4, 255, 127, 2 }, { 0x12, 32, 32, 31, 31 }, { 0x11, 8, 8, 4, 7 },
	};
	struct o2ib_credits credits;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		struct o2ib_terms terms = o2ib_terms_for(rows[i][0], rows[i][1]);

		o2ib_credits_init(&credits, &terms, rows[i][2], rows[i][3]);
		KUNIT_EXPECT_EQ_MSG(test, credits.mark, rows[i][4], "row %u", i);
	}
}

static void a_peer_is_held_to_its_credits(struct kunit *test)
{
	struct o2ib_terms terms = o2ib_terms_for(O2IB_VERSION, 8);
	struct o2ib_credits cr;
	u32 i;

	o2ib_credits_init(&cr, &terms, 8, 4);
	KUNIT_EXPECT_EQ(test, o2ib_credits_received(&cr, O2IB_MSG_NOOP, 1), O2IB_FAULT_CREDITS);
	for (i = 0; i <= 8; i++)
		KUNIT_EXPECT_EQ(test, o2ib_credits_received(&cr, O2IB_MSG_IMMEDIATE, 0),
				i < 8 ? O2IB_FAULT_NONE : O2IB_FAULT_OVERRUN);

	/* A GET's credit returns before its answer, which must not allow a ninth. */
	o2ib_credits_init(&cr, &terms, 8, 4);
	for (i = 0; i <= 8; i++) {
		KUNIT_EXPECT_EQ(test, o2ib_credits_received(&cr, O2IB_MSG_GET_REQ, 0),
				i < 8 ? O2IB_FAULT_NONE : O2IB_FAULT_OVERRUN);
		o2ib_credits_reposted(&cr, O2IB_MSG_GET_REQ);
		KUNIT_EXPECT_EQ(test, o2ib_credits_sent(&cr, O2IB_MSG_NOOP), 1);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(no_order_stalls_or_overruns),
	KUNIT_CASE(the_mark_scales_with_the_depth),
	KUNIT_CASE(a_peer_is_held_to_its_credits),
	{}
};

static struct kunit_suite suite = { .name = "o2ib_credits", .test_cases = cases };

kunit_test_suite(suite);
