// SPDX-License-Identifier: GPL-2.0
/* Buffers of separate pages, and the pattern that shows each byte in its place. */
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "load.h"

#define GUARD		0xa5
#define GAP_BYTES	8

void load_pages_free(struct load_pages *pages)
{
	u32 i;

	for (i = 0; i < pages->buf.nvec; i++)
		__free_page(pages->vec[i].bv_page);
	kfree(pages->vec);
	*pages = (struct load_pages) {};
}

/* Pages are zeroed, since one that is never filled is still sent. */
int load_pages_alloc(struct load_pages *pages, u32 size, u32 offset, bool gap)
{
	u32 left = size;

	*pages = (struct load_pages) { .buf.len = size };
	pages->vec = kcalloc(size / PAGE_SIZE + 3, sizeof(*pages->vec), GFP_KERNEL);
	if (!pages->vec)
		return -ENOMEM;
	pages->buf.vec = pages->vec;

	for (offset %= PAGE_SIZE; left; offset = 0, gap = false) {
		struct bio_vec *vec = &pages->vec[pages->buf.nvec];

		vec->bv_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
		if (!vec->bv_page) {
			load_pages_free(pages);
			return -ENOMEM;
		}
		vec->bv_offset = offset;
		vec->bv_len = min_t(u32, left, PAGE_SIZE - offset);
		if (gap && vec->bv_len > GAP_BYTES)
			vec->bv_len -= GAP_BYTES;
		left -= vec->bv_len;
		pages->buf.nvec++;
	}
	return 0;
}

/* The stream is made a block at a time, so that it can start at any byte. */
#define BLOCK_WORDS	64
#define BLOCK_BYTES	(BLOCK_WORDS * 8U)

enum action { FILL, SPOIL, CHECK };

/* No two words of a stream are the same. */
static void make_block(__le64 *block, u64 seed, u32 index, u64 flip)
{
	u32 i;

	for (i = 0; i < BLOCK_WORDS; i++) {
		u64 x = (seed + (u64)index * BLOCK_WORDS + i) * 0x9e3779b97f4a7c15ULL;

		block[i] = cpu_to_le64(x ^ x >> 29 ^ flip);
	}
}

/* Write or check the @len bytes of the stream that start @at. */
static bool do_stream(enum action action, u8 *bytes, u32 len, u64 seed, u32 at)
{
	__le64 block[BLOCK_WORDS];

	while (len) {
		u8 *from = (u8 *)block + at % BLOCK_BYTES;
		u32 count = min(len, BLOCK_BYTES - at % BLOCK_BYTES);

		make_block(block, seed, at / BLOCK_BYTES, action == SPOIL ? ~0ULL : 0);
		if (action != CHECK)
			memcpy(bytes, from, count);
		else if (memcmp(bytes, from, count))
			return false;
		bytes += count;
		at += count;
		len -= count;
	}
	return true;
}

static bool do_guard(enum action action, u8 *bytes, size_t len)
{
	if (action == CHECK)
		return !memchr_inv(bytes, GUARD, len);
	memset(bytes, GUARD, len);
	return true;
}

static bool do_pages(enum action action, struct load_pages *pages, u64 seed)
{
	u32 i, at = 0;

	for (i = 0; i < pages->buf.nvec; i++) {
		const struct bio_vec *vec = &pages->vec[i];
		u8 *page = page_address(vec->bv_page);
		u32 end = vec->bv_offset + vec->bv_len;

		if (!do_guard(action, page, vec->bv_offset) ||
		    !do_stream(action, page + vec->bv_offset, vec->bv_len, seed, at) ||
		    !do_guard(action, page + end, PAGE_SIZE - end))
			return false;
		at += vec->bv_len;
		cond_resched();
	}
	return true;
}

void load_pages_fill(struct load_pages *pages, u64 seed)
{
	do_pages(FILL, pages, seed);
}

/* Make every byte wrong, so that one that is never written is noticed. */
void load_pages_spoil(struct load_pages *pages, u64 seed)
{
	do_pages(SPOIL, pages, seed);
}

/* Is every byte right, and the rest of each page untouched? */
bool load_pages_check(struct load_pages *pages, u64 seed)
{
	return do_pages(CHECK, pages, seed);
}
