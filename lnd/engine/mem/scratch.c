// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>

#include "scratch.h"

#define BLOCKS_KEPT	64

struct o2ib_block {
	struct o2ib_block *next;
	size_t size;			/* with this head */
};

void o2ib_blocks_init(struct o2ib_blocks *blocks, int numa_node)
{
	blocks->numa_node = numa_node;
	spin_lock_init(&blocks->lock);
}

static struct o2ib_block *pop(struct o2ib_blocks *blocks)
{
	struct o2ib_block *block;

	spin_lock(&blocks->lock);
	block = blocks->free;
	if (block) {
		blocks->free = block->next;
		blocks->count--;
	}
	spin_unlock(&blocks->lock);
	return block;
}

static bool push(struct o2ib_blocks *blocks, struct o2ib_block *block)
{
	bool room;

	spin_lock(&blocks->lock);
	room = blocks->count < BLOCKS_KEPT;
	if (room) {
		block->next = blocks->free;
		blocks->free = block;
		blocks->count++;
	}
	spin_unlock(&blocks->lock);
	return room;
}

void o2ib_blocks_free(struct o2ib_blocks *blocks)
{
	while (blocks->free)
		kvfree(pop(blocks));
}

/* What is left of the last block is not used. */
bool o2ib_scratch_add_block(struct o2ib_scratch *scratch, size_t len)
{
	size_t size = max_t(size_t, sizeof(struct o2ib_block) + len, O2IB_SCRATCH_SIZE);
	struct o2ib_block *block = size == O2IB_SCRATCH_SIZE ? pop(scratch->home) : NULL;

	if (!block)
		block = kvmalloc_node(size, GFP_KERNEL, scratch->home->numa_node);
	if (!block)
		return false;
	*block = (struct o2ib_block) { scratch->blocks, size };
	scratch->blocks = block;
	scratch->next = block + 1;
	scratch->end = (void *)block + size;
	return true;
}

void o2ib_scratch_free_blocks(struct o2ib_scratch *scratch)
{
	while (scratch->blocks) {
		struct o2ib_block *block = scratch->blocks;

		scratch->blocks = block->next;
		if (block->size != O2IB_SCRATCH_SIZE || !push(scratch->home, block))
			kvfree(block);
	}
}
