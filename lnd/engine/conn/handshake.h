/* SPDX-License-Identifier: GPL-2.0 */
/* The handshake, in both roles, and all events of the connection manager. */
#ifndef O2IB_HANDSHAKE_H
#define O2IB_HANDSHAKE_H

#include <rdma/rdma_cm.h>

#include "lnd/proto/negotiate.h"
#include "trace/o2ib_records.h"

struct o2ib_conn;

/* A part of a connection. It has no lock. */
struct o2ib_handshake {
	/* Written by the connection's work */
	bool begun;			/* CONNREQ or CONNACK has been sent */
	bool vouched;			/* the CM has been told that data has come */
	u8 resolves;			/* times that the CM was asked for the address */

	/* Written by the CM's handler before it signals or ends the connection */
	bool established;
	u32 ack_len;
	struct completion settled;	/* the CM's handshake is over, well or badly */
	struct o2ib_reject reject;
	u8 ack[O2IB_HELLO_SIZE] __aligned(8);
};

void o2ib_handshake_init(struct o2ib_handshake *handshake);
int o2ib_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void o2ib_cm_note_path(struct o2ib_conn *conn);

static inline struct sockaddr_in o2ib_sockaddr(u64 nid, u16 port)
{
	return (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(o2ib_nid_addr(nid)),
	};
}

static inline struct o2ib_rec_terms o2ib_terms_record(const struct o2ib_terms *terms)
{
	return (struct o2ib_rec_terms) {
		.version = terms->version,
		.depth = terms->depth,
		.frags = terms->frags,
		.msg_size = terms->msg_size,
	};
}

/* Reject a request, which needs no connection. */
void o2ib_accept_refuse(struct rdma_cm_id *id, const struct o2ib_msg *req,
			struct o2ib_reject *rej, struct o2ib_verdict verdict, u64 arrived);

/* Steps of the connection's work. Each ends the connection if it fails. */
void o2ib_dial_address(struct o2ib_conn *conn);
void o2ib_dial_resolve(struct o2ib_conn *conn);
void o2ib_dial_route(struct o2ib_conn *conn);
void o2ib_dial_connect(struct o2ib_conn *conn);
bool o2ib_dial_finish(struct o2ib_conn *conn);
void o2ib_accept_finish(struct o2ib_conn *conn);

/* For that work too, if a connection is open and the CM still lacks the peer's RTU. */
void o2ib_accept_vouch(struct o2ib_conn *conn);

/* Likewise. If it cannot take a turn to be accepted, O2IB_SIGNAL_TURN follows. */
bool o2ib_turn_take(struct o2ib_conn *conn);

/* Pass on the turn that @conn has, or leave the line. It may have neither. */
void o2ib_turn_end(struct o2ib_conn *conn);

/* For how many more jiffies the CM may repeat the CONNACK, if the caller has Linux's timeouts. */
unsigned long o2ib_accept_repeats_left(const struct o2ib_conn *conn);

/* Before destroying the id of an accept that the CM has not finished. May take seconds. */
void o2ib_accept_settle(struct o2ib_conn *conn);

#endif
