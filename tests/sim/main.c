// SPDX-License-Identifier: GPL-2.0
/* Seeds, and the scheduler. */
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define STEPS_MAX	8

struct sim_totals totals;
static u64 seed, state;

/* SplitMix64, so that a seed means the same with any C library. */
u32 below(u32 limit)
{
	u64 x;

	state += 0x9e3779b97f4a7c15ULL;
	x = (state ^ state >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return (x ^ x >> 31) % limit;
}

void require(bool holds, const char *otherwise)
{
	if (holds)
		return;
	fprintf(stderr, "seed %llu: %s\n", seed, otherwise);
	exit(1);
}

static void shuffle(u32 *order, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		u32 j = below(i + 1);

		order[i] = i;
		order[i] = order[j];
		order[j] = i;
	}
}

/*
 * A fair choice seldom fills a queue. So the steps have ranks, which hold for
 * a while, and a low one runs only when none above it can.
 */
void interleave(const sim_step_t *steps, u32 count, u32 most)
{
	u32 order[2 * STEPS_MAX] = {}, spell = 1U << below(10);

	require(count <= STEPS_MAX, "too many kinds of step");
	for (u32 taken = 0; taken < most; taken++, totals.steps++) {
		u32 i = 0;

		if (!taken || !below(spell))
			shuffle(order, 2 * count);
		while (i < 2 * count && !steps[order[i] / 2](order[i] % 2))
			i++;
		if (i == 2 * count)
			return;
	}
	require(false, "it never comes to rest");
}

static bool parse(const char *text, u64 *number)
{
	char *end;

	*number = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end;
}

int main(int argc, char **argv)
{
	u64 count;

	if (argc != 3 || !parse(argv[1], &seed) || !parse(argv[2], &count)) {
		fprintf(stderr, "usage: %s FIRST-SEED COUNT\n", argv[0]);
		return 2;
	}
	for (; count; count--, seed++) {
		struct sim_node nodes[2] = {};

		state = seed;
		handshake(nodes);
		traffic(nodes);
		if (seed % 16 == 0)
			crowd();
	}
	printf("steps=%llu messages=%llu noops=%llu races=%llu stale=%llu lowered=%llu ",
	       totals.steps, totals.messages, totals.noops, totals.races, totals.stale,
	       totals.lowered);
	printf("old_version=%llu last_receives=%llu not_ready=%llu shortages=%llu\n",
	       totals.old_version, totals.last_receives, totals.not_ready, totals.shortages);
	return 0;
}
