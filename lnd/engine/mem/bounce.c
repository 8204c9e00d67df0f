// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>

#include "bounce.h"
#include "buffer.h"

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
