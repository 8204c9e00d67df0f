// SPDX-License-Identifier: GPL-2.0
/* The events of a connection's life, and their log lines. */
#include "conn.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "op.h"
#include "lnd/engine/peer/peer.h"

static_assert((int)O2IB_WC_WR_FLUSH_ERR == (int)IB_WC_WR_FLUSH_ERR);
static_assert((int)O2IB_WC_GENERAL_ERR == (int)IB_WC_GENERAL_ERR);

static struct o2ib_rec_terms terms_record(const struct o2ib_terms *terms)
{
	return (struct o2ib_rec_terms) {
		.version = terms->version,
		.depth = terms->depth,
		.frags = terms->frags,
		.msg_size = terms->msg_size,
	};
}

/* The present step of connecting is over, with the @cause if it failed. */
void o2ib_trace_step(struct o2ib_conn *conn, enum o2ib_cause cause)
{
	u64 now = ktime_get_ns();
	struct o2ib_rec_step rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.duration_ns = now - conn->step_ns,
		.step = conn->state,
		.cause = cause,
		.error = cause ? o2ib_conn_error(conn) : 0,
		.port = conn->path.port,
	};

	memcpy(rec.device, conn->path.device, sizeof(rec.device));
	trace_o2ib_conn_step(&rec);
	conn->step_ns = now;
	if (!cause)
		WRITE_ONCE(conn->state, conn->state + 1);
}

void o2ib_trace_open(const struct o2ib_conn *conn)
{
	struct o2ib_rec_open rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.agreed = terms_record(&conn->terms),
		.dialled = conn->dialled,
		.send_queue = conn->queues.send,
		.recv_queue = conn->queues.recv,
		.vector = conn->vector,
		.qp_num = conn->path.qp_num,
		.peer_qp_num = conn->path.peer_qp_num,
		.mtu = conn->path.mtu,
		.tos = conn->path.tos,
		.port = conn->path.port,
		.local_stamp = conn->iface->self.stamp,
		.peer_stamp = conn->remote.stamp,
	};

	memcpy(rec.device, conn->path.device, sizeof(rec.device));
	trace_o2ib_conn_open(&rec);
}

/* For a completion in error, of a request that had @bytes to carry. */
void o2ib_trace_error(struct o2ib_conn *conn, const struct o2ib_done *done,
		      enum o2ib_opcode opcode, u8 type, u32 bytes)
{
	struct o2ib_rec_error rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.silent_ns = o2ib_ns_since(READ_ONCE(conn->last_heard)),
		.opcode = opcode,
		.type = type,
		.status = done->status,
		.vendor_err = done->vendor_err,
		.bytes = bytes,
		.mtu = conn->path.mtu,
	};

	if (done->status == IB_WC_WR_FLUSH_ERR) {
		o2ib_conn_count(conn, O2IB_COUNT_FLUSHES, 1);
		return;
	}
	o2ib_conn_count(conn, O2IB_COUNT_FAILED_COMPLETIONS, 1);
	if (conn->first_status)
		return;
	WRITE_ONCE(conn->first_status, done->status);
	if (done->status == IB_WC_RNR_RETRY_EXC_ERR)
		o2ib_conn_count(conn, O2IB_COUNT_NOT_READY, 1);
	else if (done->status == IB_WC_RETRY_EXC_ERR)
		o2ib_conn_count(conn, bytes > O2IB_SMALL_FRAME ? O2IB_COUNT_UNACKED_LARGE :
				O2IB_COUNT_UNACKED_SMALL, 1);
	trace_o2ib_conn_error(&rec);
}

static enum o2ib_closer closer_of(const struct o2ib_conn *conn)
{
	switch (o2ib_conn_cause(conn)) {
	case O2IB_CAUSE_PEER_CLOSED:
	case O2IB_CAUSE_PEER_RESTARTED:
	case O2IB_CAUSE_REJECTED:
		return O2IB_CLOSER_PEER;
	case O2IB_CAUSE_TRANSPORT:
		/* Any other status is something that the peer's adapter said. */
		return conn->first_status && conn->first_status != IB_WC_RETRY_EXC_ERR ?
			O2IB_CLOSER_PEER : O2IB_CLOSER_FABRIC;
	case O2IB_CAUSE_NO_ADDRESS:
	case O2IB_CAUSE_NO_ROUTE:
	case O2IB_CAUSE_NO_HANDSHAKE:
	case O2IB_CAUSE_CM_ERROR:
		return O2IB_CLOSER_FABRIC;
	default:
		return O2IB_CLOSER_LOCAL;
	}
}

void o2ib_trace_close(const struct o2ib_conn *conn, u32 aborted)
{
	struct o2ib_rec_close rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.cause = o2ib_conn_cause(conn),
		.error = o2ib_conn_error(conn),
		.aborted = aborted,
		.was_open = conn->open,
		.lifetime_ns = o2ib_ns_since(conn->started),
		.closer = closer_of(conn),
		.first_status = conn->first_status,
		.flushes = atomic_long_read(&conn->tally.values[O2IB_COUNT_FLUSHES]),
		.qp_num = conn->path.qp_num,
		.peer_qp_num = conn->path.peer_qp_num,
	};

	trace_o2ib_conn_close(&rec);
}

