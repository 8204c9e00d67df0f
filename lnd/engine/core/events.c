// SPDX-License-Identifier: GPL-2.0
/* The events of messages, regions, links and devices, and their log lines. */
#include "lnd/engine/conn/conn.h"
#include "lnd/engine/mem/device.h"
#include "events.h"
#include "iface.h"
#include "lnd/engine/conn/op.h"

const char *o2ib_nid_text(u64 nid, char *text)
{
	u32 addr = o2ib_nid_addr(nid);
	int len = snprintf(text, O2IB_NID_TEXT_SIZE, "%pI4h@o2ib", &addr);

	if (o2ib_nid_net(nid))
		snprintf(text + len, O2IB_NID_TEXT_SIZE - len, "%u", o2ib_nid_net(nid));
	return text;
}

void o2ib_emit_completion(const struct o2ib_conn *conn, struct o2ib_rec_completion *rec,
			  u64 since_ns)
{
	rec->conn = o2ib_conn_record(conn, sizeof(*rec));
	rec->latency_ns = since_ns ? ktime_get_ns() - since_ns : 0;
	trace_o2ib_cq_completion(rec);
}

static void trace_pool(void (*trace)(const struct o2ib_rec_pool *rec),
		       const struct o2ib_pool *pool, u32 count)
{
	struct o2ib_rec_pool rec = {
		.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.partition = pool->history->partition,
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

void o2ib_trace_pool_fail(const struct o2ib_pool *pool, u32 count)
{
	trace_pool(trace_o2ib_mr_pool_fail, pool, count);
}

void o2ib_trace_pool_use(const struct o2ib_pool *pool)
{
	if (trace_o2ib_mr_pool_use_enabled())
		trace_pool(trace_o2ib_mr_pool_use, pool, 0);
}

static void trace_bad_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len)
{
	struct o2ib_rec_bad_message rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.length = len,
		.fault = fault,
		.type = type,
	};

	o2ib_conn_count(conn, O2IB_COUNT_BAD_MESSAGES, 1);
	trace_o2ib_bad_message(&rec);
}

void o2ib_report_bad_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len)
{
	trace_bad_message(conn, fault, type, len);
	pr_warn_ratelimited("%s: bad message from %s: %s, type 0x%02x, %u bytes\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), O2IB_NID_TEXT(conn->remote.nid),
			    o2ib_fault_name(fault), type, len);
}

void o2ib_report_unwritten(struct o2ib_conn *conn, u32 len)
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

/* Give the @shape and what ib_map_mr_sg() returned, or the REG_MR that is @done. */
void o2ib_report_fastreg_fail(struct o2ib_conn *conn, const struct o2ib_op *op,
			      const struct o2ib_shape *shape, int mapped,
			      const struct o2ib_done *done)
{
	struct o2ib_rec_fastreg rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.length = op->buf.len,
		.offset = op->sink.pages.sgl->offset,
		.asked = op->sink.pages.nents,
		.mapped = max(mapped, 0),
		.key = op->sink.region->mr->rkey,
	};

	if (done) {
		rec.status = done->status;
		rec.vendor_err = done->vendor_err;
	} else {
		rec.error = mapped < 0 ? mapped : -EINVAL;
		rec.misfit = o2ib_misfit_of(shape, &conn->dev->regions);
		rec.gap_at = shape->gap_at;
	}
	o2ib_conn_count(conn, O2IB_COUNT_REGISTRATION_FAILURES, 1);
	trace_o2ib_fastreg_fail(&rec);
	pr_warn_ratelimited("%s: could not register %u bytes for %s, %u of %u entries mapped: %s\n",
			    O2IB_NID_TEXT(rec.conn.local), rec.length, O2IB_NID_TEXT(rec.conn.peer),
			    rec.mapped, rec.asked, why_unregistered(&rec));
}

void o2ib_trace_copy(struct o2ib_conn *conn, const struct o2ib_shape *shape)
{
	struct o2ib_rec_copy rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.length = shape->len,
		.pages = shape->pages,
		.misfit = o2ib_misfit_of(shape, &conn->dev->regions),
		.gap_at = shape->gap_at,
	};

	o2ib_conn_count(conn, O2IB_COUNT_COPIES, 1);
	o2ib_conn_count(conn, O2IB_COUNT_COPIED_BYTES, shape->len);
	trace_o2ib_sink_copy(&rec);
}

/* Under the interface's lock. */
void o2ib_trace_link(const struct o2ib_iface *iface, enum o2ib_link change)
{
	struct o2ib_rec_link rec = {
		.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.change = change,
		.local = iface->self.nid,
		.stamp = iface->self.stamp,
		.depth = iface->config.depth,
		.port = iface->port,
	};

	strscpy(rec.device, iface->device, sizeof(rec.device));
	trace_o2ib_link_change(&rec);
}

void o2ib_trace_device(const struct o2ib_dev *dev, enum o2ib_device_change change, u32 port)
{
	struct o2ib_rec_device rec = {
		.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.change = change,
		.port = port,
	};

	strscpy(rec.device, dev->ib->name, sizeof(rec.device));
	trace_o2ib_device_change(&rec);
}
