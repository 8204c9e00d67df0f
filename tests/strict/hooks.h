/* SPDX-License-Identifier: GPL-2.0 */
/* What o2ib_strict.ko offers in place of the kernel's calls. See docs/dev/testing.md. */
#ifndef O2IB_STRICT_HOOKS_H
#define O2IB_STRICT_HOOKS_H

#include <linux/module.h>
#include <rdma/rdma_cm.h>
#include <rdma/rw.h>

/* Without it, and with no fault asked for, every hook only passes its call on. */
extern bool strict_on;

/* faults.c */
bool strict_fails(const struct module *caller, const char *site);
void strict_allocates(const char *site);
int strict_post_in_part(struct ib_qp *qp, const struct ib_send_wr *wr);
int strict_post_bad_key(struct ib_qp *qp, const struct ib_send_wr *wr);
int strict_post_flushed(struct ib_qp *qp, const struct ib_send_wr *wr);

/* shortage.c */
bool strict_lacks_memory(void);
struct workqueue_struct *strict_workqueue_made(struct workqueue_struct *wq, unsigned int flags);
void strict_destroy_workqueue(struct workqueue_struct *wq);

/* events.c */
enum strict_state {
	STRICT_ADDRESS,
	STRICT_ROUTE,
	STRICT_QUEUES,
	STRICT_HANDSHAKE,
	STRICT_OPEN,
	STRICT_CLOSING,
	STRICT_DRAINED,
};

void strict_reached(struct rdma_cm_id *id, enum strict_state state);
int strict_accept(struct rdma_cm_id *id, struct rdma_conn_param *param);
void strict_destroy_id(struct rdma_cm_id *id);

/* dma.c */
u64 strict_map_single(struct ib_device *ib, void *bytes, size_t len, enum dma_data_direction dir);
void strict_unmap_single(u64 addr, size_t len, enum dma_data_direction dir, unsigned long attrs);
void strict_sync_for_cpu(u64 addr, size_t len, enum dma_data_direction dir);
void strict_sync_for_device(u64 addr, size_t len, enum dma_data_direction dir);
int strict_map_sg(struct ib_device *ib, struct scatterlist *sgl, int count,
		  enum dma_data_direction dir);
void strict_unmap_sg(struct ib_device *ib, struct scatterlist *sgl, int count,
		     enum dma_data_direction dir);
int strict_rw_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port, struct scatterlist *sgl,
		   u32 count, u32 offset, u64 remote, u32 key, enum dma_data_direction dir);
void strict_rw_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
		       struct scatterlist *sgl, u32 count, enum dma_data_direction dir);

/* regions.c */
struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages);
int strict_dereg_mr(struct ib_mr *mr);
int strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset,
		     unsigned int page_size);

/* queues.c */
struct ib_cq *strict_cq_made(struct ib_cq *cq, int asked);
int strict_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr);
void strict_destroy_qp(struct rdma_cm_id *id);

/* shared.c */
struct ib_srq *strict_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr);
void strict_destroy_srq(struct ib_srq *srq);

/* ledger.c */
struct page *strict_count_page(struct page *page, int change);
void strict_message_begun(const void *token);
bool strict_message_ended(const void *token);

#endif
