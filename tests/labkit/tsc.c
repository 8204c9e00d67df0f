// SPDX-License-Identifier: GPL-2.0
/* Prints the rate of the host's time stamp counter, in kHz. An emulated x86 reads that counter. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

struct reading {
	unsigned long long ticks;
	double ms;
};

/* Of many, the one that was least interrupted. */
static struct reading read_both(void)
{
	unsigned long long least = ~0ULL;
	struct reading best = {};

	for (int i = 0; i < 100; i++) {
		unsigned long long before = __rdtsc(), took;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		took = __rdtsc() - before;
		if (took >= least)
			continue;
		least = took;
		best = (struct reading) { before, (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6 };
	}
	return best;
}

int main(void)
{
	struct reading first = read_both(), last;

	usleep(100000);
	last = read_both();
	printf("%.0f\n", (double)(last.ticks - first.ticks) / (last.ms - first.ms));
	return 0;
}
