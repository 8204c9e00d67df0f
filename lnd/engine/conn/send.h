/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: what is posted next, and what its completion means. */
#ifndef O2IB_SEND_H
#define O2IB_SEND_H

#include <rdma/ib_verbs.h>

#include "cq.h"
#include "lnd/engine/core/pace.h"
#include "lnd/engine/mem/msgpool.h"
#include "trace/o2ib_names.h"

#define O2IB_SHORT_NONE	O2IB_SHORTAGE_COUNT

struct o2ib_conn;
struct o2ib_op;

/* What waits to be posted, most urgent first. */
enum o2ib_queue {
	O2IB_QUEUE_INVALIDATE,
	O2IB_QUEUE_RESULT,		/* PUT_NAK, PUT_DONE, GET_DONE */
	O2IB_QUEUE_ACK,			/* PUT_ACK: needs a region */
	O2IB_QUEUE_REQUEST,		/* both credits; a GET also a region */
	O2IB_QUEUE_IMMEDIATE,		/* a send credit */
	O2IB_QUEUES
};

/* Holds one outgoing message from its post to its completion. */
struct o2ib_slot {
	struct o2ib_msgbuf buf;
	struct ib_send_wr wr;
	struct ib_sge sge;
	struct o2ib_done done;
	struct o2ib_op *op;		/* NULL for a NOOP */
	u64 posted_ns;
	u64 acked_ns;			/* 0 unless its handling may have been put off */
	struct o2ib_send_times times;
	u32 entries;			/* of the send queue, in its chain */
	u32 payload;
	u8 type;
	bool starts;			/* a message of the user */
	bool can_wait;			/* nothing is known to wait for its completion */
	bool settles_doubt;		/* posted since the doubt arose */
};

/* A part of a connection, under its lock. */
struct o2ib_sq {
	bool backlog;			/* unless set, every one of @waiting is empty */
	bool keepalive_due;		/* set by the timer */
	bool noop_waits;		/* for the connection to be served */
	u8 shortage;
	u32 room;			/* entries; each request's handler gives its own back */
	u32 next_order;
	u32 slots_left;			/* that it may still take from the pool */
	struct o2ib_slot *slot;		/* taken for the next message, until the unlock */
	struct hlist_head posted;	/* slots */
	struct list_head waiting[O2IB_QUEUES];
	unsigned long last_sent;
	unsigned long noop_deadline;
	u64 short_since_ns;
};

void o2ib_sq_init(struct o2ib_sq *sq);
void o2ib_send_return_posted(struct o2ib_conn *conn);
bool o2ib_send_submit(struct o2ib_conn *conn, struct o2ib_op *op);

/* These need the connection's lock. */
void o2ib_send(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_send_add(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_send_queue(struct o2ib_conn *conn, struct o2ib_op *op, u8 type);
void o2ib_send_queue_invalidate(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_send_pump(struct o2ib_conn *conn, bool noop_due);
bool o2ib_send_awaits_slot(const struct o2ib_conn *conn);
bool o2ib_send_post(struct o2ib_conn *conn, const struct ib_send_wr *chain, u32 entries);

/* Under the lock, once all that can be posted has been. */
void o2ib_send_pause(struct o2ib_conn *conn);

#endif
