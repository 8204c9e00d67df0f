// SPDX-License-Identifier: GPL-2.0
#include "common.h"

static void queues_fit_any_device(struct kunit *test)
{
	struct rnd_state rnd = seeded(5);
	u32 i, usable = 0;

	for (i = 0; i < 20000; i++) {
		struct o2ib_limits limits = {
			below(&rnd, 1 << (4 + i % 12)), below(&rnd, 1 << (5 + i % 11)), below(&rnd, 97),
			i % 3 ? 0 : 256 << 10,
		};
		u32 most = o2ib_plan_depth(&limits), depth;
		struct o2ib_queues q;

		if (!most)
			continue;
		usable++;
		depth = i % 2 ? most : O2IB_DEPTH_MIN + below(&rnd, most - O2IB_DEPTH_MIN + 1);
		o2ib_plan_queues(&limits, depth, depth / 2 + below(&rnd, depth), &q);

		KUNIT_ASSERT_TRUE(test, q.send <= limits.queue && q.recv <= limits.queue);
		KUNIT_ASSERT_TRUE(test, q.cq <= limits.cq && q.sge <= limits.sge);
		KUNIT_ASSERT_GE(test, q.cq, q.send + q.recv);
		KUNIT_ASSERT_EQ(test, q.recv, 2 * depth + 3);
		/* The longest chain, its SEND and the drain */
		KUNIT_ASSERT_GE(test, q.send, DIV_ROUND_UP(257, q.sge) + 2);
		if (limits.write_bytes && limits.sge >= 64)
			KUNIT_ASSERT_EQ(test, q.sge, 64);

		while (o2ib_plan_smaller(&q))
			KUNIT_ASSERT_EQ(test, q.cq, q.send + q.recv);
		KUNIT_ASSERT_EQ(test, q.send, DIV_ROUND_UP(257, q.sge) + 2);
	}
	KUNIT_EXPECT_GT(test, usable, 5000);
}

static void soft_roce_takes_any_depth_in_small_queues(struct kunit *test)
{
	struct o2ib_limits rxe = { .queue = 1048576, .cq = 32767, .sge = 32 };
	struct o2ib_queues queues;

	KUNIT_EXPECT_EQ(test, o2ib_plan_depth(&rxe), 255);
	o2ib_plan_queues(&rxe, 8, 8, &queues);
	KUNIT_EXPECT_EQ(test, queues.send, 67);
	KUNIT_EXPECT_EQ(test, queues.cq, 86);
}

#define STREAM_MAX	(O2IB_FRAGS_MAX * 3)

/* A random sink, and in @model the address of each of its bytes. */
static void make_sink(struct rnd_state *rnd, struct o2ib_desc *desc, u8 *frags, u64 *model)
{
	u64 addr = below(rnd, 2) ? 0 : U64_MAX - below(rnd, 50);
	size_t i, byte;

	*desc = (struct o2ib_desc) { .nfrags = 1 + below(rnd, O2IB_FRAGS_MAX), .frags = frags };
	for (i = 0; i < desc->nfrags; i++) {
		u32 len = below(rnd, 4);

		if (!below(rnd, 3) && addr < U64_MAX - 100)
			addr = below(rnd, 1000);
		if (len && len - 1 > ~addr)
			len = ~addr + 1;
		o2ib_frag_put(frags + i * O2IB_FRAG_SIZE, (struct o2ib_frag) { addr, len });
		for (byte = 0; byte < len; byte++)
			model[desc->total++] = addr++;
	}
}

static void runs_put_every_byte_in_its_place(struct kunit *test)
{
	u64 *model = kunit_kcalloc(test, STREAM_MAX, sizeof(*model), GFP_KERNEL);
	u8 *frags = message_buffer(test);
	struct rnd_state rnd = seeded(6);
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, model);
	for (i = 0; i < 500; i++) {
		struct o2ib_desc desc;
		struct o2ib_runs runs = { &desc };
		struct o2ib_frag run;
		u32 wanted, at = 0;

		make_sink(&rnd, &desc, frags, model);
		wanted = i % 2 ? desc.total : below(&rnd, desc.total + 1);
		runs.left = wanted;
		while (o2ib_next_run(&runs, &run)) {
			KUNIT_ASSERT_LE(test, at + run.len, wanted);
			KUNIT_ASSERT_GE_MSG(test, run.addr + run.len - 1, run.addr, "a run wraps");
			if (at && run.addr)
				KUNIT_ASSERT_NE_MSG(test, run.addr, model[at - 1] + 1, "not merged");
			while (run.len--)
				KUNIT_ASSERT_EQ(test, run.addr++, model[at++]);
		}
		KUNIT_ASSERT_EQ(test, at, wanted);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(queues_fit_any_device),
	KUNIT_CASE(soft_roce_takes_any_depth_in_small_queues),
	KUNIT_CASE(runs_put_every_byte_in_its_place),
	{}
};

static struct kunit_suite suite = { .name = "o2ib_plan", .test_cases = cases };

kunit_test_suite(suite);
