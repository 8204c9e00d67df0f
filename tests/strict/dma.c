// SPDX-License-Identifier: GPL-2.0
/*
 * DMA through bounce buffers and an IOMMU. The device sees only a copy, which
 * a map, sync or unmap brings up to date. The side that has let go is poisoned.
 */
#include "strict.h"

#include <linux/rbtree.h>

#define POISON		0x6b
#define SEGMENT_MAX	SZ_64K

static bool merge = true;
module_param(merge, bool, 0644);
MODULE_PARM_DESC(merge, "Merge the segments of every other list, as an IOMMU would");

struct strict_mapping {
	struct rb_node node;
	u64 addr;
	size_t len;		/* of a list: with its gaps */
	enum dma_data_direction dir;
	u8 *copy;
	u32 users;		/* requests and keys */
	bool unmapped;
	bool with_cpu;

	u8 *bytes;		/* NULL for a list */
	int count;
};

static struct rb_root mappings;

#define mapping_of(at)	rb_entry(at, struct strict_mapping, node)

static bool is_before(struct rb_node *a, const struct rb_node *b)
{
	return mapping_of(a)->addr < mapping_of(b)->addr;
}

static int compare(const void *key, const struct rb_node *node)
{
	const struct strict_mapping *mapping = mapping_of(node);
	u64 addr = *(const u64 *)key;

	return addr < mapping->addr ? -1 : addr >= mapping->addr + mapping->len;
}

static struct strict_mapping *find(u64 addr, size_t len, enum dma_data_direction dir)
{
	struct rb_node *node = rb_find(&addr, &mappings, compare);
	struct strict_mapping *mapping = node ? mapping_of(node) : NULL;

	lockdep_assert_held(&strict_lock);
	if (!mapping && virt_addr_valid((void *)addr))
		strict_violation("a pointer is used as a DMA address");
	else if (!mapping || addr + len > mapping->addr + mapping->len)
		strict_violation("%zu bytes at %llx are not mapped", len, addr);
	else if (mapping->dir != dir)
		strict_violation("memory is used against the direction of its mapping");
	else
		return mapping;
	return NULL;
}

/* Poisoned, and starting at the same place in a page as the real thing. */
static struct strict_mapping *create(u32 offset, size_t len, enum dma_data_direction dir)
{
	struct strict_mapping *mapping = kzalloc(sizeof(*mapping), GFP_NOIO);
	u8 *pages = alloc_pages_exact(offset + len, GFP_NOIO | __GFP_NOWARN);

	if (!mapping || !pages) {
		kfree(mapping);
		if (pages)
			free_pages_exact(pages, offset + len);
		return NULL;
	}
	mapping->copy = memset(pages + offset, POISON, len);
	mapping->addr = strict_to_dma((u64)mapping->copy);
	mapping->len = len;
	mapping->dir = dir;
	guard(spinlock_irqsave)(&strict_lock);
	rb_add(&mapping->node, &mappings, is_before);
	return mapping;
}

static void free_if_unused(struct strict_mapping *mapping)
{
	u32 offset = offset_in_page(mapping->copy);

	if (mapping->users || !mapping->unmapped)
		return;
	free_pages_exact(mapping->copy - offset, offset + mapping->len);
	kfree(mapping);
}

static void unmap(struct strict_mapping *mapping)
{
	if (mapping->users)
		strict_violation("memory is unmapped while a request or a live key can reach it");
	rb_erase(&mapping->node, &mappings);
	mapping->unmapped = true;
	free_if_unused(mapping);
}

/* May the device be given these bytes? */
struct strict_mapping *strict_dma_check(u64 addr, u32 len, enum dma_data_direction dir)
{
	struct strict_mapping *mapping = find(addr, len, dir);
	size_t at = mapping ? addr - mapping->addr : 0;

	if (!mapping || !mapping->bytes)
		return mapping;
	if (!mapping->with_cpu &&
	    (dir != DMA_TO_DEVICE || !memcmp(mapping->copy + at, mapping->bytes + at, len)))
		return mapping;
	strict_violation("a buffer is posted without a sync for the device");
	return NULL;
}

