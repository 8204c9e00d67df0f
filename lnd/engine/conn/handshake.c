// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_cm.h>

#include "conn.h"
#include "handshake.h"
#include "recv.h"
#include "srq.h"
#include "timer.h"
#include "lnd/engine/mem/device.h"
#include "lnd/params.h"

#define PRIVILEGED_PORTS	(PROT_SOCK - 1)
#define RESOLVE_TRIES		5
#define RNR_FOR_EVER		7

/* An accept is mostly firmware commands. This leaves half of mlx5's slots for those to others. */
#define TURNS		16

#define RTU_GRACE	HZ
#define REP_LIFETIME	(70 * HZ)

void o2ib_handshake_init(struct o2ib_handshake *handshake)
{
	init_completion(&handshake->settled);
}

static void trace_rejection(const struct o2ib_conn *conn, int cm_status)
{
	struct o2ib_rec_reject rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.offered = o2ib_terms_record(&conn->terms),
		.allowed = o2ib_terms_record(&conn->handshake.reject.allowed),
		.cm_status = cm_status,
		.reason = conn->handshake.reject.reason,
	};

	memcpy(rec.device, conn->path.device, sizeof(rec.device));
	trace_o2ib_conn_reject(&rec);
}

static void rejected(struct o2ib_conn *conn, int cm_status)
{
	bool absent = conn->handshake.reject.reason == O2IB_REJ_NO_LISTENER;

	o2ib_conn_count(conn, O2IB_COUNT_REJECTS_RECEIVED, 1);
	o2ib_conn_count(conn, O2IB_COUNT_RACES,
			conn->handshake.reject.reason == O2IB_REJ_CONN_RACE);
	trace_rejection(conn, cm_status);
	o2ib_conn_end(conn, O2IB_CAUSE_REJECTED, absent ? -EHOSTUNREACH : -ECONNREFUSED);
}

static void read_reject(struct o2ib_conn *conn, struct rdma_cm_event *event)
{
	u8 len = 0;
	const void *data = rdma_consumer_reject_data(conn->cm_id, event, &len);

	if (o2ib_conn_cause(conn))
		return;

	if (data && len)
		o2ib_reject_decode(data, len, &conn->handshake.reject);
	else if (event->status == IB_CM_REJ_INVALID_SERVICE_ID || event->status == -ECONNREFUSED)
		conn->handshake.reject.reason = O2IB_REJ_NO_LISTENER;
	else if (event->status == IB_CM_REJ_STALE_CONN)
		conn->handshake.reject.reason = O2IB_REJ_CM_STALE;
	else
		conn->handshake.reject.reason = O2IB_REJ_CM_OTHER;
	rejected(conn, event->status);
}

static void established(struct o2ib_conn *conn, const struct rdma_conn_param *param)
{
	struct o2ib_handshake *handshake = &conn->handshake;

	if (handshake->established)
		return;
	WRITE_ONCE(handshake->established, true);
	if (conn->dialled)
		conn->path.peer_qp_num = param->qp_num;
	if (param->private_data) {
		handshake->ack_len = min_t(u32, param->private_data_len, sizeof(handshake->ack));
		memcpy(handshake->ack, param->private_data, handshake->ack_len);
	}
	o2ib_conn_signal(conn, O2IB_SIGNAL_ESTABLISHED);
}

static bool ends_handshake(enum rdma_cm_event_type type)
{
	return type == RDMA_CM_EVENT_ESTABLISHED || type == RDMA_CM_EVENT_REJECTED ||
	       type == RDMA_CM_EVENT_UNREACHABLE || type == RDMA_CM_EVENT_CONNECT_ERROR ||
	       type == RDMA_CM_EVENT_DISCONNECTED;
}

/*
 * Any event may come in any state, so none is acted on here. Always returns 0:
 * the id is the connection's to destroy.
 */
