// SPDX-License-Identifier: GPL-2.0
/* DMA to a guest's memory, and the keys, bounds and rights of regions. */
#include <string.h>
#include <sys/param.h>

#include "hca.h"

/* QEMU's q35 keeps 2 GiB below the PCI hole, if all would not fit there. */
#define SPLIT_FROM	0xb0000000ULL
#define LOW_MEMORY	0x80000000ULL
#define HIGH_START	0x100000000ULL

/* NULL unless all of it is memory. */
void *dma(struct node *node, __u64 addr, __u64 len)
{
	__u64 size = node->memory_size;
	__u64 low = size >= SPLIT_FROM ? LOW_MEMORY : size;

	if (addr < low && len <= low - addr)
		return node->memory + addr;
	if (addr < HIGH_START)
		return NULL;
	addr -= HIGH_START - low;
	return addr < size && len <= size - addr ? node->memory + addr : NULL;
}

void *buffer_at(const struct object *object, __u32 offset)
{
	return object->pages[offset / HCA_PAGE] + offset % HCA_PAGE;
}

/* A key works on every QP of its protection domain, and on no other. */
static struct mr *region_of(const struct qp *qp, __u32 key)
{
	struct node *node = qp->is.node;
	struct mr *mr = object_at(node, MR, HCA_KEY_INDEX(key));

	if (!mr || mr->is.pd != qp->is.pd)
		return NULL;
	if (LOAD(node->bar->killed[mr->is.id]) == mr->reg.key)
		mr->valid = false;
	return mr;
}

static bool add_span(struct spans *spans, struct node *node, __u64 addr, __u64 len)
{
	void *start = dma(node, addr, len);

	if (!start || spans->count == sizeof(spans->list) / sizeof(*spans->list))
		return false;
	spans->list[spans->count++] = (struct iovec) { start, len };
	spans->len += len;
	return true;
}

/* False if the key does not allow that @access to those bytes. */
bool spans_add(struct spans *spans, const struct qp *qp, struct hca_sge sge, __u32 access)
{
	const struct mr *mr = region_of(qp, sge.key);
	__u64 skip;

	if (!sge.len)
		return true;
	if (sge.key == HCA_DMA_KEY && !(access & IBV_ACCESS_REMOTE_WRITE))
		return add_span(spans, qp->is.node, sge.addr, sge.len);
	if (!mr || !mr->valid || mr->reg.key != sge.key || (access & ~mr->reg.access))
		return false;
	skip = sge.addr - mr->reg.addr;
	if (sge.addr < mr->reg.addr || skip > mr->reg.len || sge.len > mr->reg.len - skip)
		return false;

	if (!mr->gaps)
		skip += mr->reg.addr & (mr->reg.page_size - 1);
	for (__u32 i = 0; i < mr->reg.count && sge.len; i++) {
		const struct hca_sge *piece = &mr->list[i];
		__u64 len;

		if (skip >= piece->len) {
			skip -= piece->len;
			continue;
		}
		len = MIN(piece->len - skip, sge.len);
		if (!add_span(spans, qp->is.node, piece->addr + skip, len))
			return false;
		sge.len -= len;
		skip = 0;
	}
	return !sge.len;
}

/* @to is at least as long. */
void spans_copy(const struct spans *to, const struct spans *from)
{
	const struct iovec *sink = to->list;
	size_t filled = 0;

	for (unsigned int i = 0; i < from->count; i++) {
		const struct iovec *source = &from->list[i];

		for (size_t taken = 0; taken < source->iov_len;) {
			size_t len = MIN(source->iov_len - taken, sink->iov_len - filled);

			memmove(sink->iov_base + filled, source->iov_base + taken, len);
			taken += len;
			filled += len;
			if (filled == sink->iov_len) {
				sink++;
				filled = 0;
			}
		}
	}
}

/* Only a region that has no valid key can be registered. */
bool region_register(const struct qp *qp, const struct hca_wqe *wqe)
{
	struct mr *mr = region_of(qp, wqe->key);

	if (!mr || mr->valid || wqe->count > mr->entries ||
	    ((wqe->access & IBV_ACCESS_REMOTE_WRITE) && !(wqe->access & IBV_ACCESS_LOCAL_WRITE)))
		return false;
	for (__u32 i = 0; i < wqe->count; i++) {
		if (mr->gaps)
			mr->list[i] = *(struct hca_sge *)buffer_at(&mr->is, i * sizeof(*mr->list));
		else
			mr->list[i] = (struct hca_sge) {
				.addr = *(__u64 *)buffer_at(&mr->is, i * sizeof(__u64)),
				.len = wqe->page_size,
			};
	}
	STORE(qp->is.node->bar->killed[mr->is.id], 0);
	mr->reg = *wqe;
	mr->valid = true;
	qp->is.node->bar->counters.registrations++;
	return true;
}

/* Its owner may invalidate a region that is already free. */
bool region_invalidate(const struct qp *qp, __u32 key, bool remote)
{
	struct mr *mr = region_of(qp, key);

	if (!mr || (mr->valid ? mr->reg.key != key : remote))
		return false;
	mr->valid = false;
	return true;
}