struct strict_mapping *strict_dma_hold(struct strict_mapping *mapping)
{
	mapping->users++;
	return mapping;
}

void strict_dma_release(struct strict_mapping *mapping)
{
	mapping->users--;
	free_if_unused(mapping);
}

u64 strict_map_single(struct ib_device *ib, void *bytes, size_t len, enum dma_data_direction dir)
{
	struct strict_mapping *mapping;

	if (!strict_on)
		return ib_dma_map_single(ib, bytes, len, dir);
	mapping = create(offset_in_page(bytes), len, dir);
	if (!mapping)
		return DMA_MAPPING_ERROR;
	mapping->bytes = bytes;
	strict_sync_for_device(mapping->addr, len, dir);
	return mapping->addr;
}
EXPORT_SYMBOL_GPL(strict_map_single);

void strict_unmap_single(u64 addr, size_t len, enum dma_data_direction dir, unsigned long attrs)
{
	struct strict_mapping *mapping;

	guard(spinlock_irqsave)(&strict_lock);
	mapping = find(addr, len, dir);
	if (!mapping)
		return;
	if (len != mapping->len)
		strict_violation("%zu bytes were mapped, and %zu are unmapped", mapping->len, len);
	if (dir == DMA_FROM_DEVICE && !(attrs & DMA_ATTR_SKIP_CPU_SYNC))
		memcpy(mapping->bytes, mapping->copy, len);
	unmap(mapping);
}
EXPORT_SYMBOL_GPL(strict_unmap_single);

static void hand_over(u64 addr, size_t len, enum dma_data_direction dir, bool to_cpu)
{
	struct strict_mapping *mapping;
	u8 *from, *to;

	guard(spinlock_irqsave)(&strict_lock);
	mapping = find(addr, len, dir);
	if (!mapping)
		return;
	if (mapping->users)
		strict_violation("a buffer is synced while a request can reach it");
	from = mapping->bytes + (addr - mapping->addr);
	to = mapping->copy + (addr - mapping->addr);
	if (to_cpu)
		swap(from, to);
	if (to_cpu == (dir == DMA_FROM_DEVICE))
		memcpy(to, from, len);
	else
		memset(from, POISON, len);
	mapping->with_cpu = to_cpu;
}

void strict_sync_for_cpu(u64 addr, size_t len, enum dma_data_direction dir)
{
	hand_over(addr, len, dir, true);
}
EXPORT_SYMBOL_GPL(strict_sync_for_cpu);

void strict_sync_for_device(u64 addr, size_t len, enum dma_data_direction dir)
{
	hand_over(addr, len, dir, false);
}
EXPORT_SYMBOL_GPL(strict_sync_for_device);

/* Each entry has pages of its own. Returns where it starts, and moves *@end past it. */
static size_t place(const struct scatterlist *sg, size_t *end)
{
	size_t at = PAGE_ALIGN(*end) + offset_in_page(sg->offset);

	*end = at + sg->length;
	return at;
}

/* A sink too starts as a copy, since the device need not write all of it. */
/* Only the debug kernel knows which locks are held. */
static void check_unlocked(void)
{
#ifdef CONFIG_LOCKDEP
	int i;

	for (i = 0; i < current->lockdep_depth; i++)
		if (!strcmp(current->held_locks[i].instance->name, "&conn->lock"))
			strict_violation("pages are mapped under a connection's lock");
#endif
}

int strict_map_sg(struct ib_device *ib, struct scatterlist *sgl, int count,
		  enum dma_data_direction dir)
{
	u32 offset = offset_in_page(sgl->offset);
	struct scatterlist *sg, *last = NULL;
	struct strict_mapping *mapping;
	int i, segments = 0;
	size_t end = 0;
	bool merging;

	if (!strict_on)
		return ib_dma_map_sg(ib, sgl, count, dir);
	check_unlocked();
	for_each_sg(sgl, sg, count, i)
		place(sg, &end);
	mapping = create(offset, end - offset, dir);
	if (!mapping)
		return 0;
	mapping->count = count;