int o2ib_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct o2ib_conn *conn = id->context;

	if (ends_handshake(event->event))
		complete_all(&conn->handshake.settled);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		o2ib_conn_signal(conn, O2IB_SIGNAL_ADDRESS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		o2ib_conn_signal(conn, O2IB_SIGNAL_ROUTE);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		established(conn, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (event->status == -ETIMEDOUT)
			o2ib_conn_signal(conn, O2IB_SIGNAL_UNRESOLVED);
		else
			o2ib_conn_end(conn, O2IB_CAUSE_NO_ADDRESS, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		o2ib_conn_end(conn, O2IB_CAUSE_NO_ROUTE, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* When established: on RoCE, the peer's MAC address has changed. */
		if (conn->handshake.established)
			o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -EHOSTUNREACH);
		else
			o2ib_conn_end(conn, O2IB_CAUSE_NO_HANDSHAKE, -ETIMEDOUT);
		break;
	case RDMA_CM_EVENT_REJECTED:
		if (conn->dialled && !conn->handshake.established)
			read_reject(conn, event);
		else
			o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -ENOTCONN);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		o2ib_conn_end(conn, O2IB_CAUSE_PEER_CLOSED, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		o2ib_conn_end(conn, O2IB_CAUSE_ADDR_CHANGE, -ENETRESET);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		o2ib_conn_end(conn, O2IB_CAUSE_DEVICE_GONE, -ENODEV);
		break;
	default:
		break;
	}
	return 0;
}

/* Keep what the operator is told of the id, which goes before the connection does. */
void o2ib_cm_note_path(struct o2ib_conn *conn)
{
	const struct rdma_cm_id *id = conn->cm_id;
	struct o2ib_path *path = &conn->path;

	if (!id->device)
		return;
	strscpy(path->device, id->device->name, sizeof(path->device));
	path->port = id->port_num;
	if (id->route.path_rec)
		path->mtu = ib_mtu_enum_to_int(id->route.path_rec->mtu);
	/* Only RoCE carries it to the acceptor. */
	if (id->route.path_rec && rdma_protocol_roce(id->device, id->port_num))
		path->tos = id->route.path_rec->traffic_class;
	else if (conn->dialled)
		path->tos = max(conn->iface->config.tos, 0);
	else
		return;
	path->knows_tos = true;
}

static u8 own_features(const struct o2ib_conn *conn)
{
	bool invalidates = READ_ONCE(o2ib_params.remote_invalidate) &&
			   !conn->dev->quirks.misreports_keys;

	return O2IB_FEATURES & ~(invalidates ? 0 : O2IB_FEATURE_INVALIDATE);
}

/* Write a CONNREQ or CONNACK to @bytes, and start the wait for its outcome. */
static void begin_hello(struct o2ib_conn *conn, u8 type, void *bytes, struct rdma_conn_param *param)
{
	u8 features = own_features(conn) & (conn->dialled ? U8_MAX : conn->features);
	struct o2ib_msg msg = {
		.type = type,
		.credits = o2ib_features_byte(features),
		.terms = conn->terms,
		.src = conn->iface->self,
		.dst = conn->remote,
	};
	u32 len = o2ib_encode(&msg, bytes);

	if (READ_ONCE(o2ib_params.cksum))
		o2ib_seal(bytes, len);

	/* No RDMA READ is ever used, so no resources are set aside for one. */
	*param = (struct rdma_conn_param) {
		.private_data = bytes,
		.private_data_len = len,
		.flow_control = 1,
		.retry_count = READ_ONCE(o2ib_params.retry_count),
		/* This one is for the peer's QP, which must outwait any shortage of shared receives. */
		.rnr_retry_count = conn->rq.srq ? RNR_FOR_EVER : READ_ONCE(o2ib_params.rnr_retry_count),
	};
	if (conn->rq.srq)
		o2ib_param_set_rnr_timer(param, O2IB_SRQ_RNR_TIMER);
	conn->features = features;
	WRITE_ONCE(conn->handshake.begun, true);
	o2ib_timer_handshake(conn);
}

/* The initiator's side */

static int bind_port(struct o2ib_conn *conn, u16 port)
{
	struct sockaddr_in addr = o2ib_sockaddr(conn->iface->self.nid, port);

	return rdma_bind_addr(conn->cm_id, (struct sockaddr *)&addr);
}

/*
 * This runs in a kernel worker, so it has the right to a low port whoever sent
 * the message. On iWARP, two connections to one peer need different ports. On IB
 * and RoCE they could share one, but a bind looks at all who have that port.
 */
static int bind_privileged(struct o2ib_conn *conn)
{
	u32 first = READ_ONCE(conn->iface->iwarp) ? conn->id % 512 : conn->id / 64 % 512;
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

	if (conn->state != O2IB_STATE_ADDRESS || conn->handshake.resolves++ == RESOLVE_TRIES ||
	    rdma_resolve_addr(conn->cm_id, NULL, (struct sockaddr *)&peer,
			      O2IB_RESOLVE_MS / RESOLVE_TRIES))
		o2ib_conn_end(conn, O2IB_CAUSE_NO_ADDRESS, -EHOSTUNREACH);
}

/* This step and the next are set off by events, which may come in any state. */
void o2ib_dial_route(struct o2ib_conn *conn)
{
	u32 limit_ms = o2ib_timer_step_seconds() * MSEC_PER_SEC;

	if (conn->state != O2IB_STATE_ADDRESS)
		return;
	o2ib_conn_advance(conn);
	if (conn->iface->config.tos >= 0)
		rdma_set_service_type(conn->cm_id, conn->iface->config.tos);
	o2ib_timer_resolve(conn, limit_ms);
	if (rdma_resolve_route(conn->cm_id, limit_ms))
		o2ib_conn_end(conn, O2IB_CAUSE_NO_ROUTE, -EHOSTUNREACH);
}

void o2ib_dial_connect(struct o2ib_conn *conn)
{
	struct sa_path_rec *path = conn->cm_id->route.path_rec;
	u8 hello[O2IB_HELLO_SIZE] __aligned(8);
	struct rdma_conn_param param;
	int err;

	if (conn->state != O2IB_STATE_ROUTE)
		return;
	o2ib_conn_advance(conn);
	if (path && o2ib_params.ib_mtu)
		path->mtu = ib_mtu_int_to_enum(o2ib_params.ib_mtu);
	if (!o2ib_queues_create(conn))
		return;

	begin_hello(conn, O2IB_MSG_CONNREQ, hello, &param);
	err = rdma_connect(conn->cm_id, &param);
	/* Soft-iWARP makes its TCP connection within the call. */
	if (err == -ECONNREFUSED) {
		conn->handshake.reject.reason = O2IB_REJ_NO_LISTENER;
		rejected(conn, err);
	} else if (err) {
		o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, err);
	}
}

