// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "device.h"
#include "events.h"
#include "iface.h"
#include "op.h"

static_assert((int)O2IB_WC_WR_FLUSH_ERR == (int)IB_WC_WR_FLUSH_ERR);
static_assert((int)O2IB_WC_GENERAL_ERR == (int)IB_WC_GENERAL_ERR);

const char *o2ib_nid_text(u64 nid, char *text)
{
	u32 addr = o2ib_nid_addr(nid);
	int len = snprintf(text, O2IB_NID_TEXT_SIZE, "%pI4h@o2ib", &addr);

	if (o2ib_nid_net(nid))
		snprintf(text + len, O2IB_NID_TEXT_SIZE - len, "%u", o2ib_nid_net(nid));
	return text;
}

static struct o2ib_rec_conn conn_record(const struct o2ib_conn *conn, u16 size)
{
	return (struct o2ib_rec_conn) {
		.head = { O2IB_RECORD_VERSION, size },
		.id = conn->id,
		.local = conn->iface->self.nid,
		.peer = conn->remote.nid,
	};
}

static struct o2ib_rec_terms terms_record(const struct o2ib_terms *terms)
{
	return (struct o2ib_rec_terms) {
		.version = terms->version,
		.depth = terms->depth,
		.frags = terms->frags,
		.msg_size = terms->msg_size,
	};
}

void o2ib_emit_completion(const struct o2ib_conn *conn, struct o2ib_rec_completion *rec,
			  u64 since_ns)
{
	rec->conn = conn_record(conn, sizeof(*rec));
	rec->latency_ns = since_ns ? ktime_get_ns() - since_ns : 0;
	trace_o2ib_cq_completion(rec);
}

static void trace_pool(void (*trace)(const struct o2ib_rec_pool *rec),
		       const struct o2ib_pool *pool, u32 count)
{
	struct o2ib_rec_pool rec = {
		.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.partition = pool->partition,
		.count = count,
		.size = pool->size,
		.in_use = pool->in_use,
		.waits = pool->waits,
	};

	strscpy(rec.device, pool->dev->ib->name, sizeof(rec.device));
	trace(&rec);
}

void o2ib_trace_pool_grow(const struct o2ib_pool *pool, u32 count)
{
	trace_pool(trace_o2ib_mr_pool_grow, pool, count);
}

void o2ib_trace_pool_shrink(const struct o2ib_pool *pool, u32 count)
{
	trace_pool(trace_o2ib_mr_pool_shrink, pool, count);
}

void o2ib_trace_pool_use(const struct o2ib_pool *pool)
{
	if (trace_o2ib_mr_pool_use_enabled())
		trace_pool(trace_o2ib_mr_pool_use, pool, 0);
}

void o2ib_trace_open(const struct o2ib_conn *conn)
{
	struct o2ib_rec_open rec = {
		.conn = conn_record(conn, sizeof(rec)),
		.agreed = terms_record(&conn->terms),
		.dialled = conn->dialled,
		.send_queue = conn->queues.send,
		.recv_queue = conn->queues.recv,
		.vector = conn->vector,
		.qp_num = conn->qp->qp_num,
	};

	trace_o2ib_conn_open(&rec);
}

void o2ib_trace_close(const struct o2ib_conn *conn, u32 aborted)
{
	struct o2ib_rec_close rec = {
		.conn = conn_record(conn, sizeof(rec)),
		.cause = o2ib_conn_cause(conn),
		.error = o2ib_conn_error(conn),
		.aborted = aborted,
		.was_open = conn->open,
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

void o2ib_log_close(const struct o2ib_conn *conn)
{
	bool rejected = o2ib_conn_cause(conn) == O2IB_CAUSE_REJECTED;

	pr_warn_ratelimited("%s: %s %s: %s%s%s (%d); %s\n", O2IB_NID_TEXT(conn->iface->self.nid),
			    conn->open ? "lost connection with" : "could not connect with",
			    O2IB_NID_TEXT(conn->remote.nid), o2ib_cause_name(o2ib_conn_cause(conn)),
			    rejected ? " " : "",
			    rejected ? o2ib_reject_name(conn->reject.reason) : "",
			    o2ib_conn_error(conn), next_step(conn));
}

void o2ib_trace_reject_received(const struct o2ib_conn *conn, int cm_status)
{
	struct o2ib_rec_reject rec = {
		.conn = conn_record(conn, sizeof(rec)),
		.offered = terms_record(&conn->terms),
		.allowed = terms_record(&conn->reject.allowed),
		.cm_status = cm_status,
		.reason = conn->reject.reason,
	};

	trace_o2ib_conn_reject(&rec);
}

/* The NID that a request gave, or failing that the address it was seen at. */
static u64 nid_or_address(u64 nid, const struct sockaddr_storage *addr)
{
	const struct sockaddr_in *in = (const struct sockaddr_in *)addr;

	return nid && nid != O2IB_NID_ANY ? nid : o2ib_nid(0, ntohl(in->sin_addr.s_addr));
}

void o2ib_report_reject_sent(const struct rdma_cm_id *id, const struct o2ib_msg *req,
			     const struct o2ib_reject *rej, enum o2ib_fault fault)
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
	};

	trace_o2ib_conn_reject(&rec);
	/* The other reasons are steps of a negotiation, which goes on. */
	if (rej->reason == O2IB_REJ_FATAL || rej->reason == O2IB_REJ_NO_RESOURCES)
		pr_warn_ratelimited("%pISc: refused %s, which asked for %s: %s (%s); compare the two nodes' settings\n",
				    &id->route.addr.src_addr, O2IB_NID_TEXT(rec.conn.peer),
				    O2IB_NID_TEXT(rec.conn.local), o2ib_reject_name(rej->reason),
				    o2ib_fault_name(fault));
}

