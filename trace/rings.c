// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>

#include "rings.h"

/* A lane loses a whole block at a time. */
#define LANE_BLOCKS_MIN	4U

/* A ring has one lane, but traffic has one for each CPU, as far as they go. */
struct lane {
	raw_spinlock_t lock;		/* covers all, and the blocks */
	struct o2ib_block *open;
	u64 overwritten;
	u32 serial;			/* of the next block */
	u32 first;
	u32 count;
} ____cacheline_aligned;

static void *memory;
static u32 nblocks;
static struct lane *lanes;		/* by ring; traffic is the last */
static u32 nlanes;
static u64 loaded_ns;

static_assert(O2IB_RING_TRAFFIC + 1 == O2IB_RING_COUNT);

static struct o2ib_block *block_at(u32 index)
{
	return memory + (size_t)index * O2IB_BLOCK_SIZE;
}

static void begin_block(struct lane *lane)
{
	struct o2ib_block *block = block_at(lane->first + lane->serial % lane->count);
	u32 index = lane - lanes;
	u32 ring = min_t(u32, index, O2IB_RING_TRAFFIC);

	lane->overwritten += block->count;
	*block = (struct o2ib_block) {
		.magic = O2IB_BLOCK_MAGIC,
		.loaded_ns = loaded_ns,
		.overwritten = lane->overwritten,
		.version = O2IB_BLOCK_VERSION,
		.ring = ring,
		.lane = index - ring,
		.used = sizeof(*block),
		.serial = lane->serial++,
	};
	memcpy(block->host, init_utsname()->nodename, sizeof(block->host));
	lane->open = block;
}

void o2ib_rings_write(enum o2ib_ring ring, u16 event, const void *record, u16 size)
{
	u32 room = sizeof(struct o2ib_entry) + ALIGN(size, 8);
	u32 cpu = raw_smp_processor_id();
	struct lane *lane = &lanes[ring];
	ktime_t now = ktime_get();
	u64 unix_ns = ktime_mono_to_real(now);
	struct o2ib_entry *entry;
	unsigned long flags;

	if (ring == O2IB_RING_TRAFFIC)
		lane += cpu % (nlanes - O2IB_RING_TRAFFIC);

	raw_spin_lock_irqsave(&lane->lock, flags);
	if (lane->open->used + room > O2IB_BLOCK_SIZE)
		begin_block(lane);
	entry = (void *)lane->open + lane->open->used;
	*entry = (struct o2ib_entry) { unix_ns, now, event, size, cpu };
	memcpy(entry + 1, record, size);
	barrier();			/* a crash dump must not show half an entry */
	lane->open->used += room;
	lane->open->count++;
	raw_spin_unlock_irqrestore(&lane->lock, flags);
}

static void *o2ib_rings_seq_start(struct seq_file *file, loff_t *index)
{
	return *index < nblocks ? index : NULL;
}

static void *o2ib_rings_seq_next(struct seq_file *file, void *at, loff_t *index)
{
	++*index;
	return o2ib_rings_seq_start(file, index);
}

static void o2ib_rings_seq_stop(struct seq_file *file, void *at)
{
}

static int o2ib_rings_seq_show(struct seq_file *file, void *at)
{
	u32 index = *(loff_t *)at;
	struct o2ib_block *block = block_at(index);
	struct lane *lane = &lanes[nlanes - 1];

	while (lane->first > index)
		lane--;
	raw_spin_lock_irq(&lane->lock);
	if (block->magic)
		seq_write(file, block, O2IB_BLOCK_SIZE);
	raw_spin_unlock_irq(&lane->lock);
	return 0;
}

static const struct seq_operations reading = {
	.start = o2ib_rings_seq_start,
	.next = o2ib_rings_seq_next,
	.stop = o2ib_rings_seq_stop,
	.show = o2ib_rings_seq_show,
};

/* In sevenths of the memory. */
static const u32 shares[O2IB_RING_COUNT] = {
	[O2IB_RING_ERRORS] = 2, [O2IB_RING_CHANGES] = 2,
	[O2IB_RING_REPEATS] = 1, [O2IB_RING_TRAFFIC] = 2,
};

static void lay_out(u32 seventh)
{
	u32 i, first = 0;

	for (i = 0; i < nlanes; i++) {
		struct lane *lane = &lanes[i];

		raw_spin_lock_init(&lane->lock);
		lane->first = first;
		if (i < O2IB_RING_TRAFFIC)
			lane->count = seventh * shares[i];
		else
			lane->count = (nblocks - first) / (nlanes - i);
		first += lane->count;
		begin_block(lane);
	}
}

static void free_memory(void)
{
	/* Else a later crash dump would still find the blocks. */
	if (memory)
		memzero_explicit(memory, (size_t)nblocks * O2IB_BLOCK_SIZE);
	vfree(memory);
	kfree(lanes);
}

int o2ib_rings_create(size_t bytes)
{
	u32 seventh = bytes / O2IB_BLOCK_SIZE / 7;

	nblocks = bytes / O2IB_BLOCK_SIZE;
	nlanes = O2IB_RING_TRAFFIC +
		 min(num_online_cpus(), seventh * shares[O2IB_RING_TRAFFIC] / LANE_BLOCKS_MIN);
	loaded_ns = ktime_get_real_ns();
	memory = vzalloc((size_t)nblocks * O2IB_BLOCK_SIZE);
	lanes = kcalloc(nlanes, sizeof(*lanes), GFP_KERNEL);
	if (memory && lanes) {
		lay_out(seventh);
		/* Unlike debugfs and tracefs, this can be read under lockdown. */
		if (proc_create_seq(O2IB_RECORDER_FILE, 0400, NULL, &reading))
			return 0;
	}
	free_memory();
	return -ENOMEM;
}

void o2ib_rings_destroy(void)
{
	remove_proc_entry(O2IB_RECORDER_FILE, NULL);
	free_memory();
}
