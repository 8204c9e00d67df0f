/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of o2ib_strict.ko share. */
#ifndef O2IB_STRICT_H
#define O2IB_STRICT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "hooks.h"

/* Covers every mapping, region, queue and message. Always taken with interrupts off. */
extern spinlock_t strict_lock;

/* main.c */
__printf(1, 2) void strict_violation(const char *format, ...);
u32 strict_below(u32 limit);

/* adapter.c. These are the provider's own. */
struct strict_verbs {
	int (*post_send)(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad);
	int (*post_recv)(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad);
	int (*post_srq_recv)(struct ib_srq *srq, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad);
	int (*poll_cq)(struct ib_cq *cq, int most, struct ib_wc *wc);
	int (*req_notify_cq)(struct ib_cq *cq, enum ib_cq_notify_flags flags);
};

int strict_adapters_start(void);
void strict_adapters_stop(void);
const struct strict_verbs *strict_verbs_of(struct ib_device *ib);
u32 strict_inline_limit(void);

/* dma.c. A DMA address is a physical one with bits that make it no pointer. */
#define STRICT_DMA_TAG	(0x5dULL << 48)

static inline u64 strict_to_dma(u64 pointer)
{
	return virt_to_phys((void *)pointer) | STRICT_DMA_TAG;
}

static inline u64 strict_to_pointer(u64 addr)
{
	return (u64)phys_to_virt(addr & ~STRICT_DMA_TAG);
}

struct strict_mapping;

void strict_dma_stop(void);

/* Under the lock. A mapping is held for as long as the device may use it. */
struct strict_mapping *strict_dma_check(u64 addr, u32 len, enum dma_data_direction dir);
struct strict_mapping *strict_dma_hold(struct strict_mapping *mapping);
void strict_dma_release(struct strict_mapping *mapping);

/* regions.c. Under the lock. */
bool strict_region_registering(struct ib_mr *mr, u32 key);
void strict_region_dead(const struct ib_device *ib, u32 key);
void strict_regions_stop(void);

/* queues.c */
#define STRICT_HELD_MAX	4

/* A work request, from its post until a completion that covers it has been polled. */
struct strict_request {
	struct ib_cqe *cqe;
	struct strict_mapping *held[STRICT_HELD_MAX];
	bool signalled;
	bool invalidates;
	bool drains;		/* it is behind every receive in the CQ */
	u32 key;

	bool completed;		/* by the provider; the driver sees @wc at @due */
	unsigned long due;
	u64 receives;		/* if not 0, it is also due once this many have been polled */
	struct ib_wc wc;
};

struct strict_queue {
	struct strict_request *ring;
	u32 size;		/* as asked for, however the provider rounds it */
	u64 polled;
	u64 completed;
	u64 posted;
};

struct strict_qp {
	struct list_head node;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	struct ib_qp_cap cap;
	struct strict_queue send;
	struct strict_queue recv;
	struct strict_srq *shared;	/* if so, @recv has only those that have completed */
	struct timer_list timer;	/* for completions that are held back */
	struct work_struct opened;
};

static inline struct strict_request *strict_request_at(const struct strict_queue *queue, u64 index)
{
	return &queue->ring[index % queue->size];
}

int strict_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
int strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);

/* Under the lock. Only the driver's are listed. */
extern struct list_head strict_qps;
struct strict_qp *strict_qp_of(const struct ib_qp *qp);
void strict_retire(struct strict_queue *queue, u64 end, const struct ib_wc *wc);

/* shared.c */
struct strict_srq {
	struct list_head node;
	struct ib_srq *srq;
	u32 size;
	struct strict_request posted[];	/* those with a @cqe */
};

int strict_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad);

/* Under the lock */
struct strict_srq *strict_srq_of(const struct ib_srq *srq);
void strict_srq_claim(struct strict_qp *sqp, const struct ib_wc *wc);

/* completions.c */
int strict_poll_cq(struct ib_cq *cq, int most, struct ib_wc *wc);
int strict_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags);
void strict_completions_due(struct timer_list *timer);

/* shortage.c */
void strict_hold_post(void);

/* ledger.c */
void strict_ledger_stop(void);

#endif
