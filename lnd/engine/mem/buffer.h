/* SPDX-License-Identifier: GPL-2.0 */
/* Walks over a user's buffer: to copy it, or to list it for a device. */
#ifndef O2IB_BUFFER_H
#define O2IB_BUFFER_H

#include <linux/scatterlist.h>

#include "lnd/engine/engine.h"
#include "scratch.h"

struct o2ib_cursor {
	const struct bio_vec *vec;
	u32 nvec;
	u32 skip;
};

static inline struct o2ib_cursor o2ib_cursor_at(const struct o2ib_buf *buf)
{
	return (struct o2ib_cursor) { buf->vec, buf->nvec, buf->offset };
}

bool o2ib_buf_is_host(const struct o2ib_buf *buf);

/* Each returns -EFAULT if the page list ends too soon. */
int o2ib_buf_read(const struct o2ib_buf *buf, void *to);
int o2ib_buf_write(const struct o2ib_buf *buf, const void *from);
int o2ib_cursor_list(struct o2ib_cursor *cursor, u32 len, struct sg_table *table,
		     struct o2ib_scratch *scratch);

#endif
