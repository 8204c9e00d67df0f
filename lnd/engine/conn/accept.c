// SPDX-License-Identifier: GPL-2.0
/* The acceptor's side of the handshake. */
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "conn.h"
#include "lnd/engine/mem/device.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/peer/listener.h"
#include "lnd/params.h"
#include "lnd/engine/peer/peer.h"
#include "queues.h"

#define RTU_GRACE	HZ
#define REP_LIFETIME	(70 * HZ)

static void refuse(struct rdma_cm_id *id, const struct o2ib_msg *req,
		   struct o2ib_reject *rej, struct o2ib_verdict verdict, u64 arrived)
{
	u8 record[O2IB_REJECT_SIZE];

	rej->reason = verdict.reason;
	o2ib_reject_encode(rej, record);
	o2ib_report_reject_sent(id, req, rej, verdict.fault, arrived);
	rdma_reject(id, record, sizeof(record), IB_CM_REJ_CONSUMER_DEFINED);
}

static enum o2ib_fault read_request(const struct rdma_cm_id *id,
				    const struct rdma_conn_param *param, void *bytes,
				    struct o2ib_msg *req)
{
	const struct sockaddr_in *from = (const void *)&id->route.addr.dst_addr;
	u32 len = param->private_data ? min_t(u32, param->private_data_len, O2IB_HELLO_SIZE) : 0;
	enum o2ib_fault fault;

	if (len)
		memcpy(bytes, param->private_data, len);
	fault = o2ib_decode(bytes, len, req);
	if (READ_ONCE(o2ib_params.require_privileged_port) && ntohs(from->sin_port) >= PROT_SOCK)
		return O2IB_FAULT_PORT;
	return fault;
}

static struct o2ib_verdict admit(struct o2ib_iface *iface, struct rdma_cm_id *id,
				 u32 qp_num, struct o2ib_msg *req, struct o2ib_reject *rej)
{
	u32 depth = o2ib_dev_max_depth(id->device);
	struct o2ib_verdict verdict;

	if (!depth)
		return o2ib_verdict(O2IB_REJ_NO_RESOURCES, O2IB_FAULT_NONE);
	/* Stock cannot read a reject on iWARP, so it could not come down. */
	if (!rdma_protocol_iwarp(id->device, id->port_num))
		depth = min(depth, iface->config.depth);

	verdict = o2ib_judge_request(req, iface->self.stamp, depth, rej);
	return verdict.reason ? verdict : o2ib_peer_admit(iface, req, id, qp_num);
}

/*
 * This holds up the listener, so it only decides; the connection's work makes
 * the queues. A non-zero return has the CM destroy the id.
 */
int o2ib_accept_request(struct o2ib_listener *listener, struct rdma_cm_id *id,
			struct rdma_cm_event *event)
{
	struct o2ib_reject rej = {
		.allowed = { .version = O2IB_VERSION, .msg_size = O2IB_MSG_SIZE },
	};
	struct o2ib_verdict verdict = { .reason = O2IB_REJ_FATAL };
	u8 bytes[O2IB_HELLO_SIZE] __aligned(8);
	struct o2ib_iface *iface;
	struct o2ib_msg req;
	u64 from, served = 0;
	bool early;

	verdict.fault = read_request(id, &event->param.conn, bytes, &req);
	iface = o2ib_listener_find(listener, req.dst.nid, &early, &served);
	/* Nothing is believed of a request that is malformed, or from a port not allowed. */
	from = verdict.fault ? O2IB_NID_ANY : req.src.nid;
	if (!verdict.fault && iface)
		verdict = admit(iface, id, event->param.conn.qp_num, &req, &rej);
	else if (!verdict.fault)
		verdict = o2ib_verdict(early ? O2IB_REJ_EARLY : O2IB_REJ_FATAL, O2IB_FAULT_NID);

	if (iface) {
		if (verdict.reason)
			o2ib_peer_refused(iface, from, verdict.reason);
		o2ib_iface_put(iface);
	}
	if (!verdict.reason)
		return 0;
	refuse(id, &req, &rej, verdict, served);
	return -ECONNREFUSED;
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
	refuse(conn->cm_id, &req, &rej, o2ib_verdict(O2IB_REJ_NO_RESOURCES, O2IB_FAULT_NONE),
	       req.dst.nid);
}

void o2ib_accept_finish(struct o2ib_conn *conn)
{
	u8 hello[O2IB_HELLO_SIZE] __aligned(8);
	bool ready = o2ib_queues_create(conn);
	struct rdma_conn_param param;

	conn->terms.msg_size = O2IB_MSG_SIZE;
	if (ready)
		o2ib_cm_hello(conn, O2IB_MSG_CONNACK, hello, &param);

	rdma_lock_handler(conn->cm_id);
	if (!ready) {
		refuse_late(conn);
	} else if (rdma_accept(conn->cm_id, &param)) {
		complete_all(&conn->settled);
		o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -ENOTCONN);
	}
	rdma_unlock_handler(conn->cm_id);
}

/*
 * The peer may be connected although its RTU has not come. Destroying the id
 * would then send it a reject, at which Lustre 2.15 and 2.16 panic. So bring
 * the CM to where it sends a disconnect instead.
 */
void o2ib_accept_settle(struct o2ib_conn *conn)
{
	int err;

	/*
	 * After rdma_notify() the CM cancels its REP from a work item, and not at
	 * all if either end has disconnected by then. Destroying the id would wait
	 * out the REP's retries. So notify only as a last resort, and wait for it.
	 */
	do {
		if (wait_for_completion_timeout(&conn->settled, RTU_GRACE))
			return;
		err = rdma_notify(conn->cm_id, IB_EVENT_COMM_EST);
	} while (err == -ENOMEM);
	if (!err)
		wait_for_completion_timeout(&conn->settled, REP_LIFETIME);
}
