/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events and log lines. An o2ib_report_*() makes both. */
#ifndef O2IB_ENGINE_EVENTS_H
#define O2IB_ENGINE_EVENTS_H

#include <linux/ktime.h>

#include "lnd/engine/conn/conn.h"
#include "trace/o2ib_events.h"

#define O2IB_NID_TEXT_SIZE	sizeof("255.255.255.255@o2ib65535")

/* A NID as LNet prints it, valid to the end of the enclosing block. */
#define O2IB_NID_TEXT(nid)	o2ib_nid_text(nid, (char [O2IB_NID_TEXT_SIZE]) { 0 })
const char *o2ib_nid_text(u64 nid, char *text);

static inline u64 o2ib_ns_since(unsigned long then)
{
	return jiffies64_to_nsecs(jiffies - then);
}

static inline struct o2ib_rec_conn o2ib_pair_record(const struct o2ib_iface *iface, u64 peer,
						    u32 id, u16 size)
{
	return (struct o2ib_rec_conn) { { O2IB_RECORD_VERSION, size }, id, iface->self.nid, peer };
}

static inline struct o2ib_rec_conn o2ib_conn_record(const struct o2ib_conn *conn, u16 size)
{
	return o2ib_pair_record(conn->iface, conn->remote.nid, conn->id, size);
}

/* The clock is read only while somebody is looking. */
static inline u64 o2ib_trace_clock(void)
{
	return trace_o2ib_cq_completion_enabled() ? ktime_get_ns() : 0;
}

void o2ib_emit_completion(const struct o2ib_conn *conn, struct o2ib_rec_completion *rec,
			  u64 since_ns);

static inline void o2ib_trace_completion(const struct o2ib_conn *conn, u32 status, u32 vendor_err,
					 enum o2ib_opcode opcode, u8 type, u32 bytes, u64 since_ns)
{
	if (trace_o2ib_cq_completion_enabled()) {
		struct o2ib_rec_completion rec = {
			.status = status,
			.vendor_err = status ? vendor_err : 0,
			.opcode = opcode,
			.type = type,
			.bytes = status ? 0 : bytes,
		};

		o2ib_emit_completion(conn, &rec, since_ns);
	}
}

void o2ib_trace_pool_grow(const struct o2ib_pool *pool, u32 count);
void o2ib_trace_pool_shrink(const struct o2ib_pool *pool, u32 count);
void o2ib_trace_pool_fail(const struct o2ib_pool *pool, u32 count);
void o2ib_trace_pool_use(const struct o2ib_pool *pool);
void o2ib_trace_link(const struct o2ib_iface *iface, enum o2ib_link change);
void o2ib_trace_device(const struct o2ib_dev *dev, enum o2ib_device_change change, u32 port);

void o2ib_report_bad_message(struct o2ib_conn *conn, enum o2ib_fault fault, u8 type, u32 len);
void o2ib_report_fastreg_fail(struct o2ib_conn *conn, const struct o2ib_op *op,
			      const struct o2ib_shape *shape, int mapped,
			      const struct o2ib_done *done);
void o2ib_trace_copy(struct o2ib_conn *conn, const struct o2ib_shape *shape);
void o2ib_report_unwritten(struct o2ib_conn *conn, u32 len);

/* In events_conn.c */
void o2ib_trace_step(struct o2ib_conn *conn, enum o2ib_cause cause);
void o2ib_trace_open(const struct o2ib_conn *conn);
void o2ib_trace_error(struct o2ib_conn *conn, const struct o2ib_done *done,
		      enum o2ib_opcode opcode, u8 type, u32 bytes);
void o2ib_trace_close(const struct o2ib_conn *conn, u32 aborted);
void o2ib_log_close(const struct o2ib_conn *conn);
void o2ib_log_broken_cq(const struct o2ib_conn *conn);
void o2ib_trace_restart(const struct o2ib_peer *peer);
void o2ib_trace_timeout(struct o2ib_conn *conn, const struct o2ib_op *op);
void o2ib_trace_unconnected(struct o2ib_peer *peer, const struct o2ib_op *op);
void o2ib_trace_reject_received(struct o2ib_conn *conn, int cm_status);
void o2ib_report_reject_sent(const struct rdma_cm_id *id, const struct o2ib_msg *req,
			     const struct o2ib_reject *rej, enum o2ib_fault fault, u64 arrived);

#endif