static const char *next_step(const struct o2ib_conn *conn)
{
	switch (o2ib_conn_cause(conn)) {
	case O2IB_CAUSE_REJECTED:
		return conn->reject.reason == O2IB_REJ_NO_LISTENER ?
			"check that the peer's net is up, on the same service port" :
			"the peer's log says why";
	case O2IB_CAUSE_NO_ADDRESS:
	case O2IB_CAUSE_NO_ROUTE:
	case O2IB_CAUSE_NO_HANDSHAKE:
	case O2IB_CAUSE_TRANSPORT:
		return "check that the peer is up, and the fabric between";
	case O2IB_CAUSE_TIMEOUT:
		return "a message was not answered in time; check whether the peer is stalled";
	case O2IB_CAUSE_NO_RESOURCES:
		return "check free memory and the device's limits";
	case O2IB_CAUSE_LOCAL_ERROR:
	case O2IB_CAUSE_LINK_DOWN:
	case O2IB_CAUSE_DEVICE_GONE:
		return "check this node's RDMA device and link";
	default:
		return "the next message will connect again";
	}
}

static const char *detail_of(const struct o2ib_conn *conn)
{
	u32 status = READ_ONCE(conn->first_status);

	if (o2ib_conn_cause(conn) == O2IB_CAUSE_REJECTED)
		return o2ib_reject_name(conn->reject.reason);
	return status ? o2ib_wc_status_name(status) : "";
}

void o2ib_log_close(const struct o2ib_conn *conn)
{
	const char *detail = detail_of(conn);

	pr_warn_ratelimited("%s: %s %s: %s%s%s (%d); %s\n", O2IB_NID_TEXT(conn->iface->self.nid),
			    conn->open ? "lost connection with" : "could not connect with",
			    O2IB_NID_TEXT(conn->remote.nid), o2ib_cause_name(o2ib_conn_cause(conn)),
			    *detail ? " " : "", detail, o2ib_conn_error(conn), next_step(conn));
}

void o2ib_log_broken_cq(const struct o2ib_conn *conn)
{
	pr_warn_ratelimited("%s: a completion queue of %s has failed, and its connections are closed; check this node's RDMA device\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), conn->path.device);
}

void o2ib_trace_restart(const struct o2ib_peer *peer)
{
	struct o2ib_rec_restart rec = {
		.conn = o2ib_pair_record(peer->iface, peer->nid, 0, sizeof(rec)),
		.old_stamp = peer->old_stamp,
		.new_stamp = peer->stamp,
	};

	trace_o2ib_peer_restart(&rec);
}

static void trace_timeout(struct o2ib_rec_timeout *rec, const struct o2ib_op *op)
{
	rec->limit_ns = (u64)o2ib_timeout() * NSEC_PER_SEC;
	rec->age_ns = op ? o2ib_ns_since(op->born) : rec->limit_ns;
	rec->type = op ? op->type : O2IB_MSG_NOOP;
	rec->stage = op ? op->progress.stage : O2IB_STAGE_WIRE;
	if (op) {
		rec->cookie = o2ib_request_cookie(op);
		rec->bytes = op->buf.len;
	}
	trace_o2ib_timeout(rec);
}

/* Under the connection's lock. With no @op, it was a NOOP. */
void o2ib_trace_timeout(struct o2ib_conn *conn, const struct o2ib_op *op)
{
	struct o2ib_rec_timeout rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.silent_ns = o2ib_ns_since(conn->last_heard),
		.send_credits = conn->credits.send,
		.reserved_credits = conn->credits.reserved,
		.owed_credits = conn->credits.owed,
	};

	o2ib_conn_count(conn, O2IB_COUNT_TIMEOUTS, 1);
	trace_timeout(&rec, op);
}

void o2ib_trace_unconnected(struct o2ib_peer *peer, const struct o2ib_op *op)
{
	struct o2ib_rec_timeout rec = {
		.conn = o2ib_pair_record(peer->iface, peer->nid, 0, sizeof(rec)),
		.silent_ns = o2ib_peer_silence(peer),
	};

	o2ib_count(peer->iface, &peer->tally, O2IB_COUNT_TIMEOUTS, 1);
	trace_timeout(&rec, op);
}

void o2ib_trace_reject_received(struct o2ib_conn *conn, int cm_status)
{
	struct o2ib_rec_reject rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.offered = terms_record(&conn->terms),
		.allowed = terms_record(&conn->reject.allowed),
		.cm_status = cm_status,
		.reason = conn->reject.reason,
	};

	memcpy(rec.device, conn->path.device, sizeof(rec.device));
	o2ib_conn_count(conn, O2IB_COUNT_REJECTS_RECEIVED, 1);
	o2ib_conn_count(conn, O2IB_COUNT_RACES, rec.reason == O2IB_REJ_CONN_RACE);
	trace_o2ib_conn_reject(&rec);
}

/* The NID that a request gave, or failing that the address it was seen at. */
static u64 nid_or_address(u64 nid, const struct sockaddr_storage *addr)
{
	const struct sockaddr_in *in = (const struct sockaddr_in *)addr;

	return nid && nid != O2IB_NID_ANY ? nid : o2ib_nid(0, ntohl(in->sin_addr.s_addr));
}

void o2ib_report_reject_sent(const struct rdma_cm_id *id, const struct o2ib_msg *req,
			     const struct o2ib_reject *rej, enum o2ib_fault fault, u64 arrived)
{
	struct o2ib_rec_reject rec = {
		.conn.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.conn.local = nid_or_address(req->dst.nid, &id->route.addr.src_addr),
		.conn.peer = nid_or_address(req->src.nid, &id->route.addr.dst_addr),
		.offered = terms_record(&req->terms),
		.allowed = terms_record(&rej->allowed),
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
				    rej->reason == O2IB_REJ_FATAL ?
				    "compare the two nodes' settings" :
				    "this node lacks memory, or is at a limit");
}
