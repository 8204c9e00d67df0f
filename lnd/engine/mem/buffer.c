// SPDX-License-Identifier: GPL-2.0
#include <linux/highmem.h>
#include <linux/memremap.h>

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

/* Whether the CPU may touch it. A buffer is all of one kind. */
bool o2ib_buf_is_host(const struct o2ib_buf *buf)
{
	return !buf->mapper && !(buf->nvec && is_pci_p2pdma_page(buf->vec->bv_page));
}

bool o2ib_buf_is_small(const struct o2ib_buf *buf)
{
	return !buf->len || (buf->len <= O2IB_IMMEDIATE_MAX && o2ib_buf_is_host(buf));
}

int o2ib_buf_read(const struct o2ib_buf *buf, void *to)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct bio_vec piece;
	u32 left = buf->len;

	for (; next_piece(&cursor, &left, &piece); to += piece.bv_len)
		memcpy_from_page(to, piece.bv_page, piece.bv_offset, piece.bv_len);
	return left ? -EFAULT : 0;
}

int o2ib_buf_write(const struct o2ib_buf *buf, const void *from)
{
	struct o2ib_cursor cursor = o2ib_cursor_at(buf);
	struct bio_vec piece;
	u32 left = buf->len;

	for (; next_piece(&cursor, &left, &piece); from += piece.bv_len)
		memcpy_to_page(piece.bv_page, piece.bv_offset, from, piece.bv_len);
	return left ? -EFAULT : 0;
}

/* List the next @len bytes, at least 1, in @table. The list lasts as long as @scratch. */
int o2ib_cursor_list(struct o2ib_cursor *cursor, u32 len, struct sg_table *table,
		     struct o2ib_scratch *scratch)
{
	u32 count = 0, most = min_t(u32, cursor->nvec, O2IB_PIECES_MAX);
	struct scatterlist *sgl = o2ib_scratch_take(scratch, most * sizeof(*sgl));
	struct o2ib_cursor at = *cursor;
	struct bio_vec piece;

	if (!sgl)
		return -ENOMEM;
	for (; next_piece(&at, &len, &piece); count++) {
		if (count == most)
			return -EMSGSIZE;
		sgl[count] = (struct scatterlist) {};
		sg_set_page(&sgl[count], piece.bv_page, piece.bv_len, piece.bv_offset);
	}
	if (len)
		return -EFAULT;

	sg_init_marker(sgl, count);
	o2ib_scratch_give_back(scratch, &sgl[count]);
	*table = (struct sg_table) { .sgl = sgl, .nents = count, .orig_nents = count };
	*cursor = at;
	return 0;
}
