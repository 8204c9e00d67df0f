/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tracefs view of the records in o2ib_records.h. Fields are plain
 * integers, which every version of perf, trace-cmd and bpftrace can read.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM o2iblnd

#if !defined(O2IB_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define O2IB_EVENTS_H

#include <linux/tracepoint.h>

#include "o2ib_records.h"

#define O2IB_AS_SYMBOL(symbol, value, name) { value, name },
#define o2ib_show(list, code) \
	__print_symbolic(code, list(O2IB_AS_SYMBOL) { 0xffff, "unknown" })

#define O2IB_CONN_FIELDS	\
	__field(u64, local)	\
	__field(u64, peer)	\
	__field(u32, conn)

#define O2IB_CONN_ASSIGN(rec)				\
	do {						\
		__entry->local = (rec)->conn.local;	\
		__entry->peer = (rec)->conn.peer;	\
		__entry->conn = (rec)->conn.id;		\
	} while (0)

#define O2IB_SHOW_NID(nid)						\
	((nid) >> 24) & 255, ((nid) >> 16) & 255, ((nid) >> 8) & 255,	\
	(nid) & 255, ((nid) >> 32) & 65535

#define O2IB_CONN_FORMAT \
	"local=%llu.%llu.%llu.%llu@o2ib%llu peer=%llu.%llu.%llu.%llu@o2ib%llu conn=%u"
#define O2IB_CONN_ARGS \
	O2IB_SHOW_NID(__entry->local), O2IB_SHOW_NID(__entry->peer), __entry->conn

TRACE_EVENT(o2ib_cq_completion,
	TP_PROTO(const struct o2ib_rec_completion *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, opcode)
		__field(u32, msg_type)
		__field(u32, status)
		__field(u32, vendor_err)
		__field(u32, bytes)
		__field(u64, latency_ns)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->opcode = rec->opcode;
		__entry->msg_type = rec->type;
		__entry->status = rec->status;
		__entry->vendor_err = rec->vendor_err;
		__entry->bytes = rec->bytes;
		__entry->latency_ns = rec->latency_ns;
	),
	TP_printk(O2IB_CONN_FORMAT " opcode=%s msg_type=%s status=%s vendor_err=%u bytes=%u latency_ns=%llu",
		  O2IB_CONN_ARGS, o2ib_show(O2IB_OPCODES, __entry->opcode),
		  o2ib_show(O2IB_MSG_TYPES, __entry->msg_type),
		  o2ib_show(O2IB_WC_STATUSES, __entry->status),
		  __entry->vendor_err, __entry->bytes, __entry->latency_ns)
);

DECLARE_EVENT_CLASS(o2ib_pool_class,
	TP_PROTO(const struct o2ib_rec_pool *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		__array(char, device, O2IB_DEVICE_NAME_SIZE)
		__field(u32, partition)
		__field(u32, count)
		__field(u32, size)
		__field(u32, in_use)
		__field(u32, waits)
	),
	TP_fast_assign(
		memcpy(__entry->device, rec->device, O2IB_DEVICE_NAME_SIZE);
		__entry->partition = rec->partition;
		__entry->count = rec->count;
		__entry->size = rec->size;
		__entry->in_use = rec->in_use;
		__entry->waits = rec->waits;
	),
	TP_printk("device=%s partition=%u count=%u size=%u in_use=%u waits=%u",
		  __entry->device, __entry->partition, __entry->count,
		  __entry->size, __entry->in_use, __entry->waits)
);

DEFINE_EVENT(o2ib_pool_class, o2ib_mr_pool_grow,
	TP_PROTO(const struct o2ib_rec_pool *rec),
	TP_ARGS(rec)
);

DEFINE_EVENT(o2ib_pool_class, o2ib_mr_pool_shrink,
	TP_PROTO(const struct o2ib_rec_pool *rec),
	TP_ARGS(rec)
);

DEFINE_EVENT(o2ib_pool_class, o2ib_mr_pool_use,
	TP_PROTO(const struct o2ib_rec_pool *rec),
	TP_ARGS(rec)
);

TRACE_EVENT(o2ib_fastreg_fail,
	TP_PROTO(const struct o2ib_rec_fastreg *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, length)
		__field(u32, offset)
		__field(u32, asked)
		__field(u32, mapped)
		__field(u32, key)
		__field(s32, error)
		__field(u32, status)
		__field(u32, vendor_err)
		__field(u32, misfit)
		__field(u32, gap_at)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->length = rec->length;
		__entry->offset = rec->offset;
		__entry->asked = rec->asked;
		__entry->mapped = rec->mapped;
		__entry->key = rec->key;
		__entry->error = rec->error;
		__entry->status = rec->status;
		__entry->vendor_err = rec->vendor_err;
		__entry->misfit = rec->misfit;
		__entry->gap_at = rec->gap_at;
	),
	TP_printk(O2IB_CONN_FORMAT " length=%u offset=%u asked=%u mapped=%u key=0x%x error=%d status=%s vendor_err=%u misfit=%s gap_at=%u",
		  O2IB_CONN_ARGS, __entry->length, __entry->offset,
		  __entry->asked, __entry->mapped, __entry->key, __entry->error,
		  o2ib_show(O2IB_WC_STATUSES, __entry->status),
		  __entry->vendor_err, o2ib_show(O2IB_MISFITS, __entry->misfit),
		  __entry->gap_at)
);

