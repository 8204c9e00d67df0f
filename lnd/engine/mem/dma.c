// SPDX-License-Identifier: GPL-2.0
#include "device.h"
#include "dma.h"
#include "lnd/engine/engine.h"

/* With no @numa_node, it is put near the device. */
int o2ib_dma_msg_create(struct o2ib_dev *dev, struct o2ib_dma_msg *msg,
			enum dma_data_direction dir, int numa_node)
{
	int node = numa_node == NUMA_NO_NODE ? ibdev_to_node(dev->ib) : numa_node;
	void *bytes = kmalloc_node(O2IB_MSG_SIZE, GFP_NOIO, node);

	if (!bytes)
		return -ENOMEM;
	msg->addr = ib_dma_map_single(dev->ib, bytes, O2IB_MSG_SIZE, dir);
	if (ib_dma_mapping_error(dev->ib, msg->addr)) {
		kfree(bytes);
		return -ENOMEM;
	}
	msg->bytes = bytes;
	msg->dir = dir;
	msg->needs_sync = !ib_uses_virt_dma(dev->ib) && dma_need_sync(dev->ib->dma_device, msg->addr);
	return 0;
}

/*
 * Also takes a message that was never created. Nothing is synced: a receive
 * that its user still holds is being read.
 */
void o2ib_dma_msg_unmap(struct o2ib_dev *dev, struct o2ib_dma_msg *msg)
{
	if (msg->bytes && !ib_uses_virt_dma(dev->ib))
		dma_unmap_single_attrs(dev->ib->dma_device, msg->addr, O2IB_MSG_SIZE,
				       msg->dir, DMA_ATTR_SKIP_CPU_SYNC);
}

void o2ib_dma_msg_free(struct o2ib_dma_msg *msg)
{
	kfree(msg->bytes);
}

/* A bounce buffer has a limit too. */
u32 o2ib_dma_segment_max(struct ib_device *ib)
{
	size_t most = min_t(size_t, ib_dma_max_seg_size(ib), O2IB_PAYLOAD_MAX);

	return ib->dma_device ? min(most, dma_max_mapping_size(ib->dma_device)) : most;
}

/* A software device would reach another device's memory with the CPU. */
static bool is_reachable(struct ib_device *ib, const struct sg_table *table)
{
	return !is_pci_p2pdma_page(sg_page(table->sgl)) || ib_dma_pci_p2p_dma_supported(ib);
}

/* An IOMMU may merge entries: @table->nents is then below ->orig_nents. */
int o2ib_dma_map(struct o2ib_dev *dev, struct sg_table *table,
		 const struct o2ib_mapper *mapper, enum dma_data_direction dir)
{
	int count = (int)table->orig_nents;

	if (mapper)
		count = mapper->map(dev->ib->dma_device, table->sgl, count, dir);
	else if (is_reachable(dev->ib, table))
		count = ib_dma_map_sg(dev->ib, table->sgl, count, dir);
	else
		return -EREMOTEIO;

	if (count <= 0)
		return -EIO;
	table->nents = count;
	return 0;
}

void o2ib_dma_unmap(struct o2ib_dev *dev, struct sg_table *table,
		    const struct o2ib_mapper *mapper, enum dma_data_direction dir)
{
	if (mapper)
		mapper->unmap(dev->ib->dma_device, table->sgl, (int)table->orig_nents, dir);
	else
		ib_dma_unmap_sg(dev->ib, table->sgl, (int)table->orig_nents, dir);
}

/* rdma_rw maps the pages itself. Returns the number of work requests. */
int o2ib_dma_map_write(struct rdma_cm_id *id, struct rdma_rw_ctx *ctx,
		       struct sg_table *table, u64 addr, u32 key)
{
	if (!is_reachable(id->device, table))
		return -EREMOTEIO;
	return rdma_rw_ctx_init(ctx, id->qp, id->port_num, table->sgl,
				table->orig_nents, 0, addr, key, DMA_TO_DEVICE);
}

void o2ib_dma_unmap_write(struct rdma_cm_id *id, struct rdma_rw_ctx *ctx,
			  struct sg_table *table)
{
	rdma_rw_ctx_destroy(ctx, id->qp, id->port_num, table->sgl,
			    table->orig_nents, DMA_TO_DEVICE);
}
