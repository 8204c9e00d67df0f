/* SPDX-License-Identifier: GPL-2.0 */
/* Every DMA map, sync and unmap of the driver. */
#ifndef O2IB_DMA_H
#define O2IB_DMA_H

#include <rdma/rw.h>

#include "device.h"
#include "lnd/proto/wire.h"

struct o2ib_mapper;

/*
 * O2IB_MSG_SIZE bytes, mapped for one direction. The memory can outlive the
 * mapping, so that a device can leave while a user still holds a receive.
 */
struct o2ib_dma_msg {
	void *bytes;
	u64 addr;
	enum dma_data_direction dir;
	bool needs_sync;		/* as few do; before Linux 6.10 each sync is a call */
};

int o2ib_dma_msg_create(struct o2ib_dev *dev, struct o2ib_dma_msg *msg,
			enum dma_data_direction dir, int numa_node);
void o2ib_dma_msg_unmap(struct o2ib_dev *dev, struct o2ib_dma_msg *msg);
void o2ib_dma_msg_free(struct o2ib_dma_msg *msg);

static inline void o2ib_dma_msg_to_cpu(struct o2ib_dev *dev, struct o2ib_dma_msg *msg, u32 len)
{
	if (msg->needs_sync)
		ib_dma_sync_single_for_cpu(dev->ib, msg->addr, len, msg->dir);
}

static inline void o2ib_dma_msg_to_device(struct o2ib_dev *dev, struct o2ib_dma_msg *msg, u32 len)
{
	if (msg->needs_sync)
		ib_dma_sync_single_for_device(dev->ib, msg->addr, len, msg->dir);
}

u32 o2ib_dma_segment_max(struct ib_device *ib);
int o2ib_dma_map(struct o2ib_dev *dev, struct sg_table *table,
		 const struct o2ib_mapper *mapper, enum dma_data_direction dir);
void o2ib_dma_unmap(struct o2ib_dev *dev, struct sg_table *table,
		    const struct o2ib_mapper *mapper, enum dma_data_direction dir);

int o2ib_dma_map_write(struct rdma_cm_id *id, struct rdma_rw_ctx *ctx,
		       struct sg_table *table, u64 addr, u32 key);
void o2ib_dma_unmap_write(struct rdma_cm_id *id, struct rdma_rw_ctx *ctx,
			  struct sg_table *table);

#endif
