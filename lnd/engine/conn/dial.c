// SPDX-License-Identifier: GPL-2.0
/* The initiator's side of the handshake. */
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "conn.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/params.h"
#include "queues.h"
#include "recv.h"
#include "timer.h"

#define PRIVILEGED_PORTS	(PROT_SOCK - 1)
#define RESOLVE_TRIES		5

static int bind_port(struct o2ib_conn *conn, u16 port)
{
	struct sockaddr_in addr = o2ib_sockaddr(conn->iface->self.nid, port);

	return rdma_bind_addr(conn->cm_id, (struct sockaddr *)&addr);
}

/*
 * This runs in a kernel worker, so it has the right to a low port whoever sent
 * the message. On IB and RoCE every connection can share the first port. On
 * iWARP they are TCP connections, and two to one peer need different ports.
 */
static int bind_privileged(struct o2ib_conn *conn)
{
	u32 first = READ_ONCE(conn->iface->iwarp) ? conn->id % 512 : 0;
	int err = rdma_set_reuseaddr(conn->cm_id, 1);
	u32 i;

	if (err)
		return err;
	for (i = 0; i < PRIVILEGED_PORTS; i++) {
		u16 port = PRIVILEGED_PORTS - (first + i) % PRIVILEGED_PORTS;

		if (port == o2ib_params.service)
			continue;
		err = bind_port(conn, port);
		if (err != -EADDRINUSE && err != -EADDRNOTAVAIL)
			break;
	}
	return err;
}

static int bind_source(struct o2ib_conn *conn)
{
	struct rdma_cm_id *id = rdma_create_id(conn->iface->config.net, o2ib_cm_event, conn,
					       RDMA_PS_TCP, IB_QPT_RC);

	if (IS_ERR(id))
		return (int)PTR_ERR(id);
	conn->cm_id = id;
	return READ_ONCE(o2ib_params.use_privileged_port) ? bind_privileged(conn) :
							    bind_port(conn, 0);
}

void o2ib_dial_address(struct o2ib_conn *conn)
{
	int err;

	if (!READ_ONCE(conn->iface->up)) {
		o2ib_conn_end(conn, O2IB_CAUSE_LINK_DOWN, -ENETDOWN);
		return;
	}
	err = bind_source(conn);
	if (err) {
		o2ib_conn_end(conn, O2IB_CAUSE_LOCAL_ERROR, err);
		return;
	}
	o2ib_cm_note_path(conn);
	o2ib_dial_resolve(conn);
}

/*
 * The CM starts one round of ARP, or joins one that is about to fail, and then
 * only waits. So it is asked several times, lest it miss a link's return.
 */
void o2ib_dial_resolve(struct o2ib_conn *conn)
{
	struct sockaddr_in peer = o2ib_sockaddr(conn->remote.nid, o2ib_params.service);

	if (conn->state != O2IB_STATE_ADDRESS || conn->resolves++ == RESOLVE_TRIES ||
	    rdma_resolve_addr(conn->cm_id, NULL, (struct sockaddr *)&peer,
			      O2IB_RESOLVE_MS / RESOLVE_TRIES))
		o2ib_conn_end(conn, O2IB_CAUSE_NO_ADDRESS, -EHOSTUNREACH);
}

/* This step and the next are set off by events, which may come in any state. */
void o2ib_dial_route(struct o2ib_conn *conn)
{
	u32 limit_ms = o2ib_watch_step_seconds() * MSEC_PER_SEC;

	if (conn->state != O2IB_STATE_ADDRESS)
		return;
	o2ib_trace_step(conn, O2IB_CAUSE_NONE);
	if (conn->iface->config.tos >= 0)
		rdma_set_service_type(conn->cm_id, conn->iface->config.tos);
	o2ib_watch_resolve(conn, limit_ms);
	if (rdma_resolve_route(conn->cm_id, limit_ms))
		o2ib_conn_end(conn, O2IB_CAUSE_NO_ROUTE, -EHOSTUNREACH);
}

static void rejected(struct o2ib_conn *conn, int cm_status)
{
	bool absent = conn->reject.reason == O2IB_REJ_NO_LISTENER;

	o2ib_trace_reject_received(conn, cm_status);
	o2ib_conn_end(conn, O2IB_CAUSE_REJECTED, absent ? -EHOSTUNREACH : -ECONNREFUSED);
}

void o2ib_dial_connect(struct o2ib_conn *conn)
{
	struct sa_path_rec *path = conn->cm_id->route.path_rec;
	u8 hello[O2IB_HELLO_SIZE] __aligned(8);
	struct rdma_conn_param param;
	int err;

	if (conn->state != O2IB_STATE_ROUTE)
		return;
	o2ib_trace_step(conn, O2IB_CAUSE_NONE);
	if (path && o2ib_params.ib_mtu)
		path->mtu = ib_mtu_int_to_enum(o2ib_params.ib_mtu);
	if (!o2ib_queues_create(conn))
		return;

	o2ib_cm_hello(conn, O2IB_MSG_CONNREQ, hello, &param);
	err = rdma_connect(conn->cm_id, &param);
	/* Soft-iWARP makes its TCP connection within the call. */
	if (err == -ECONNREFUSED) {
		conn->reject.reason = O2IB_REJ_NO_LISTENER;
		rejected(conn, err);
	} else if (err) {
		o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, err);
	}
}

void o2ib_dial_rejected(struct o2ib_conn *conn, struct rdma_cm_event *event)
{
	u8 len = 0;
	const void *data = rdma_consumer_reject_data(conn->cm_id, event, &len);

	if (o2ib_conn_cause(conn))
		return;

	if (data && len)
		o2ib_reject_decode(data, len, &conn->reject);
	else if (event->status == IB_CM_REJ_INVALID_SERVICE_ID || event->status == -ECONNREFUSED)
		conn->reject.reason = O2IB_REJ_NO_LISTENER;
	else if (event->status == IB_CM_REJ_STALE_CONN)
		conn->reject.reason = O2IB_REJ_CM_STALE;
	else
		conn->reject.reason = O2IB_REJ_CM_OTHER;
	rejected(conn, event->status);
}

/* Adopt what the CONNACK says, if it is acceptable. */
bool o2ib_dial_finish(struct o2ib_conn *conn)
{
	enum o2ib_fault fault;
	struct o2ib_msg ack;

	fault = o2ib_decode(conn->ack, conn->ack_len, &ack) ?:
		o2ib_judge_ack(&ack, &conn->terms, &conn->iface->self);
	if (fault) {
		o2ib_refuse_message(conn, fault, ack.type, conn->ack_len);
		return false;
	}
	conn->terms = ack.terms;
	conn->features &= o2ib_features_of(&ack);
	conn->remote.stamp = ack.src.stamp;
	return true;
}
