/* SPDX-License-Identifier: GPL-2.0 */
/* The adapters of one link, and the fabric between them, as one host process. */
#ifndef HCA_HOST_H
#define HCA_HOST_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <sys/uio.h>

#include "../abi.h"

#define NODES_MAX	16
#define USEC		1000ULL
#define MSEC		1000000ULL

#define LOAD(word)		__atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define STORE(word, value)	__atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

struct object;

struct timer {
	LIST_ENTRY(timer) link;
	__u64 due;			/* 0 unless it is running */
	void (*expired)(struct object *object);
};

/* The start of a CQ, SRQ, QP or region. */
struct object {
	struct timer timer;
	struct node *node;
	__u32 id;
	__u32 pd;
	__u32 size;
	char **pages;
};

enum kind { CQ, SRQ, QP, MR, KINDS };

struct cq {
	struct object is;
	__u32 entries;			/* that it may hold; its ring has more */
	__u32 vector;
	__u32 head;
	__u32 count;			/* moderation, with @usec */
	__u32 usec;
	bool armed;
	bool broken;
};

struct queue {
	struct hca_layout layout;
	__u32 next;
};

struct srq {
	struct object is;
	struct queue recv;
	__u32 limit;
};

struct qp {
	struct object is;
	struct queue send;
	struct queue recv;
	struct cq *send_cq;
	struct cq *recv_cq;
	struct srq *srq;
	struct hca_path path;		/* its PSNs count messages */
	__u32 arrived;			/* sends before this have had their delay */
	__u8 tries;			/* of the oldest send */
	__u8 rnr_tries;
	bool signals_all;
	bool heard;
};

struct mr {
	struct object is;
	__u32 entries;
	bool gaps;
	bool valid;
	struct hca_wqe reg;
	struct hca_sge list[];		/* as it was at registration */
};

/* What a test can set. */
struct settings {
	unsigned int delay;		/* milliseconds, for a message from or to this node */
	unsigned int loss;		/* percent, of those and of their acknowledgements */
	unsigned int region_delay;	/* milliseconds that making a region takes */
	unsigned int recv_status;	/* with which the next RC receive fails */
	unsigned int lose_handshake;	/* seconds for which the next datagram is lost */
};

struct node {
	unsigned int number;
	int socket;			/* QEMU's; 0 while there is none */
	int doorbell;
	int vectors[1 + HCA_VECTORS];
	unsigned int raised;
	struct hca_bar *bar;
	char *memory;
	size_t memory_size;

	__u32 flags;
	struct object *objects[KINDS][HCA_OBJECTS];
	__u32 limit[KINDS];		/* above every number in use */
	struct object firmware;		/* times a slow command */

	struct settings settings;
	__u64 losing_until;
	char lost[256];			/* the datagram that is being lost */
};

/* The host's memory behind a scatter or gather list. */
struct spans {
	size_t len;
	unsigned int count;
	struct iovec list[1 << 16];
};

/* main.c */
struct node *node_at(unsigned int number);
void node_event(struct node *node, unsigned int eq, __u32 event);
__u64 now(void);
void timer_start(struct object *object, __u64 delay, void (*expired)(struct object *object));
void timer_stop(struct object *object);

/* commands.c */
void *object_at(struct node *node, enum kind kind, __u32 id);
void objects_destroy(struct node *node);
void command_run(struct node *node);

/* control.c */
const char *control(struct node *node, const char *name, const char *value);

/* memory.c */
void *dma(struct node *node, __u64 addr, __u64 len);
void *buffer_at(const struct object *object, __u32 offset);
bool spans_add(struct spans *spans, const struct qp *qp, struct hca_sge sge, __u32 access);
void spans_copy(const struct spans *to, const struct spans *from);
bool region_register(const struct qp *qp, const struct hca_wqe *wqe);
bool region_invalidate(const struct qp *qp, __u32 key, bool remote);

/* completions.c */
void cq_arm(struct cq *cq);
void cq_break(struct cq *cq);
void complete_send(struct qp *qp, enum ibv_wc_status status);
void complete_recv(struct qp *qp, struct hca_cqe cqe);
void qp_fail(struct qp *qp);
void qp_flush(struct object *object);

/* transport.c */
void qp_ring(struct qp *qp);

static inline __u32 entry_at(const struct queue *queue)
{
	return queue->layout.offset + queue->next % queue->layout.entries * queue->layout.stride;
}

#endif
