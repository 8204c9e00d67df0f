/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the lab's adapter (host/) and its driver (guest/) share. See docs/dev/adapter.md.
 *
 * Emulation gives a guest neither atomic operations nor barriers that hold
 * against another process. So each word has one writer, or is a flag that the
 * guest sets and the adapter clears, and a doorbell follows it.
 *
 * States, statuses, events and access rights have the verbs' own numbers.
 */
#ifndef HCA_ABI_H
#define HCA_ABI_H

#include <linux/types.h>

#define HCA_OBJECTS		(1U << 17)	/* of each kind */
#define HCA_VECTORS		8		/* for completions; one more comes first */
#define HCA_EVENTS		(2 * HCA_OBJECTS)
#define HCA_PAGE		4096U
#define HCA_BUFFER_PAGES	8192
#define HCA_BAR_SIZE		(16U << 20)

#define HCA_GSI			1
#define HCA_GRH_SIZE		40
#define HCA_DMA_KEY		0x77		/* local, and for any DMA address */
#define HCA_KEY_INDEX(key)	((key) >> 8)

/* An entry of an event queue. A completion's has only the CQ's number. */
#define HCA_EVENT(type, id)	((type) << 24 | (id))
#define HCA_EVENT_TYPE(event)	((event) >> 24)
#define HCA_EVENT_ID(event)	((event) & 0xffffff)

/* Those in the first group are mlx5's, with its meanings. */
#define HCA_COUNTERS(X)								\
	X(local_ack_timeout_err) X(duplicate_request) X(rnr_nak_retry_err)	\
	X(out_of_buffer) X(req_cqe_error) X(resp_cqe_error)			\
	X(req_remote_access_errors) X(rx_write_requests)			\
										\
	X(xmit_bytes) X(rcv_bytes) X(xmit_messages) X(rcv_messages) X(discards)	\
	X(port_drops) X(doorbells) X(work_requests) X(registrations)		\
	X(completions) X(interrupts) X(commands) X(regions_made) X(cqs_made)	\
	X(moderations) X(write_bytes) X(tid_write_bytes) X(stalls)

struct hca_counters {
#define HCA_MEMBER(name) __u64 name;
	HCA_COUNTERS(HCA_MEMBER)
};

enum hca_op {
	HCA_RESET,		/* .flags */
	HCA_CREATE_CQ,		/* the buffer, .entries, .vector */
	HCA_MODERATE_CQ,	/* .count, .usec */
	HCA_CREATE_SRQ,		/* the buffer, .pd, .recv */
	HCA_ARM_SRQ,		/* .count */
	HCA_CREATE_QP,		/* the buffer, .pd, .send, .recv, the CQs, .srq, .flags */
	HCA_MODIFY_QP,		/* .path */
	HCA_CREATE_MR,		/* the buffer, .pd, .entries, .flags */
	/* Only these work on an adapter that has died. */
	HCA_DESTROY_CQ,
	HCA_DESTROY_SRQ,
	HCA_DESTROY_QP,
	HCA_DESTROY_MR,
};

#define HCA_FLUSHES_WHEN_DEAD	0x1		/* of the adapter */
#define HCA_LOCAL_OPS_STALL	0x2
#define HCA_SIGNALS_ALL		0x1		/* of a QP */
#define HCA_GAPS		0x1		/* of a region */

/* Entry n is at @offset + n % @entries * @stride in its object's buffer. */
struct hca_layout {
	__u32 offset;
	__u32 entries;
	__u32 stride;
	__u32 sges;
};

/* All that modify_qp has been given so far. */
struct hca_path {
	__u32 state;
	__u32 access;
	__u32 node;
	__u32 qp;
	__u32 send_psn;
	__u32 recv_psn;
	__u8 timeout;
	__u8 retries;
	__u8 rnr_retries;
	__u8 rnr_timer;
};

struct hca_command {
	__u32 op;
	__u32 id;
	__u32 flags;
	__u32 pd;
	__u32 entries;
	__u32 vector;
	__u32 count;
	__u32 usec;
	__u32 send_cq;
	__u32 recv_cq;
	__u32 srq;
	__u32 pages;
	struct hca_layout send;
	struct hca_layout recv;
	struct hca_path path;
};

/* Also an entry of a gap-capable region's list. Any other lists bare addresses. */
struct hca_sge {
	__u64 addr;
	__u32 len;
	__u32 key;
};

enum hca_opcode { HCA_SEND, HCA_SEND_INV, HCA_WRITE, HCA_REG_MR, HCA_LOCAL_INV, HCA_RECV };

/* Its gather entries follow. */
struct hca_wqe {
	__u8 opcode;
	__u8 signalled;
	__u8 tos;
	__u8 node;		/* this and @qp to @to are a datagram's */
	__u32 count;		/* of gather entries, or of a region's */
	__u32 qp;
	__be32 from;
	__be32 to;
	__u32 key;
	__u64 addr;
	__u64 len;		/* this and the rest are a registration's */
	__u32 access;
	__u32 page_size;
	__u8 unused[16];
};

/*
 * A receive is its scatter entries, up to one of no length. On a shared queue
 * one more comes first, whose @key is given back as the completion's @index.
 */
struct hca_cqe {
	__u32 qp;
	__u32 index;		/* of the entry in its queue */
	__u32 len;
	__u32 key;		/* that was invalidated, or the QP of a datagram */
	__u8 opcode;
	__u8 status;
	__u8 invalidated;
	__u32 serial;		/* its place in the CQ, from 1; written last */
	__u8 unused[40];
};

struct hca_eq {
	__u32 head;
	__u32 events[HCA_EVENTS];
};

struct hca_bar {
	/* Written by the adapter */
	__u32 link;
	__u32 port_up;
	__u32 dead;
	__u32 answered;
	__s32 result;
	struct hca_counters counters;
	struct hca_eq eqs[1 + HCA_VECTORS];

	/* Written by the guest */
	__u32 netdev_up;
	__u32 asked;
	struct hca_command command;
	__u64 pages[HCA_BUFFER_PAGES];
	__u32 send_head[HCA_OBJECTS];
	__u32 recv_head[HCA_OBJECTS];
	__u32 srq_head[HCA_OBJECTS];
	__u32 cq_tail[HCA_OBJECTS];

	/* Set by the guest, and cleared by the adapter */
	__u8 rung[HCA_OBJECTS];
	__u8 armed[HCA_OBJECTS];
	__u32 killed[HCA_OBJECTS];	/* a key that the driver has ended by itself */
};

_Static_assert(sizeof(struct hca_wqe) == 64 && sizeof(struct hca_cqe) == 64, "as on mlx5");
_Static_assert(sizeof(struct hca_bar) <= HCA_BAR_SIZE, "the BAR is too small");

#endif
