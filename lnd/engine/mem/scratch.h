/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for a bulk transfer's lists and work requests, kept from one transfer to the next. */
#ifndef O2IB_SCRATCH_H
#define O2IB_SCRATCH_H

#include <linux/sizes.h>
#include <linux/spinlock.h>

/* Enough for a scattered MiB, written with 6 or more gather entries. */
#define O2IB_SCRATCH_SIZE	SZ_16K

struct o2ib_block;

struct o2ib_blocks {
	int numa_node;
	spinlock_t lock;		/* covers all below */
	struct o2ib_block *free;
	u32 count;
};

/* One transfer's. Set @home, and leave the rest as zeros. */
struct o2ib_scratch {
	struct o2ib_blocks *home;
	struct o2ib_block *blocks;
};

void o2ib_blocks_init(struct o2ib_blocks *blocks, int numa_node);
void o2ib_blocks_free(struct o2ib_blocks *blocks);

void *o2ib_scratch_take(struct o2ib_scratch *scratch, size_t len);
void o2ib_scratch_give_back(struct o2ib_scratch *scratch, const void *from);
void o2ib_scratch_free(struct o2ib_scratch *scratch);

#endif
