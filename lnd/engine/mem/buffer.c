// SPDX-License-Identifier: GPL-2.0
#include <linux/highmem.h>
#include <linux/memremap.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "buffer.h"
#include "lnd/proto/plan.h"

/* Step over the next piece of the *@left bytes wanted. False at either end. */
static __always_inline bool next_piece(struct o2ib_cursor *cursor, u32 *left,
				       struct bio_vec *piece)
{
	if (!*left)
		return false;
	while (cursor->nvec && cursor->skip >= cursor->vec->bv_len) {
		cursor->skip -= cursor->vec->bv_len;
		cursor->vec++;
		cursor->nvec--;
	}
	if (!cursor->nvec)
		return false;

	piece->bv_page = cursor->vec->bv_page;
	piece->bv_offset = cursor->vec->bv_offset + cursor->skip;
	piece->bv_len = min(cursor->vec->bv_len - cursor->skip, *left);
	cursor->skip += piece->bv_len;
	*left -= piece->bv_len;
	return true;
}

bool o2ib_buf_is_small(const struct o2ib_buf *buf)
{
	return o2ib_buf_fits_message(buf);
}

int o2ib_buf_gather(const struct o2ib_buf *buf, void *to)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct bio_vec piece;
	u32 left = buf->len;

	for (; next_piece(&cursor, &left, &piece); to += piece.bv_len)
		memcpy_from_page(to, piece.bv_page, piece.bv_offset, piece.bv_len);
	return left ? -EFAULT : 0;
}

int o2ib_buf_scatter(const struct o2ib_buf *buf, const void *from)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct bio_vec piece;
	u32 left = buf->len;

	for (; next_piece(&cursor, &left, &piece); from += piece.bv_len)
		memcpy_to_page(piece.bv_page, piece.bv_offset, from, piece.bv_len);
	return left ? -EFAULT : 0;
}

/* Only in a sparse model with no virtual map can pages be adjacent and their structures not. */
static __always_inline bool is_nth_after(const struct page *page, const struct page *first, size_t n)
{
	if (IS_ENABLED(CONFIG_SPARSEMEM) && !IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP))
		return page_to_pfn(page) == page_to_pfn(first) + n;
	return page == first + n;
}

/* How many of the @most entries from @vec on are the whole pages that follow @page in memory. */
static __always_inline u32 pages_after(const struct page *page, const struct bio_vec *vec, u32 most)
{
	size_t n = 0;

	/* An entry lies within one page, so one of this length starts it. */
	while (n < most && is_nth_after(vec[n].bv_page, page, n + 1) && vec[n].bv_len == PAGE_SIZE)
		n++;
	return n;
}

/*
 * List the next @len bytes, at least 1, in @table. Adjacent pages make one entry
 * of up to @segment_max bytes. The list lasts as long as @scratch.
 */
int o2ib_cursor_list(struct o2ib_cursor *cursor, u32 len, u32 segment_max, struct sg_table *table,
		     struct o2ib_scratch *scratch)
{
	u32 most = min_t(u32, cursor->nvec, O2IB_PIECES_MAX), skip = cursor->skip;
	struct scatterlist *sg, *sgl = o2ib_scratch_take(scratch, most * sizeof(*sgl));
	const struct bio_vec *vec = cursor->vec, *end = vec + cursor->nvec;

	if (!sgl)
		return -ENOMEM;
	for (sg = sgl; ; sg++) {
		u32 size;

		for (; vec < end && unlikely(skip >= vec->bv_len); vec++)
			skip -= vec->bv_len;
		if (vec == end)
			return -EFAULT;
		if (sg == sgl + most)
			return -EMSGSIZE;

		size = min(vec->bv_len - skip, len);
		*sg = (struct scatterlist) {};
		sg_set_page(sg, vec->bv_page, size, vec->bv_offset + skip);
		len -= size;
		if (!len) {
			skip += size;
			break;
		}
		skip = 0;
		/* The first test only saves time, where pages are scattered. */
		if (++vec < end && vec->bv_page == vec[-1].bv_page + 1 &&
		    sg->offset + size == PAGE_SIZE && size < segment_max) {
			u32 room = min(len, segment_max - size) / PAGE_SIZE;
			u32 pages = pages_after(vec[-1].bv_page, vec, min_t(u32, room, end - vec));

			vec += pages;
			sg->length += pages * PAGE_SIZE;
			len -= pages * PAGE_SIZE;
			if (!len)
				break;
		}
	}

