// SPDX-License-Identifier: GPL-2.0
/* Protection domains, and regions for fast registration. There is no other kind. */
#include "hca.h"

static int alloc_pd(struct ib_pd *ib, struct ib_udata *udata)
{
	to_pd(ib)->id = atomic_inc_return(&to_hca(ib->device)->last_pd);
	return 0;
}

static int dealloc_pd(struct ib_pd *ib, struct ib_udata *udata)
{
	return 0;
}

static void free_mr(struct hca *hca, struct hca_mr *mr)
{
	if (mr->id)
		xa_erase(&hca->mrs, mr->id);
	hca_buffer_free(hca, &mr->buffer);
	kfree(mr);
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 entries)
{
	struct hca *hca = to_hca(pd->device);
	bool gaps = type == IB_MR_TYPE_SG_GAPS;
	struct hca_mr *mr;
	int err;

	if ((gaps ? !hca->model.gaps : type != IB_MR_TYPE_MEM_REG) || !entries ||
	    entries > hca->model.region_pages)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->entries = entries;
	mr->gaps = gaps;

	err = xa_alloc(&hca->mrs, &mr->id, mr, HCA_IDS, GFP_KERNEL) ?:
	      hca_buffer_create(hca, &mr->buffer,
				entries * (gaps ? sizeof(struct hca_sge) : sizeof(u64))) ?:
	      hca_command(hca, (struct hca_command) {
		      HCA_CREATE_MR, mr->id, gaps ? HCA_GAPS : 0, to_pd(pd)->id, entries
	      }, &mr->buffer);
	if (err) {
		free_mr(hca, mr);
		return ERR_PTR(err);
	}
	mr->ib.lkey = mr->id << 8 | (u8)atomic_inc_return(&hca->last_key);
	mr->ib.rkey = mr->ib.lkey;
	return &mr->ib;
}

static int dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct hca *hca = to_hca(ib->device);

	hca_command(hca, (struct hca_command) { HCA_DESTROY_MR, to_mr(ib)->id }, NULL);
	free_mr(hca, to_mr(ib));
	return 0;
}

static int add_page(struct ib_mr *ib, u64 addr)
{
	struct hca_mr *mr = to_mr(ib);

	if (mr->count == mr->entries)
		return -ENOMEM;
	*(u64 *)hca_at(&mr->buffer, mr->count++ * sizeof(u64)) = addr;
	return 0;
}

static int list_segments(struct hca_mr *mr, struct scatterlist *sg, int count, u32 skip)
{
	mr->ib.iova = sg_dma_address(sg) + skip;
	mr->ib.length = 0;
	for (; mr->count < count && mr->count < mr->entries; sg = sg_next(sg), skip = 0) {
		struct hca_sge *entry = hca_at(&mr->buffer, mr->count++ * sizeof(*entry));

		*entry = (struct hca_sge) { sg_dma_address(sg) + skip, sg_dma_len(sg) - skip };
		mr->ib.length += entry->len;
	}
	return mr->count;
}

static int map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct hca_mr *mr = to_mr(ib);

	mr->count = 0;
	if (mr->gaps)
		return list_segments(mr, sg, count, offset ? *offset : 0);
	if (!(ib->page_size & to_hca(ib->device)->model.page_sizes))
		return -EINVAL;
	return ib_sg_to_pages(ib, sg, count, offset, add_page);
}

/* The core takes no provider without these two. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 len, u64 iova, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops hca_region_ops = {
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.alloc_mr = alloc_mr,
	.dereg_mr = dereg_mr,
	.map_mr_sg = map_mr_sg,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, hca_pd, ib),
};
