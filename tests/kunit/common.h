/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IB_KUNIT_COMMON_H
#define O2IB_KUNIT_COMMON_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "lnd/proto/credits.h"
#include "lnd/proto/negotiate.h"
#include "lnd/proto/plan.h"

#define NID_A	0x00050000c0000201ULL
#define NID_B	0x00050000c0000202ULL

static inline struct rnd_state seeded(u64 seed)
{
	struct rnd_state rnd;

	prandom_seed_state(&rnd, seed);
	return rnd;
}

static inline u32 below(struct rnd_state *rnd, u32 limit)
{
	return prandom_u32_state(rnd) % limit;
}

static inline u8 *message_buffer(struct kunit *test)
{
	u8 *bytes = kunit_kzalloc(test, O2IB_MSG_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	return bytes;
}

#endif
