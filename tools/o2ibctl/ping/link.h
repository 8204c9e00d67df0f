/* SPDX-License-Identifier: GPL-2.0 */
/* One RDMA connection from user space. It moves bytes, and knows nothing of their meaning. */
#ifndef O2IBCTL_PING_LINK_H
#define O2IBCTL_PING_LINK_H

#include <rdma/rdma_cma.h>

#include "lnd/proto/wire.h"

struct link {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_mr *sink;		/* all that the peer may write to */
	u8 *buffers;
	u32 sends;			/* posted so far */
	u32 delivered;
};

enum link_news_kind {
	LINK_SILENCE,			/* the deadline has passed */
	LINK_EVENT,			/* from the connection manager */
	LINK_SENT,
	LINK_RECEIVED,
	LINK_BROKEN,			/* a work request failed */
};

struct link_news {
	enum link_news_kind kind;
	enum rdma_cm_event_type event;
	int status;			/* the event's, or the completion's */
	u32 len;			/* of a message, or of an event's private data */
	u64 bytes[O2IB_MSG_SIZE / sizeof(u64)];
};

/* A link sends no more than this many messages. */
#define LINK_SENDS	3

/* These return 0, or -1 with errno set. link_close() undoes any part of them. */
int link_open(struct link *link);
/* Takes a privileged port if it may, and never @service. */
int link_bind(struct link *link, __be32 addr, u16 service);
int link_make_queues(struct link *link, u32 receives, u32 sink_size);
int link_send(struct link *link, const void *bytes, u32 len);
void link_close(struct link *link);

/* @deadline is in seconds of CLOCK_MONOTONIC. */
void link_wait(struct link *link, double deadline, struct link_news *news);
/* The path's, in bytes; 0 if the transport has none. */
u32 link_mtu(const struct link *link);

#endif
