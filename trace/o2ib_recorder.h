/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flight recorder's memory, as /proc/driver/o2iblnd_recorder and a crash
 * dump show it: blocks, in the host's byte order. Each stands alone and is
 * aligned to its size, so a dump can be searched for them without symbols.
 */
#ifndef O2IB_RECORDER_H
#define O2IB_RECORDER_H

#include "o2ib_fields.h"

#define O2IB_RECORDER_FILE	"driver/o2iblnd_recorder"
#define O2IB_BLOCK_SIZE		4096
#define O2IB_BLOCK_MAGIC	0x4f3249427f524543ULL
#define O2IB_BLOCK_VERSION	1

struct o2ib_block {
	__u64 magic;
	__u64 loaded_ns;	/* the time of day at which this recorder started */
	__u64 overwritten;	/* events that its lane had lost when it was begun */
	__u16 version;
	__u16 ring;		/* enum o2ib_ring */
	__u16 lane;		/* a ring may have one for each CPU */
	__u16 used;		/* bytes, these included */
	__u32 count;		/* of entries */
	__u32 serial;		/* within its lane */
	char host[64];
};

/* Entries follow the block's head, each aligned to 8. Its record follows each. */
struct o2ib_entry {
	__u64 unix_ns;
	__u64 monotonic_ns;
	__u16 event;		/* its number in O2IB_EVENTS */
	__u16 size;		/* of the record */
	__u32 cpu;
};

#ifdef __KERNEL__
int o2ib_recorder_start(void);
void o2ib_recorder_stop(void);
void o2ib_recorder_outlive(void);
#endif

#endif
