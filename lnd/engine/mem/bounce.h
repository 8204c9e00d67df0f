/* SPDX-License-Identifier: GPL-2.0 */
/* Whole pages that stand in for a sink which the device cannot register. */
#ifndef O2IB_BOUNCE_H
#define O2IB_BOUNCE_H

#include "lnd/engine/engine.h"

struct o2ib_bounce {
	struct o2ib_buf buf;
	struct bio_vec vec[];
};

struct o2ib_bounce *o2ib_bounce_create(const struct o2ib_buf *sink);
void o2ib_bounce_destroy(struct o2ib_bounce *bounce, const struct o2ib_buf *sink, u32 written);

#endif
