/* SPDX-License-Identifier: GPL-2.0 */
/* Many clients in one module, on bare verbs. Each has a NID, and sends one small request. */
#ifndef O2IB_CROWD_H
#define O2IB_CROWD_H

#include <rdma/rdma_cm.h>

#include "lnd/proto/wire.h"

#define CROWD_DEPTH	8

struct client {
	struct o2ib_end self;
	struct o2ib_end server;
	struct rdma_cm_id *id;
	struct work_struct dial;
	struct ib_cq *cq;
	bool calling;			/* its request to connect is out */

	/* talk.c's, under its lock */
	struct buffer *buffers;
	u64 addr;			/* of those */
	struct ib_qp *qp;		/* while it is open */
	u32 sent;
	u32 answered;
	u8 owed;
	bool served;			/* in this run */
};

extern struct client *clients;
extern uint client_count;
extern atomic_t redials, calling;

u32 talk_queue_entries(void);
int talk_check(void);
int talk_prepare(struct client *client);
void talk_begin(struct client *client);
void talk_end(struct client *client);
void talk_release(struct client *client);

#endif
