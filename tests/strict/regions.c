// SPDX-License-Identifier: GPL-2.0
/*
 * A key counts as live from the post of its REG_MR until the driver can know
 * that it is dead: by a completion that it has polled, or by deregistering.
 */
#include "strict.h"

struct region {
	struct list_head node;
	struct ib_mr *mr;
	u64 addr;			/* of what it was last filled with */
	struct strict_mapping *exposed;	/* while @key is live */
	u32 key;
};

static LIST_HEAD(regions);

static struct region *region_of(const struct ib_mr *mr)
{
	struct region *region;

	list_for_each_entry(region, &regions, node)
		if (region->mr == mr)
			return region;
	strict_violation("a region is used that does not exist");
	return NULL;
}

static struct region *idle_region_of(const struct ib_mr *mr)
{
	struct region *region = region_of(mr);

	if (!region || !region->exposed)
		return region;
	strict_violation("a region is reused while its key may be live");
	return NULL;
}

static void kill_key(struct region *region)
{
	if (region->exposed)
		strict_dma_release(region->exposed);
	region->exposed = NULL;
}

struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct region *region;
	struct ib_mr *mr;

	if (strict_on && pages > pd->device->attrs.max_fast_reg_page_list_len) {
		strict_violation("a region of %u pages is beyond the adapter", pages);
		return ERR_PTR(-EINVAL);
	}
	mr = ib_alloc_mr(pd, type, pages);
	if (!strict_on || IS_ERR(mr))
		return mr;
	region = kzalloc(sizeof(*region), GFP_NOIO | __GFP_NOFAIL);
	region->mr = mr;
	guard(spinlock_irqsave)(&strict_lock);
	list_add(&region->node, &regions);
	return mr;
}
EXPORT_SYMBOL_GPL(strict_alloc_mr);

int strict_dereg_mr(struct ib_mr *mr)
{
	struct region *region = NULL;
	int err;

	scoped_guard(spinlock_irqsave, &strict_lock) {
		region = strict_on ? region_of(mr) : NULL;
		if (region)
			list_del(&region->node);
	}
	err = ib_dereg_mr(mr);
	guard(spinlock_irqsave)(&strict_lock);
	if (region)
		kill_key(region);
	kfree(region);
	return err;
}
EXPORT_SYMBOL_GPL(strict_dereg_mr);

static bool may_fill(struct ib_mr *mr, struct scatterlist *sgl, int count)
{
	struct scatterlist *sg;
	struct region *region;
	int i;

	guard(spinlock_irqsave)(&strict_lock);
	region = idle_region_of(mr);
	if (!region)
		return false;
	for_each_sg(sgl, sg, count, i)
		if (!strict_dma_check(sg_dma_address(sg), sg_dma_len(sg), DMA_FROM_DEVICE))
			return false;
	region->addr = sg_dma_address(sgl);
	return true;
}

int strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset,
		     unsigned int page_size)
{
	struct scatterlist *sg;
	int i, filled;

	if (!strict_on)
		return ib_map_mr_sg(mr, sgl, count, offset, page_size);
	if (!may_fill(mr, sgl, count))
		return -EINVAL;

	for_each_sg(sgl, sg, count, i)
		sg_dma_address(sg) = strict_to_pointer(sg_dma_address(sg));
	filled = ib_map_mr_sg(mr, sgl, count, offset, page_size);
	for_each_sg(sgl, sg, count, i)
		sg_dma_address(sg) = strict_to_dma(sg_dma_address(sg));
	if (filled > 0)
		mr->iova = strict_to_dma(mr->iova);
	return filled;
}
EXPORT_SYMBOL_GPL(strict_map_mr_sg);

bool strict_region_registering(struct ib_mr *mr, u32 key)
{
	struct region *region = idle_region_of(mr);
	struct strict_mapping *mapping;

	mapping = region ? strict_dma_check(region->addr, 1, DMA_FROM_DEVICE) : NULL;
	if (!mapping)
		return false;
	region->exposed = strict_dma_hold(mapping);
	region->key = key;
	return true;
}

void strict_region_dead(const struct ib_device *ib, u32 key)
{
	struct region *region;

	list_for_each_entry(region, &regions, node)
		if (region->key == key && region->mr->device == ib)
			kill_key(region);
}

void strict_regions_stop(void)
{
	struct region *region, *next;

	list_for_each_entry_safe(region, next, &regions, node) {
		strict_violation("a region was never deregistered");
		kill_key(region);
		kfree(region);
	}
}