/* Adopt what the CONNACK says, if it is acceptable. */
bool o2ib_dial_finish(struct o2ib_conn *conn)
{
	enum o2ib_fault fault;
	struct o2ib_msg ack;

	fault = o2ib_decode(conn->handshake.ack, conn->handshake.ack_len, &ack) ?:
		o2ib_judge_ack(&ack, &conn->terms, &conn->iface->self);
	if (fault) {
		o2ib_refuse_message(conn, fault, ack.type, conn->handshake.ack_len);
		return false;
	}
	conn->terms = ack.terms;
	conn->features &= o2ib_features_of(&ack);
	conn->remote.stamp = ack.src.stamp;
	return true;
}

/* The acceptor's side. peer/listener.c judges the request. */

/* The NID that a request gave, or failing that the address it was seen at. */
static u64 nid_or_address(u64 nid, const struct sockaddr_storage *addr)
{
	const struct sockaddr_in *in = (const struct sockaddr_in *)addr;

	return nid && nid != O2IB_NID_ANY ? nid : o2ib_nid(0, ntohl(in->sin_addr.s_addr));
}

static void trace_and_log_refusal(const struct rdma_cm_id *id, const struct o2ib_msg *req,
				  const struct o2ib_reject *rej, enum o2ib_fault fault, u64 arrived)
{
	struct o2ib_rec_reject rec = {
		.conn.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.conn.local = nid_or_address(req->dst.nid, &id->route.addr.src_addr),
		.conn.peer = nid_or_address(req->src.nid, &id->route.addr.dst_addr),
		.offered = o2ib_terms_record(&req->terms),
		.allowed = o2ib_terms_record(&rej->allowed),
		.reason = rej->reason,
		.fault = fault,
		.sent = 1,
		.arrived = nid_or_address(arrived, &id->route.addr.src_addr),
	};

	strscpy(rec.device, id->device->name, sizeof(rec.device));
	trace_o2ib_conn_reject(&rec);
	/* The other reasons are steps of a negotiation, which goes on. */
	if (rej->reason == O2IB_REJ_FATAL || rej->reason == O2IB_REJ_NO_RESOURCES)
		pr_warn_ratelimited("%pISc: refused %s, which asked for %s: %s (%s); %s\n",
				    &id->route.addr.src_addr, O2IB_NID_TEXT(rec.conn.peer),
				    O2IB_NID_TEXT(rec.conn.local), o2ib_reject_name(rej->reason),
				    o2ib_fault_name(fault),
				    fault == O2IB_FAULT_PORT ?
				    "set use_privileged_port=1 there, or require_privileged_port=0 here to let any user in" :
				    rej->reason == O2IB_REJ_FATAL ?
				    "compare the two nodes' settings" :
				    "this node lacks memory, or is at a limit");
}

void o2ib_accept_refuse(struct rdma_cm_id *id, const struct o2ib_msg *req,
			struct o2ib_reject *rej, struct o2ib_verdict verdict, u64 arrived)
{
	u8 record[O2IB_REJECT_SIZE];

	rej->reason = verdict.reason;
	o2ib_reject_encode(rej, record);
	trace_and_log_refusal(id, req, rej, verdict.fault, arrived);
	rdma_reject(id, record, sizeof(record), IB_CM_REJ_CONSUMER_DEFINED);
}

