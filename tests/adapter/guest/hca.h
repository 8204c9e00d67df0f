/* SPDX-License-Identifier: GPL-2.0 */
/* The driver of the lab's adapter: a RoCE provider for the kernel's own users. */
#ifndef HCA_GUEST_H
#define HCA_GUEST_H

#include <linux/pci.h>
#include <rdma/ib_verbs.h>

#include "tests/adapter/abi.h"

/* The limits and quirks of a real adapter. */
struct hca_model {
	const char *name;
	enum rdma_driver_id driver_id;
	u32 flags;			/* for HCA_RESET */
	u32 sges;
	u32 queue_entries;
	u32 send_queue_bytes;		/* 0 for no limit of its own */
	u32 cq_bytes;			/* likewise */
	u32 region_pages;
	u64 page_sizes;
	bool srq;
	bool gaps;
	bool moderation;
	bool ignores_vector;
	bool swaps_invalidated_key;
	bool invalidates_in_post;
};

struct hca_vector {
	struct hca *hca;
	u32 number;
	u32 tail;
};

struct hca {
	struct ib_device ib;
	struct pci_dev *pci;
	struct hca_model model;
	void __iomem *registers;
	struct hca_bar *bar;
	struct hca_vector vectors[1 + HCA_VECTORS];
	atomic_t turn;			/* of vectors */
	atomic_t last_pd;
	atomic_t last_key;

	struct mutex command_lock;
	wait_queue_head_t answered;

	/* By number. An interrupt that has begun may still use one that is gone. */
	struct xarray cqs;
	struct xarray srqs;
	struct xarray qps;
	struct xarray mrs;
	u32 next_qp;

	struct notifier_block notifier;
	struct work_struct port_work;
	int ifindex;
	bool active;			/* as last announced */
	bool dead;
};

/* Coherent pages, as the adapter is given them. */
struct hca_buffer {
	u32 count;
	struct hca_page {
		void *bytes;
		dma_addr_t addr;
	} *pages;
};

struct hca_pd {
	struct ib_pd ib;
	u32 id;
};

struct hca_ah {
	struct ib_ah ib;
	__be32 from;
	__be32 to;
	u8 node;
	u8 tos;
};

struct hca_cq {
	struct ib_cq ib;
	struct hca_buffer buffer;
	u32 id;
	u32 vector;
	spinlock_t lock;		/* covers @tail */
	u32 tail;
};

struct hca_queue {
	struct hca_layout layout;
	u64 *ids;
	spinlock_t lock;		/* covers @head */
	u32 head;
	u32 tail;			/* moved only by a poll */
};

struct hca_srq {
	struct ib_srq ib;
	struct hca_buffer buffer;
	struct hca_queue recv;		/* its free @ids are a list, from @free */
	u32 id;
	u32 free;
};

struct hca_qp {
	struct ib_qp ib;
	struct hca_buffer buffer;
	struct hca_queue send;
	struct hca_queue recv;
	struct hca_path path;
	u32 id;
};

struct hca_mr {
	struct ib_mr ib;
	struct hca_buffer buffer;
	u32 id;
	u32 entries;
	u32 count;
	bool gaps;
};

#define to_hca(device)	container_of(device, struct hca, ib)
#define to_pd(pd)	container_of(pd, struct hca_pd, ib)
#define to_ah(ah)	container_of(ah, struct hca_ah, ib)
#define to_cq(cq)	container_of(cq, struct hca_cq, ib)
#define to_srq(srq)	container_of(srq, struct hca_srq, ib)
#define to_qp(qp)	container_of(qp, struct hca_qp, ib)
#define to_mr(mr)	container_of(mr, struct hca_mr, ib)

#define HCA_IDS		XA_LIMIT(HCA_GSI + 1, HCA_OBJECTS - 1)
#define HCA_DOORBELL	12

static inline void *hca_at(const struct hca_buffer *buffer, u32 offset)
{
	return buffer->pages[offset / HCA_PAGE].bytes + offset % HCA_PAGE;
}

static inline void hca_ring(struct hca *hca)
{
	writel(0, hca->registers + HCA_DOORBELL);
}

/* A lab's MAC address ends in its node's number. */
static inline u8 hca_node_of(const struct rdma_ah_attr *attr)
{
	return attr->roce.dmac[ETH_ALEN - 1];
}

/* device.c */
int hca_command(struct hca *hca, struct hca_command command, const struct hca_buffer *buffer);
int hca_buffer_create(struct hca *hca, struct hca_buffer *buffer, size_t size);
void hca_buffer_free(struct hca *hca, struct hca_buffer *buffer);
void hca_forget(struct hca *hca, struct xarray *objects, u32 id, u32 vector);

/* models.c */
int hca_model_choose(struct hca_model *model);
int hca_query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata);

/* port.c */
int hca_port_start(struct hca *hca);
void hca_port_stop(struct hca *hca);
void hca_port_changed(struct work_struct *work);

extern const struct ib_device_ops hca_cq_ops, hca_moderation_ops, hca_port_ops, hca_post_ops,
	hca_drain_ops, hca_qp_ops, hca_srq_ops, hca_region_ops;

#endif