	sg_init_marker(sgl, ++sg - sgl);
	o2ib_scratch_give_back(scratch, sg);
	*table = (struct sg_table) { .sgl = sgl, .nents = sg - sgl, .orig_nents = sg - sgl };
	*cursor = (struct o2ib_cursor) { vec, end - vec, skip };
	return 0;
}

/* Another device's pages are left as they are given. */
int o2ib_buf_list_pieces(const struct o2ib_buf *buf, const struct o2ib_dev *dev,
			 struct sg_table *table, struct o2ib_scratch *scratch)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);

	return o2ib_cursor_list(&cursor, buf->len, o2ib_buf_is_host(buf) ? dev->segment_max : 0,
				table, scratch);
}

/* The part of @sink, within its first @len bytes, that page @index stands for. */
static struct o2ib_buf part_of(const struct o2ib_buf *sink, u32 index, u32 len)
{
	u32 at = index * PAGE_SIZE;

	return (struct o2ib_buf) {
		sink->vec, sink->nvec, sink->offset + at, min_t(u32, len - at, PAGE_SIZE)
	};
}

/*
 * It starts as a copy of @sink, whose page list is known to be long enough. So
 * a peer that writes less than it claims puts no foreign bytes there.
 */
struct o2ib_bounce *o2ib_bounce_create(const struct o2ib_buf *sink)
{
	u32 i, count = DIV_ROUND_UP(sink->len, PAGE_SIZE);
	struct o2ib_bounce *bounce = kzalloc(struct_size(bounce, vec, count), GFP_NOIO);

	if (!bounce)
		return NULL;
	bounce->buf.vec = bounce->vec;
	bounce->buf.len = sink->len;

	for (i = 0; i < count; i++) {
		struct o2ib_buf part = part_of(sink, i, sink->len);
		struct page *page = alloc_page(GFP_NOIO | __GFP_NOWARN);

		if (!page) {
			o2ib_bounce_destroy(bounce, sink, 0);
			return NULL;
		}
		bounce->vec[i] = (struct bio_vec) { .bv_page = page, .bv_len = part.len };
		bounce->buf.nvec++;
		o2ib_buf_read(&part, page_address(page));
	}
	return bounce;
}

/* First copies the bytes that were @written to @sink. */
void o2ib_bounce_destroy(struct o2ib_bounce *bounce, const struct o2ib_buf *sink, u32 written)
{
	u32 i;

	for (i = 0; i < bounce->buf.nvec; i++) {
		if (i * PAGE_SIZE < written) {
			struct o2ib_buf part = part_of(sink, i, written);

			o2ib_buf_write(&part, page_address(bounce->vec[i].bv_page));
		}
		__free_page(bounce->vec[i].bv_page);
	}
	kfree(bounce);
}

static struct o2ib_buf head_of(const struct o2ib_buf *sink)
{
	return (struct o2ib_buf) {
		sink->vec, sink->nvec, sink->offset, min_t(u32, sink->len, sizeof(u64))
	};
}

void o2ib_canary_plant(struct o2ib_canary *canary, const struct o2ib_buf *sink)
{
	struct o2ib_buf head = head_of(sink);

	canary->planted = false;
	if (!o2ib_buf_is_host(sink) || o2ib_buf_read(&head, canary->saved))
		return;
	canary->value = get_random_u64();
	canary->planted = !o2ib_buf_write(&head, &canary->value);
}

/*
 * Put back what the reply has not replaced. Returns whether the @claimed bytes
 * can be believed, which a short reply cannot where there was no canary.
 */
bool o2ib_canary_lift(struct o2ib_canary *canary, const struct o2ib_buf *sink, u32 claimed)
{
	struct o2ib_buf head = head_of(sink);
	u32 written = min(claimed, head.len);
	u8 found[sizeof(u64)];
	bool lost;

	if (claimed == sink->len)
		return true;
	if (!canary->planted)
		return !claimed;

	o2ib_buf_read(&head, found);
	lost = written && !memcmp(found, &canary->value, written);
	if (!lost)
		memcpy(canary->saved, found, written);
	o2ib_buf_write(&head, canary->saved);
	return !lost;
}