static void refuse_late(struct o2ib_conn *conn)
{
	struct o2ib_msg req = {
		.terms = conn->terms,
		.src = conn->remote,
		.dst = conn->iface->self,
	};
	struct o2ib_reject rej = {
		.stamp = conn->iface->self.stamp,
		.allowed = o2ib_terms_for(conn->terms.version, conn->iface->config.depth),
	};

	o2ib_conn_count(conn, O2IB_COUNT_REJECTS_SENT, 1);
	o2ib_accept_refuse(conn->cm_id, &req, &rej,
			   o2ib_verdict(O2IB_REJ_NO_RESOURCES, O2IB_FAULT_NONE), req.dst.nid);
}

/*
 * After a failover every client calls at once. If all were accepted as they came,
 * the last step of each handshake would queue behind the first steps of all the
 * others, until it timed out, and none would ever end. A caller may wait here for
 * long: to refuse it would cost nearly as much, and it would call again.
 */
bool o2ib_turn_take(struct o2ib_conn *conn)
{
	struct o2ib_turns *turns = &conn->iface->turns;
	bool taken;

	spin_lock(&turns->lock);
	taken = turns->taken < TURNS;
	turns->taken += taken;
	conn->turn = taken ? O2IB_TURN_HELD : O2IB_TURN_AWAITED;
	if (!taken)
		list_add_tail(&conn->turn_node, &turns->callers);
	spin_unlock(&turns->lock);
	return taken;
}

/* A line that is too long to serve has at its head only those who are about to give up. */
static struct o2ib_conn *next_caller(struct o2ib_turns *turns)
{
	struct o2ib_conn *oldest = list_first_entry(&turns->callers, struct o2ib_conn, turn_node);

	if (time_before(jiffies, oldest->started + (unsigned long)o2ib_timer_step_seconds() * HZ / 2))
		return oldest;
	return list_last_entry(&turns->callers, struct o2ib_conn, turn_node);
}

void o2ib_turn_end(struct o2ib_conn *conn)
{
	struct o2ib_turns *turns = &conn->iface->turns;

	spin_lock(&turns->lock);
	if (conn->turn == O2IB_TURN_AWAITED) {
		list_del(&conn->turn_node);
	} else if (conn->turn == O2IB_TURN_HELD && list_empty(&turns->callers)) {
		turns->taken--;
	} else if (conn->turn == O2IB_TURN_HELD) {
		/* Its teardown takes the lock, so it is alive. */
		struct o2ib_conn *next = next_caller(turns);

		list_del(&next->turn_node);
		next->turn = O2IB_TURN_HELD;
		o2ib_conn_signal(next, O2IB_SIGNAL_TURN);
	}
	conn->turn = O2IB_TURN_NONE;
	spin_unlock(&turns->lock);
}

void o2ib_accept_finish(struct o2ib_conn *conn)
{
	u8 hello[O2IB_HELLO_SIZE] __aligned(8);
	bool ready = o2ib_queues_create(conn);
	struct rdma_conn_param param;

	conn->terms.msg_size = O2IB_MSG_SIZE;
	if (ready)
		begin_hello(conn, O2IB_MSG_CONNACK, hello, &param);

	rdma_lock_handler(conn->cm_id);
	if (!ready) {
		refuse_late(conn);
	} else if (rdma_accept(conn->cm_id, &param)) {
		complete_all(&conn->handshake.settled);
		o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -ENOTCONN);
	}
	rdma_unlock_handler(conn->cm_id);
}

void o2ib_accept_vouch(struct o2ib_conn *conn)
{
	if (!rdma_notify(conn->cm_id, IB_EVENT_COMM_EST))
		WRITE_ONCE(conn->handshake.vouched, true);
}

unsigned long o2ib_accept_repeats_left(const struct o2ib_conn *conn)
{
	u32 waited = jiffies - conn->timer.hello_at;

	return waited < REP_LIFETIME ? REP_LIFETIME - waited : 0;
}

/*
 * The peer may be connected although its RTU has not come. Destroying the id
 * would then send it a reject, at which Lustre 2.15 and 2.16 panic. So bring
 * the CM to where it sends a disconnect instead.
 */
void o2ib_accept_settle(struct o2ib_conn *conn)
{
	int err;

	if (conn->handshake.vouched) {
		wait_for_completion_timeout(&conn->handshake.settled, o2ib_accept_repeats_left(conn));
		return;
	}
	/*
	 * After rdma_notify() the CM cancels its REP from a work item, and not at
	 * all if either end has disconnected by then. Destroying the id would wait
	 * out the REP's retries. So notify only as a last resort, and wait for it.
	 */
	do {
		if (wait_for_completion_timeout(&conn->handshake.settled, RTU_GRACE))
			return;
		err = rdma_notify(conn->cm_id, IB_EVENT_COMM_EST);
	} while (err == -ENOMEM);
	if (!err)
		wait_for_completion_timeout(&conn->handshake.settled, REP_LIFETIME);
}