static void trace_bad_message(const struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len)
{
	struct o2ib_rec_bad_message rec = {
		.conn = conn_record(conn, sizeof(rec)),
		.length = len,
		.fault = fault,
		.type = type,
	};

	o2ib_count(conn->iface, O2IB_COUNT_BAD_MESSAGES, 1);
	trace_o2ib_bad_message(&rec);
}

void o2ib_report_bad_message(const struct o2ib_conn *conn, enum o2ib_fault fault,
			     u8 type, u32 len)
{
	trace_bad_message(conn, fault, type, len);
	pr_warn_ratelimited("%s: bad message from %s: %s, type 0x%02x, %u bytes\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), O2IB_NID_TEXT(conn->remote.nid),
			    o2ib_fault_name(fault), type, len);
}

void o2ib_report_unwritten(const struct o2ib_conn *conn, u32 len)
{
	trace_bad_message(conn, O2IB_FAULT_UNWRITTEN, O2IB_MSG_GET_DONE, len);
	pr_warn_ratelimited("%s: a GET failed: %s claims a short reply of %u bytes, which stock ko2iblnd does not write; ask for the exact length, or replace its driver\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), O2IB_NID_TEXT(conn->remote.nid),
			    len);
}

static const char *why_unregistered(const struct o2ib_rec_fastreg *rec)
{
	if (rec->status)
		return o2ib_wc_status_name(rec->status);
	if (rec->misfit == O2IB_MISFIT_GAP)
		return "device memory with a gap, which this adapter cannot register";
	if (rec->misfit == O2IB_MISFIT_PAGES)
		return "more pages than the adapter's regions hold";
	return "refused by the adapter's driver";
}

/* Give the @shape and what ib_map_mr_sg() returned, or the @wc of a failed REG_MR. */
void o2ib_report_fastreg_fail(const struct o2ib_conn *conn, const struct o2ib_op *op,
			      const struct o2ib_shape *shape, int mapped, const struct ib_wc *wc)
{
	struct o2ib_rec_fastreg rec = {
		.conn = conn_record(conn, sizeof(rec)),
		.length = op->buf.len,
		.offset = op->sink.pages.sgl->offset,
		.asked = op->sink.pages.nents,
		.mapped = max(mapped, 0),
		.key = op->sink.region->mr->rkey,
	};

	if (wc) {
		rec.status = wc->status;
		rec.vendor_err = wc->vendor_err;
	} else {
		rec.error = mapped < 0 ? mapped : -EINVAL;
		rec.misfit = o2ib_misfit_of(shape, &conn->dev->regions);
		rec.gap_at = shape->gap_at;
	}
	o2ib_count(conn->iface, O2IB_COUNT_REGISTRATION_FAILURES, 1);
	trace_o2ib_fastreg_fail(&rec);
	pr_warn_ratelimited("%s: could not register %u bytes for %s, %u of %u entries mapped: %s\n",
			    O2IB_NID_TEXT(rec.conn.local), rec.length, O2IB_NID_TEXT(rec.conn.peer),
			    rec.mapped, rec.asked, why_unregistered(&rec));
}

void o2ib_trace_copy(const struct o2ib_conn *conn, const struct o2ib_shape *shape)
{
	struct o2ib_rec_copy rec = {
		.conn = conn_record(conn, sizeof(rec)),
		.length = shape->len,
		.pages = shape->pages,
		.misfit = o2ib_misfit_of(shape, &conn->dev->regions),
		.gap_at = shape->gap_at,
	};

	o2ib_count(conn->iface, O2IB_COUNT_COPIES, 1);
	o2ib_count(conn->iface, O2IB_COUNT_COPIED_BYTES, shape->len);
	trace_o2ib_sink_copy(&rec);
}
