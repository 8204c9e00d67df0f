// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "pages.h"

#define GUARD		0xa5
#define GAP_BYTES	8

/* LNet's limit on a list of pages. */
#define RAGGED_MAX	256U

/* Each page is marred, so that a device that still reads it sends a wrong byte. */
void load_pages_free(struct load_pages *pages)
{
	u32 i;

	for (i = 0; i < pages->buf.nvec; i++) {
		const struct bio_vec *vec = &pages->vec[i];
		u8 *page = page_address(vec->bv_page);

		page[vec->bv_offset] ^= U8_MAX;
		__free_page(vec->bv_page);
	}
	kfree(pages->vec);
	*pages = (struct load_pages) {};
}

/* Cut @vec short at either end, if the entries that may follow can hold the rest. */
static void fray(struct bio_vec *vec, struct rnd_state *rnd, u32 index, u32 left)
{
	u32 room = (RAGGED_MAX - 1 - min(index, RAGGED_MAX - 1)) * PAGE_SIZE;
	u32 least = left > room ? left - room : 1;

	if (least > vec->bv_len || prandom_u32_state(rnd) % 2)
		return;
	vec->bv_len = least + prandom_u32_state(rnd) % (vec->bv_len - least + 1);
	vec->bv_offset = prandom_u32_state(rnd) % (PAGE_SIZE - vec->bv_len + 1);
}

/* Pages are zeroed, since one that is never filled is still sent. */
int load_pages_alloc(struct load_pages *pages, const struct load_shape *shape)
{
	gfp_t gfp = GFP_KERNEL | __GFP_ZERO | __GFP_NORETRY | __GFP_NOWARN;
	u32 left = shape->skip + shape->len;
	u32 most = left / PAGE_SIZE + 3;
	struct rnd_state rnd;
	u32 i;

	*pages = (struct load_pages) { .buf.offset = shape->skip, .buf.len = shape->len };
	if (shape->layout == LOAD_RAGGED)
		most = max(most, RAGGED_MAX);
	pages->vec = kmalloc_array(most, sizeof(*pages->vec), GFP_KERNEL);
	if (!pages->vec)
		return -ENOMEM;
	pages->buf.vec = pages->vec;
	prandom_seed_state(&rnd, shape->seed);

	for (i = 0; left; i++, pages->buf.nvec++) {
		struct bio_vec *vec = &pages->vec[i];

		vec->bv_page = alloc_page(gfp);
		if (!vec->bv_page) {
			load_pages_free(pages);
			return -ENOMEM;
		}
		vec->bv_offset = i ? 0 : shape->offset % PAGE_SIZE;
		vec->bv_len = min_t(u32, left, PAGE_SIZE - vec->bv_offset);
		if (shape->layout == LOAD_RAGGED)
			fray(vec, &rnd, i, left);
		else if (shape->layout == LOAD_ONE_GAP && !i && vec->bv_len > GAP_BYTES)
			vec->bv_len -= GAP_BYTES;
		left -= vec->bv_len;
	}
	return 0;
}

/* The stream is made a block at a time, so that it can start at any byte. */
#define BLOCK_WORDS	64
#define BLOCK_BYTES	(BLOCK_WORDS * 8U)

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
static bool do_stream(bool write, u8 *bytes, u32 len, u64 seed, u32 at, u64 flip)
{
	__le64 block[BLOCK_WORDS];

	while (len) {
		u8 *from = (u8 *)block + at % BLOCK_BYTES;
		u32 count = min(len, BLOCK_BYTES - at % BLOCK_BYTES);

		make_block(block, seed, at / BLOCK_BYTES, flip);
		if (write)
			memcpy(bytes, from, count);
		else if (memcmp(bytes, from, count))
			return false;
		bytes += count;
		at += count;
		len -= count;
	}
	return true;
}

static bool do_guard(bool write, u8 *bytes, size_t len)
{
	if (!write)
		return !memchr_inv(bytes, GUARD, len);
	memset(bytes, GUARD, len);
	return true;
}

/* The buffer's first @right bytes are the stream's, and the others its opposite. */
static bool do_pages(bool write, struct load_pages *pages, u64 seed, u32 right)
{
	u32 i, at = 0, skip = pages->buf.offset;

	for (i = 0; i < pages->buf.nvec; i++) {
		const struct bio_vec *vec = &pages->vec[i];
		u8 *page = page_address(vec->bv_page);
		u32 skipped = min(skip, vec->bv_len);
		u32 start = vec->bv_offset + skipped;
		u32 len = vec->bv_len - skipped;
		u32 good = min(len, right - min(right, at));

		if (!do_guard(write, page, start) ||
		    !do_stream(write, page + start, good, seed, at, 0) ||
		    !do_stream(write, page + start + good, len - good, seed, at + good, ~0ULL) ||
		    !do_guard(write, page + start + len, PAGE_SIZE - start - len))
			return false;
		skip -= skipped;
		at += len;
		cond_resched();
	}
	return true;
}

void load_pages_fill(struct load_pages *pages, u64 seed)
{
	do_pages(true, pages, seed, pages->buf.len);
}

/* Make every byte wrong, so that one that is never written is noticed. */
void load_pages_spoil(struct load_pages *pages, u64 seed)
{
	do_pages(true, pages, seed, 0);
}

/* Are the first @moved bytes right, and all others in its pages untouched? */
bool load_pages_check(struct load_pages *pages, u64 seed, u32 moved)
{
	return do_pages(false, pages, seed, moved);
}
