/* SPDX-License-Identifier: GPL-2.0 */
/* The handshake: cm.c has what both roles share, dial.c and accept.c the rest. */
#ifndef O2IB_CM_H
#define O2IB_CM_H

#include <rdma/rdma_cm.h>

#include "lnd/proto/wire.h"

struct o2ib_conn;
struct o2ib_listener;

int o2ib_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void o2ib_cm_note_path(struct o2ib_conn *conn);
void o2ib_cm_hello(struct o2ib_conn *conn, u8 type, void *bytes,
		   struct rdma_conn_param *param);

static inline struct sockaddr_in o2ib_sockaddr(u64 nid, u16 port)
{
	return (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(o2ib_nid_addr(nid)),
	};
}

/* From the CM's handlers */
void o2ib_dial_rejected(struct o2ib_conn *conn, struct rdma_cm_event *event);
int o2ib_accept_request(struct o2ib_listener *listener, struct rdma_cm_id *id,
			struct rdma_cm_event *event);

/* Steps of the connection's work. Each ends the connection if it fails. */
void o2ib_dial_address(struct o2ib_conn *conn);
void o2ib_dial_resolve(struct o2ib_conn *conn);
void o2ib_dial_route(struct o2ib_conn *conn);
void o2ib_dial_connect(struct o2ib_conn *conn);
bool o2ib_dial_finish(struct o2ib_conn *conn);
void o2ib_accept_finish(struct o2ib_conn *conn);

/* Before destroying the id of an accept that the CM has not finished. May take seconds. */
void o2ib_accept_settle(struct o2ib_conn *conn);

#endif
