/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stock writes nothing of a GET's reply that is shorter than the sink, and yet
 * reports it as written. Random bytes at the start of the sink show that.
 */
#ifndef O2IB_CANARY_H
#define O2IB_CANARY_H

#include "lnd/engine/engine.h"

struct o2ib_canary {
	u64 value;
	u8 saved[sizeof(u64)];		/* what the sink held there */
	bool planted;
};

void o2ib_canary_plant(struct o2ib_canary *canary, const struct o2ib_buf *sink);
bool o2ib_canary_lift(struct o2ib_canary *canary, const struct o2ib_buf *sink, u32 claimed);

#endif
