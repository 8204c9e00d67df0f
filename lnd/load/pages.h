/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers of any shape, and the pattern that shows each byte in its place. */
#ifndef O2IB_LOAD_PAGES_H
#define O2IB_LOAD_PAGES_H

#include "lnd/engine/engine.h"

enum load_layout {
	LOAD_WHOLE,		/* pages follow each other with no gap */
	LOAD_ONE_GAP,
	LOAD_RAGGED,		/* entries start and end anywhere, as @seed has it */
};

struct load_shape {
	u32 len;
	u32 offset;		/* of the list's first byte, in its page */
	u32 skip;		/* bytes of the list before the buffer */
	enum load_layout layout;
	u64 seed;
};

struct load_pages {
	struct o2ib_buf buf;
	struct bio_vec *vec;
};

int load_pages_alloc(struct load_pages *pages, const struct load_shape *shape);
void load_pages_free(struct load_pages *pages);
void load_pages_fill(struct load_pages *pages, u64 seed);
void load_pages_spoil(struct load_pages *pages, u64 seed);
bool load_pages_check(struct load_pages *pages, u64 seed, u32 moved);

#endif
