/* SPDX-License-Identifier: GPL-2.0 */
/* Counters. An interface's are per CPU; a peer or a connection has a tally. */
#ifndef O2IB_COUNTERS_H
#define O2IB_COUNTERS_H

#include <linux/atomic.h>

#include "lnd/o2ib_netlink.h"

struct o2ib_counters {
	unsigned long values[O2IB_COUNTERS];
};

struct o2ib_tally {
	atomic_long_t values[O2IB_COUNTERS];
};

static inline void o2ib_tally_read(const struct o2ib_tally *tally, u64 *sums)
{
	int i;

	for (i = 0; i < O2IB_COUNTERS; i++)
		sums[i] += atomic_long_read(&tally->values[i]);
}

static inline void o2ib_tally_merge(struct o2ib_tally *to, const struct o2ib_tally *from)
{
	int i;

	for (i = 0; i < O2IB_COUNTERS; i++)
		atomic_long_add(atomic_long_read(&from->values[i]), &to->values[i]);
}

#endif
