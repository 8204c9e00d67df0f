// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for a GPU's driver, for the lab's RDMA devices. LNet is given
 * shadow pages full of poison, and only a mapping leads to the real bytes. So
 * a CPU that reads the buffer sends poison, and one that writes it is seen.
 */
#include <linux/dma-mapping.h>
#include <linux/xarray.h>

#include "caller.h"
#include "tests/strict/hooks.h"

#define POISON	0xde

static DEFINE_XARRAY(real_pages);	/* by the shadow's page number */
static DEFINE_XARRAY(shadow_pages);	/* by the real page's number */
atomic_t gpu_mapped, gpu_mappings;

static struct page *real_page(struct page *shadow)
{
	return shadow ? xa_load(&real_pages, page_to_pfn(shadow)) : NULL;
}

static bool is_gpu_page(struct page *page)
{
	return real_page(page);
}

/*
 * Strict mode must make every mapping itself, so it is lent the real pages.
 * Most nodes lack its module.
 */
static bool *strict;
static typeof(strict_map_sg) *map_strictly;
static typeof(strict_unmap_sg) *unmap_strictly;

static bool is_strict(void)
{
	return strict && *strict;
}

static void replace_pages(struct scatterlist *list, int count, struct xarray *with)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		sg_assign_page(sg, xa_load(with, page_to_pfn(sg_page(sg))));
}

static int map_to_pointers(struct scatterlist *list, int count)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i) {
		sg_dma_address(sg) = (uintptr_t)sg_virt(sg);
		sg_dma_len(sg) = sg->length;
	}
	return count;
}

static int map(struct device *dev, struct scatterlist *list, int count,
	       enum dma_data_direction dir, unsigned long attrs)
{
	int segments;

	if (!is_gpu_page(sg_page(list)))
		return NVFS_CPU_REQ;
	replace_pages(list, count, &real_pages);
	if (is_strict())
		segments = map_strictly(NULL, list, count, dir);
	else if (dev)
		segments = (int)dma_map_sg(dev, list, count, dir);
	else
		segments = map_to_pointers(list, count);
	replace_pages(list, count, &shadow_pages);
	if (!segments)
		return NVFS_IO_ERR;
	atomic_inc(&gpu_mapped);
	atomic_inc(&gpu_mappings);
	return segments;
}

static int unmap(struct device *dev, struct scatterlist *list, int count,
		 enum dma_data_direction dir)
{
	if (!is_gpu_page(sg_page(list)))
		return 0;
	replace_pages(list, count, &real_pages);
	if (is_strict())
		unmap_strictly(NULL, list, count, dir);
	else if (dev)
		dma_unmap_sg(dev, list, count, dir);
	replace_pages(list, count, &shadow_pages);
	atomic_dec(&gpu_mapped);
	return count;
}

static unsigned int gpu_index(struct page *page)
{
	return is_gpu_page(page) ? 0 : UINT_MAX;
}

static unsigned int priority(struct device *dev, unsigned int index)
{
	return 0;
}

static struct nvfs_dma_rw_ops ops = {
	.ft_bmap = nvfs_ft_prep_sglist | nvfs_ft_map_sglist | nvfs_ft_is_gpu_page |
		   nvfs_ft_device_priority,
	.nvfs_dma_map_sg_attrs = map,
	.nvfs_dma_unmap_sg = unmap,
	.nvfs_is_gpu_page = is_gpu_page,
	.nvfs_gpu_index = gpu_index,
	.nvfs_device_priority = priority,
};

static void let_strict_go(void)
{
	if (!strict)
		return;
	symbol_put(strict_unmap_sg);
	symbol_put(strict_map_sg);
	symbol_put(strict_on);
}

int gpu_start(void)
{
	int err;

	strict = symbol_get(strict_on);
	map_strictly = symbol_get(strict_map_sg);
	unmap_strictly = symbol_get(strict_unmap_sg);
	err = REGISTER_FUNC(&ops);
	if (err)
		let_strict_go();
	return err;
}

void gpu_stop(void)
{
	UNREGISTER_FUNC();
	let_strict_go();
	xa_destroy(&real_pages);
	xa_destroy(&shadow_pages);
}

void gpu_shadow_destroy(struct bio_vec *shadow, u32 count)
{
	u32 i;

	for (i = 0; i < count && shadow[i].bv_page; i++) {
		struct page *real = xa_erase(&real_pages, page_to_pfn(shadow[i].bv_page));

		if (real)
			xa_erase(&shadow_pages, page_to_pfn(real));
		__free_page(shadow[i].bv_page);
	}
	kfree(shadow);
}

struct bio_vec *gpu_shadow_create(const struct load_pages *pages)
{
	struct bio_vec *shadow = kcalloc(pages->buf.nvec, sizeof(*shadow), GFP_KERNEL);
	u32 i;

	for (i = 0; shadow && i < pages->buf.nvec; i++) {
		struct page *page = alloc_page(GFP_KERNEL), *real = pages->vec[i].bv_page;

		shadow[i] = pages->vec[i];
		shadow[i].bv_page = page;
		if (!page || xa_insert(&real_pages, page_to_pfn(page), real, GFP_KERNEL) ||
		    xa_insert(&shadow_pages, page_to_pfn(real), page, GFP_KERNEL)) {
			gpu_shadow_destroy(shadow, pages->buf.nvec);
			return NULL;
		}
		memset(page_address(page), POISON, PAGE_SIZE);
	}
	return shadow;
}

bool gpu_shadow_untouched(const struct bio_vec *shadow, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		if (memchr_inv(page_address(shadow[i].bv_page), POISON, PAGE_SIZE))
			return false;
	return true;
}
