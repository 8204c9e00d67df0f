/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for a bulk transfer's lists and work requests, kept from one transfer to the next. */
#ifndef O2IB_SCRATCH_H
#define O2IB_SCRATCH_H

#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

/* Enough for a scattered MiB, written with 6 or more gather entries. */
#define O2IB_SCRATCH_SIZE	SZ_16K

/* Enough for a page that starts anywhere. With it an operation just fits 1 KiB. */
#define O2IB_SCRATCH_OWN	320

struct o2ib_block;

struct o2ib_blocks {
	int numa_node;
	spinlock_t lock;		/* covers all below */
	struct o2ib_block *free;
	u32 count;
};

/* One transfer's. It starts as zeros. */
struct o2ib_scratch {
	struct o2ib_blocks *home;	/* NULL unless it has begun */
	struct o2ib_block *blocks;
	void *next;
	void *end;
	u64 own[O2IB_SCRATCH_OWN / sizeof(u64)];
};

void o2ib_blocks_init(struct o2ib_blocks *blocks, int numa_node);
void o2ib_blocks_free(struct o2ib_blocks *blocks);

bool o2ib_scratch_add_block(struct o2ib_scratch *scratch, size_t len);
void o2ib_scratch_free_blocks(struct o2ib_scratch *scratch);

static inline void o2ib_scratch_begin(struct o2ib_scratch *scratch, struct o2ib_blocks *home)
{
	scratch->home = home;
	scratch->next = scratch->own;
	scratch->end = scratch->own + ARRAY_SIZE(scratch->own);
}

/* @len bytes that are not cleared, or NULL. Call it within memalloc_noio_save(). */
static __always_inline void *o2ib_scratch_take(struct o2ib_scratch *scratch, size_t len)
{
	len = ALIGN(len, sizeof(u64));
	if (len > scratch->end - scratch->next && !o2ib_scratch_add_block(scratch, len))
		return NULL;
	scratch->next += len;
	return scratch->next - len;
}

/* The end of what was taken last. */
static inline void o2ib_scratch_give_back(struct o2ib_scratch *scratch, void *from)
{
	scratch->next = PTR_ALIGN(from, sizeof(u64));
}

/* Give back all that has been taken. */
static inline void o2ib_scratch_end(struct o2ib_scratch *scratch)
{
	if (scratch->blocks)
		o2ib_scratch_free_blocks(scratch);
	scratch->home = NULL;
}

#endif
