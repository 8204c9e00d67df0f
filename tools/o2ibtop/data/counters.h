/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots made from the driver's own counters, for where BPF cannot be used. */
#ifndef O2IBTOP_COUNTERS_H
#define O2IBTOP_COUNTERS_H

#include "common/driver.h"
#include "snapshot.h"

/* The previous reading, from which the next one's changes are taken. */
struct counters {
	struct driver_table ifaces;
	struct driver_table peers;
	struct driver_table pools;
};

/* These return 0 or an error of driver_read(). */
int counters_start(struct counters *counters);
/* Makes @now from @before and what has changed. It is whole even after an error. */
int counters_read(struct counters *counters, struct snapshot *now, const struct snapshot *before);

#endif