	end = 0;
	merging = READ_ONCE(merge) && strict_below(2);
	for_each_sg(sgl, sg, count, i) {
		size_t at = place(sg, &end) - offset;

		memcpy(mapping->copy + at, sg_virt(sg), sg->length);
		sg_dma_address(sg) = DMA_MAPPING_ERROR;
		sg_dma_len(sg) = 0;
		if (!last || !merging || sg_dma_len(last) + sg->length > SEGMENT_MAX ||
		    sg_dma_address(last) + sg_dma_len(last) != mapping->addr + at) {
			last = last ? sg_next(last) : sgl;
			sg_dma_address(last) = mapping->addr + at;
			segments++;
		}
		sg_dma_len(last) += sg->length;
	}
	return segments;
}
EXPORT_SYMBOL_GPL(strict_map_sg);

void strict_unmap_sg(struct ib_device *ib, struct scatterlist *sgl, int count,
		     enum dma_data_direction dir)
{
	struct strict_mapping *mapping;
	struct scatterlist *sg;
	size_t end = 0;
	int i;

	if (!strict_on) {
		ib_dma_unmap_sg(ib, sgl, count, dir);
		return;
	}
	scoped_guard(spinlock_irqsave, &strict_lock)
		mapping = find(sg_dma_address(sgl), 1, dir);
	if (!mapping)
		return;
	if (count != mapping->count)
		strict_violation("%d entries were mapped, and %d are unmapped", mapping->count, count);
	if (dir == DMA_FROM_DEVICE)
		for_each_sg(sgl, sg, min(count, mapping->count), i)
			memcpy(sg_virt(sg), mapping->copy + place(sg, &end) - offset_in_page(sgl->offset),
			       sg->length);
	guard(spinlock_irqsave)(&strict_lock);
	unmap(mapping);
}
EXPORT_SYMBOL_GPL(strict_unmap_sg);

static void hide_pointers(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port)
{
	struct ib_send_wr *wr;
	int i;

	for (wr = rdma_rw_ctx_wrs(ctx, qp, port, NULL, NULL); wr; wr = wr->next) {
		wr->send_flags &= ~IB_SEND_SIGNALED;
		for (i = 0; i < wr->num_sge; i++)
			wr->sg_list[i].addr = strict_to_dma(wr->sg_list[i].addr);
	}
}

/* rdma_rw maps inside the RDMA core, out of reach. So it is given the copy to map. */
int strict_rw_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port, struct scatterlist *sgl,
		   u32 count, u32 offset, u64 remote, u32 key, enum dma_data_direction dir)
{
	struct scatterlist *sg, *segment = sgl;
	struct sg_table copy;
	int i, result, segments;

	if (!strict_on)
		return rdma_rw_ctx_init(ctx, qp, port, sgl, count, offset, remote, key, dir);
	segments = strict_map_sg(qp->device, sgl, count, dir);
	if (!segments)
		return -ENOMEM;
	result = sg_alloc_table(&copy, segments, GFP_NOIO);
	if (!result) {
		for_each_sgtable_sg(&copy, sg, i) {
			sg_set_buf(sg, (void *)strict_to_pointer(sg_dma_address(segment)),
				   sg_dma_len(segment));
			segment = sg_next(segment);
		}
		result = rdma_rw_ctx_init(ctx, qp, port, copy.sgl, segments, offset, remote, key, dir);
		sg_free_table(&copy);
	}
	if (result < 0)
		strict_unmap_sg(qp->device, sgl, count, dir);
	else
		hide_pointers(ctx, qp, port);
	return result;
}
EXPORT_SYMBOL_GPL(strict_rw_init);

void strict_rw_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
		       struct scatterlist *sgl, u32 count, enum dma_data_direction dir)
{
	rdma_rw_ctx_destroy(ctx, qp, port, sgl, count, dir);
	if (strict_on)
		strict_unmap_sg(qp->device, sgl, count, dir);
}
EXPORT_SYMBOL_GPL(strict_rw_destroy);

void strict_dma_stop(void)
{
	if (mappings.rb_node)
		strict_violation("memory was never unmapped");
	while (mappings.rb_node)
		unmap(mapping_of(mappings.rb_node));
}
