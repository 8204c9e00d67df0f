// SPDX-License-Identifier: GPL-2.0
/* Random buffers, as a seed decides, that favour the sizes where code changes course. */
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "load.h"

static u32 below(struct rnd_state *rnd, u32 limit)
{
	return prandom_u32_state(rnd) % limit;
}

/* Mostly short, so that many shapes go in little time. */
static u32 random_length(struct rnd_state *rnd, u32 most)
{
	static const u32 edges[] = { 0, O2IB_IMMEDIATE_MAX, SZ_4K, SZ_8K };
	u32 kind = below(rnd, 200), len;

	if (!kind)
		len = most - min(most, below(rnd, 3));
	else if (kind < 3)
		len = below(rnd, most + 1);
	else if (kind < 30)
		len = max(edges[below(rnd, ARRAY_SIZE(edges))] + below(rnd, 3), 1U) - 1;
	else
		len = below(rnd, 1024U << below(rnd, 7));
	return min(len, most);
}

/* The two ends mostly agree. */
void load_random_lengths(u64 seed, u32 most, u32 *local, u32 *remote)
{
	struct rnd_state rnd;

	prandom_seed_state(&rnd, seed);
	*local = random_length(&rnd, most);
	*remote = below(&rnd, 3) ? *local : random_length(&rnd, most);
}

struct load_shape load_random_shape(u64 seed, u32 len)
{
	struct load_shape shape = { .len = len, .seed = seed };
	struct rnd_state rnd;

	prandom_seed_state(&rnd, seed * 3 + 1);
	if (below(&rnd, 4))
		shape.offset = below(&rnd, PAGE_SIZE);
	if (!below(&rnd, 4))
		shape.skip = below(&rnd, 3 * PAGE_SIZE);
	if (!below(&rnd, 3))
		shape.layout = LOAD_RAGGED;
	return shape;
}
