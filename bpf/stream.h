/* SPDX-License-Identifier: GPL-2.0 */
/* What the BPF programs of "o2ibctl trace" pass to it. */
#ifndef O2IB_STREAM_H
#define O2IB_STREAM_H

#include "o2ib_recorder.h"

#define STREAM_BYTES	(4 << 20)
#define STREAM_PEERS	65536

struct stream_item {
	struct o2ib_entry entry;	/* without the time of day */
	__u8 record[O2IB_RECORD_MAX];
};

/* Offsets in an event's record. 0 for no test, which is where its head lies. */
struct stream_test {
	__u32 peer_at;
	__u32 duration_at;
};

#endif
