/* SPDX-License-Identifier: GPL-2.0 */
/* A user's buffer: copying it, listing it for a device, standing in for it, and marking it. */
#ifndef O2IB_BUFFER_H
#define O2IB_BUFFER_H

#include <linux/highmem.h>
#include <linux/memremap.h>
#include <linux/scatterlist.h>

#include "device.h"
#include "scratch.h"
#include "lnd/engine/engine.h"

struct o2ib_cursor {
	const struct bio_vec *vec;
	u32 nvec;
	u32 skip;
};

static inline struct o2ib_cursor o2ib_cursor_at(const struct o2ib_buf *buf)
{
	return (struct o2ib_cursor) { buf->vec, buf->nvec, buf->offset };
}

/* Whether the CPU may touch it. A buffer is all of one kind. */
static inline bool o2ib_buf_is_host(const struct o2ib_buf *buf)
{
	return !buf->mapper && !(buf->nvec && is_pci_p2pdma_page(buf->vec->bv_page));
}

static inline bool o2ib_buf_fits_message(const struct o2ib_buf *buf)
{
	return !buf->len || (buf->len <= O2IB_IMMEDIATE_MAX && o2ib_buf_is_host(buf));
}

/* Each returns -EFAULT if the page list ends too soon. */
int o2ib_buf_gather(const struct o2ib_buf *buf, void *to);
int o2ib_buf_scatter(const struct o2ib_buf *buf, const void *from);
int o2ib_cursor_list(struct o2ib_cursor *cursor, u32 len, u32 segment_max, struct sg_table *table,
		     struct o2ib_scratch *scratch);
int o2ib_buf_list_pieces(const struct o2ib_buf *buf, const struct o2ib_dev *dev,
			 struct sg_table *table, struct o2ib_scratch *scratch);

/* Most small buffers lie in their first piece. */
static inline bool o2ib_buf_is_one_piece(const struct o2ib_buf *buf)
{
	return buf->nvec && (u64)buf->offset + buf->len <= buf->vec->bv_len;
}

static __always_inline int o2ib_buf_read(const struct o2ib_buf *buf, void *to)
{
	if (!o2ib_buf_is_one_piece(buf))
		return o2ib_buf_gather(buf, to);
	memcpy_from_page(to, buf->vec->bv_page, buf->vec->bv_offset + buf->offset, buf->len);
	return 0;
}

static __always_inline int o2ib_buf_write(const struct o2ib_buf *buf, const void *from)
{
	if (!o2ib_buf_is_one_piece(buf))
		return o2ib_buf_scatter(buf, from);
	memcpy_to_page(buf->vec->bv_page, buf->vec->bv_offset + buf->offset, from, buf->len);
	return 0;
}

/* List all of @buf, which is not empty, for @dev. */
static __always_inline int o2ib_buf_list(const struct o2ib_buf *buf, const struct o2ib_dev *dev,
					 struct sg_table *table, struct o2ib_scratch *scratch)
{
	struct scatterlist *sg;

	if (!o2ib_buf_is_one_piece(buf))
		return o2ib_buf_list_pieces(buf, dev, table, scratch);
	sg = o2ib_scratch_take(scratch, sizeof(*sg));
	if (!sg)
		return -ENOMEM;
	*sg = (struct scatterlist) {};
	sg_set_page(sg, buf->vec->bv_page, buf->len, buf->vec->bv_offset + buf->offset);
	sg_mark_end(sg);
	*table = (struct sg_table) { .sgl = sg, .nents = 1, .orig_nents = 1 };
	return 0;
}

/* Whole pages that stand in for a sink which the device cannot register. */
struct o2ib_bounce {
	struct o2ib_buf buf;
	struct bio_vec vec[];
};

struct o2ib_bounce *o2ib_bounce_create(const struct o2ib_buf *sink);
void o2ib_bounce_destroy(struct o2ib_bounce *bounce, const struct o2ib_buf *sink, u32 written);

/*
 * Stock writes nothing of a GET's reply that is shorter than the sink, and yet
 * reports it as written. Random bytes at the start of the sink show that.
 */
struct o2ib_canary {
	u64 value;
	u8 saved[sizeof(u64)];		/* what the sink held there */
	bool planted;
};

void o2ib_canary_plant(struct o2ib_canary *canary, const struct o2ib_buf *sink);
bool o2ib_canary_lift(struct o2ib_canary *canary, const struct o2ib_buf *sink, u32 claimed);

#endif
