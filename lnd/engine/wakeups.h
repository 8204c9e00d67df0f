/* SPDX-License-Identifier: GPL-2.0 */
/* How promptly a completion queue is served, and where. */
#ifndef O2IB_WAKEUPS_H
#define O2IB_WAKEUPS_H

#include <linux/ktime.h>
#include <rdma/ib_verbs.h>

/* Written by the CQ's handlers, of which one runs at a time; read with no lock. */
struct o2ib_wakeups {
	ib_comp_handler schedule;	/* the RDMA core's */
	u64 woken_ns;			/* by the device, and not yet served */
	u64 count;
	u64 completions;
	u64 delay_ns;
	u64 longest_ns;
	u32 batch;
	u32 largest_batch;
	u32 cpu;
};

static inline void o2ib_wakeups_woken(struct o2ib_wakeups *wakeups, struct ib_cq *cq)
{
	WRITE_ONCE(wakeups->woken_ns, ktime_get_ns());
	wakeups->schedule(cq, cq->cq_context);
}

/* For each completion. */
static inline void o2ib_wakeups_served(struct o2ib_wakeups *wakeups)
{
	u64 woken = READ_ONCE(wakeups->woken_ns);

	if (woken) {
		u64 delay = ktime_get_ns() - woken;

		WRITE_ONCE(wakeups->woken_ns, 0);
		wakeups->count++;
		wakeups->delay_ns += delay;
		wakeups->longest_ns = max(wakeups->longest_ns, delay);
		wakeups->cpu = raw_smp_processor_id();
		wakeups->batch = 0;
	}
	wakeups->completions++;
	wakeups->batch++;
	wakeups->largest_batch = max(wakeups->largest_batch, wakeups->batch);
}

#endif