TRACE_EVENT(o2ib_sink_copy,
	TP_PROTO(const struct o2ib_rec_copy *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, length)
		__field(u32, pages)
		__field(u32, misfit)
		__field(u32, gap_at)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->length = rec->length;
		__entry->pages = rec->pages;
		__entry->misfit = rec->misfit;
		__entry->gap_at = rec->gap_at;
	),
	TP_printk(O2IB_CONN_FORMAT " length=%u pages=%u misfit=%s gap_at=%u",
		  O2IB_CONN_ARGS, __entry->length, __entry->pages,
		  o2ib_show(O2IB_MISFITS, __entry->misfit), __entry->gap_at)
);

TRACE_EVENT(o2ib_conn_reject,
	TP_PROTO(const struct o2ib_rec_reject *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, sent)
		__field(u32, reason)
		__field(u32, fault)
		__field(s32, cm_status)
		__field(u32, offered_version)
		__field(u32, allowed_version)
		__field(u32, offered_depth)
		__field(u32, allowed_depth)
		__field(u32, offered_frags)
		__field(u32, allowed_frags)
		__field(u32, offered_msg_size)
		__field(u32, allowed_msg_size)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->sent = rec->sent;
		__entry->reason = rec->reason;
		__entry->fault = rec->fault;
		__entry->cm_status = rec->cm_status;
		__entry->offered_version = rec->offered.version;
		__entry->allowed_version = rec->allowed.version;
		__entry->offered_depth = rec->offered.depth;
		__entry->allowed_depth = rec->allowed.depth;
		__entry->offered_frags = rec->offered.frags;
		__entry->allowed_frags = rec->allowed.frags;
		__entry->offered_msg_size = rec->offered.msg_size;
		__entry->allowed_msg_size = rec->allowed.msg_size;
	),
	TP_printk(O2IB_CONN_FORMAT " sent=%u reason=%s fault=%s cm_status=%d version=0x%x/0x%x depth=%u/%u frags=%u/%u msg_size=%u/%u",
		  O2IB_CONN_ARGS, __entry->sent,
		  o2ib_show(O2IB_REJECT_REASONS, __entry->reason),
		  o2ib_show(O2IB_FAULTS, __entry->fault), __entry->cm_status,
		  __entry->offered_version, __entry->allowed_version,
		  __entry->offered_depth, __entry->allowed_depth,
		  __entry->offered_frags, __entry->allowed_frags,
		  __entry->offered_msg_size, __entry->allowed_msg_size)
);

TRACE_EVENT(o2ib_conn_open,
	TP_PROTO(const struct o2ib_rec_open *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, dialled)
		__field(u32, version)
		__field(u32, depth)
		__field(u32, frags)
		__field(u32, send_queue)
		__field(u32, recv_queue)
		__field(u32, vector)
		__field(u32, qp_num)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->dialled = rec->dialled;
		__entry->version = rec->agreed.version;
		__entry->depth = rec->agreed.depth;
		__entry->frags = rec->agreed.frags;
		__entry->send_queue = rec->send_queue;
		__entry->recv_queue = rec->recv_queue;
		__entry->vector = rec->vector;
		__entry->qp_num = rec->qp_num;
	),
	TP_printk(O2IB_CONN_FORMAT " dialled=%u version=0x%x depth=%u frags=%u send_queue=%u recv_queue=%u vector=%u qp_num=%u",
		  O2IB_CONN_ARGS, __entry->dialled, __entry->version,
		  __entry->depth, __entry->frags, __entry->send_queue,
		  __entry->recv_queue, __entry->vector, __entry->qp_num)
);

TRACE_EVENT(o2ib_conn_close,
	TP_PROTO(const struct o2ib_rec_close *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, cause)
		__field(s32, error)
		__field(u32, aborted)
		__field(u32, was_open)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->cause = rec->cause;
		__entry->error = rec->error;
		__entry->aborted = rec->aborted;
		__entry->was_open = rec->was_open;
	),
	TP_printk(O2IB_CONN_FORMAT " cause=%s error=%d aborted=%u was_open=%u",
		  O2IB_CONN_ARGS, o2ib_show(O2IB_CAUSES, __entry->cause),
		  __entry->error, __entry->aborted, __entry->was_open)
);

TRACE_EVENT(o2ib_bad_message,
	TP_PROTO(const struct o2ib_rec_bad_message *rec),
	TP_ARGS(rec),
	TP_STRUCT__entry(
		O2IB_CONN_FIELDS
		__field(u32, fault)
		__field(u32, msg_type)
		__field(u32, length)
	),
	TP_fast_assign(
		O2IB_CONN_ASSIGN(rec);
		__entry->fault = rec->fault;
		__entry->msg_type = rec->type;
		__entry->length = rec->length;
	),
	TP_printk(O2IB_CONN_FORMAT " fault=%s msg_type=%s length=%u",
		  O2IB_CONN_ARGS, o2ib_show(O2IB_FAULTS, __entry->fault),
		  o2ib_show(O2IB_MSG_TYPES, __entry->msg_type), __entry->length)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH trace
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE o2ib_events
#include <trace/define_trace.h>
