/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every event, and the fields that it shows of its record. tracefs, the flight
 * recorder and the tools are all made from these lists. Add; never change.
 *
 * A field is F(KIND, name, member), or F(CODE, name, member, list), where the
 * list names an o2ib_*_name() function.
 */
#ifndef O2IB_FIELDS_H
#define O2IB_FIELDS_H

#include "o2ib_records.h"

#define O2IB_CONN_FIELDS(F)						\
	F(NID, local, conn.local)					\
	F(NID, peer, conn.peer)						\
	F(U32, conn, conn.id)

#define O2IB_FIELDS_completion(F)					\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, opcode, opcode, opcode)					\
	F(CODE, msg_type, type, msg_type)				\
	F(CODE, status, status, wc_status)				\
	F(U32, vendor_err, vendor_err)					\
	F(U32, bytes, bytes)						\
	F(U64, latency_ns, latency_ns)

#define O2IB_FIELDS_pool(F)						\
	F(DEVICE, device, device)					\
	F(U32, partition, partition)					\
	F(U32, count, count)						\
	F(U32, size, size)						\
	F(U32, in_use, in_use)						\
	F(U32, waits, waits)

#define O2IB_FIELDS_fastreg(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(U32, length, length)						\
	F(U32, offset, offset)						\
	F(U32, asked, asked)						\
	F(U32, mapped, mapped)						\
	F(X32, key, key)						\
	F(S32, error, error)						\
	F(CODE, status, status, wc_status)				\
	F(U32, vendor_err, vendor_err)					\
	F(CODE, misfit, misfit, misfit)					\
	F(U32, gap_at, gap_at)

#define O2IB_FIELDS_copy(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(U32, length, length)						\
	F(U32, pages, pages)						\
	F(CODE, misfit, misfit, misfit)					\
	F(U32, gap_at, gap_at)

#define O2IB_FIELDS_reject(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(U32, sent, sent)						\
	F(CODE, reason, reason, reject)					\
	F(CODE, fault, fault, fault)					\
	F(S32, cm_status, cm_status)					\
	F(X32, offered_version, offered.version)			\
	F(X32, allowed_version, allowed.version)			\
	F(U32, offered_depth, offered.depth)				\
	F(U32, allowed_depth, allowed.depth)				\
	F(U32, offered_frags, offered.frags)				\
	F(U32, allowed_frags, allowed.frags)				\
	F(U32, offered_msg_size, offered.msg_size)			\
	F(U32, allowed_msg_size, allowed.msg_size)			\
	F(NID, arrived, arrived)					\
	F(DEVICE, device, device)

#define O2IB_FIELDS_open(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(U32, dialled, dialled)					\
	F(X32, version, agreed.version)					\
	F(U32, depth, agreed.depth)					\
	F(U32, frags, agreed.frags)					\
	F(U32, send_queue, send_queue)					\
	F(U32, recv_queue, recv_queue)					\
	F(U32, vector, vector)						\
	F(U32, qp_num, qp_num)						\
	F(U32, peer_qp_num, peer_qp_num)				\
	F(U32, mtu, mtu)						\
	F(U32, tos, tos)						\
	F(DEVICE, device, device)					\
	F(U32, port, port)						\
	F(U64, local_stamp, local_stamp)				\
	F(U64, peer_stamp, peer_stamp)					\
	F(U32, port_mtu, port_mtu)					\
	F(U32, slow_ms, slow_ms)

#define O2IB_FIELDS_step(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, step, step, state)					\
	F(CODE, cause, cause, cause)					\
	F(S32, error, error)						\
	F(U64, duration_ns, duration_ns)				\
	F(DEVICE, device, device)					\
	F(U32, port, port)

#define O2IB_FIELDS_error(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, opcode, opcode, opcode)					\
	F(CODE, msg_type, type, msg_type)				\
	F(CODE, status, status, wc_status)				\
	F(U32, vendor_err, vendor_err)					\
	F(U32, bytes, bytes)						\
	F(U32, mtu, mtu)						\
	F(U64, silent_ns, silent_ns)					\
	F(U32, port_mtu, port_mtu)

#define O2IB_FIELDS_close(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, cause, cause, cause)					\
	F(S32, error, error)						\
	F(U32, aborted, aborted)					\
	F(U32, was_open, was_open)					\
	F(CODE, closer, closer, closer)					\
	F(U64, lifetime_ns, lifetime_ns)				\
	F(CODE, first_status, first_status, wc_status)			\
	F(U32, flushes, flushes)					\
	F(U32, qp_num, qp_num)						\
	F(U32, peer_qp_num, peer_qp_num)				\
	F(U32, retried, retried)

#define O2IB_FIELDS_bad_message(F)					\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, fault, fault, fault)					\
	F(CODE, msg_type, type, msg_type)				\
	F(U32, length, length)

#define O2IB_FIELDS_restart(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(U64, old_stamp, old_stamp)					\
	F(U64, new_stamp, new_stamp)

#define O2IB_FIELDS_wait(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, shortage, shortage, shortage)				\
	F(U64, duration_ns, duration_ns)

#define O2IB_FIELDS_message(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, msg_type, type, msg_type)				\
	F(U32, bytes, bytes)						\
	F(U64, cookie, cookie)						\
	F(CODE, stage, stage, stage)					\
	F(S32, error, error)						\
	F(CODE, health, blame, blame)					\
	F(CODE, cause, cause, cause)					\
	F(U64, duration_ns, duration_ns)				\
	F(U64, connection_ns, spent_ns[O2IB_STAGE_CONNECTION])		\
	F(U64, credit_ns, spent_ns[O2IB_STAGE_CREDIT])			\
	F(U64, region_ns, spent_ns[O2IB_STAGE_REGION])			\
	F(U64, send_queue_ns, spent_ns[O2IB_STAGE_SEND_QUEUE])		\
	F(U64, wire_ns, spent_ns[O2IB_STAGE_WIRE])			\
	F(U64, peer_ns, spent_ns[O2IB_STAGE_PEER])			\
	F(U64, invalidate_ns, spent_ns[O2IB_STAGE_INVALIDATE])		\
	F(U64, handler_ns, spent_ns[O2IB_STAGE_HANDLER])

#define O2IB_FIELDS_timeout(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, msg_type, type, msg_type)				\
	F(U32, bytes, bytes)						\
	F(U64, cookie, cookie)						\
	F(CODE, stage, stage, stage)					\
	F(U64, age_ns, age_ns)						\
	F(U64, limit_ns, limit_ns)					\
	F(U64, silent_ns, silent_ns)					\
	F(U32, send_credits, send_credits)				\
	F(U32, reserved_credits, reserved_credits)			\
	F(U32, owed_credits, owed_credits)

#define O2IB_FIELDS_pace(F)						\
	O2IB_CONN_FIELDS(F)						\
	F(CODE, pace, pace, pace)					\
	F(U64, ack_ns, ack_ns)						\
	F(U64, usual_ns, usual_ns)					\
	F(U32, stalls, stalls)						\
	F(U64, longest_ns, longest_ns)					\
	F(U32, alone, alone)						\
	F(U32, software, software)

#define O2IB_FIELDS_link(F)						\
	F(NID, local, local)						\
	F(CODE, change, change, link)					\
	F(DEVICE, device, device)					\
	F(U32, port, port)						\
	F(U32, depth, depth)						\
	F(U64, stamp, stamp)

#define O2IB_FIELDS_device(F)						\
	F(DEVICE, device, device)					\
	F(CODE, change, change, device_change)				\
	F(U32, port, port)

/* Where the flight recorder keeps an event. */
#define O2IB_RINGS(X)							\
	X(O2IB_RING_ERRORS,  0, "errors")				\
	X(O2IB_RING_CHANGES, 1, "changes")				\
	X(O2IB_RING_REPEATS, 2, "repeats")				\
	X(O2IB_RING_TRAFFIC, 3, "traffic")

enum o2ib_ring { O2IB_RINGS(O2IB_AS_ENUM) O2IB_RING_COUNT, O2IB_RING_NONE = O2IB_RING_COUNT };

/* As X(number, event, record, ring). */
#define O2IB_EVENTS(X)							\
	X(0,  o2ib_cq_completion,  completion,	NONE)			\
	X(1,  o2ib_mr_pool_grow,   pool,	CHANGES)		\
	X(2,  o2ib_mr_pool_shrink, pool,	CHANGES)		\
	X(3,  o2ib_mr_pool_use,    pool,	NONE)			\
	X(4,  o2ib_mr_pool_fail,   pool,	ERRORS)			\
	X(5,  o2ib_fastreg_fail,   fastreg,	ERRORS)			\
	X(6,  o2ib_sink_copy,	   copy,	TRAFFIC)		\
	X(7,  o2ib_conn_step,	   step,	CHANGES)		\
	X(8,  o2ib_conn_reject,    reject,	ERRORS)			\
	X(9,  o2ib_conn_open,	   open,	CHANGES)		\
	X(10, o2ib_conn_error,	   error,	ERRORS)			\
	X(11, o2ib_conn_close,	   close,	CHANGES)		\
	X(12, o2ib_conn_wait,	   wait,	TRAFFIC)		\
	X(13, o2ib_peer_restart,   restart,	ERRORS)			\
	X(14, o2ib_bad_message,    bad_message,	ERRORS)			\
	X(15, o2ib_msg_stage,	   message,	NONE)			\
	X(16, o2ib_msg_done,	   message,	TRAFFIC)		\
	X(17, o2ib_msg_fail,	   message,	CHANGES)		\
	X(18, o2ib_timeout,	   timeout,	ERRORS)			\
	X(19, o2ib_link_change,    link,	ERRORS)			\
	X(20, o2ib_device_change,  device,	ERRORS)			\
	X(21, o2ib_conn_pace,	   pace,	CHANGES)
#define O2IB_EVENT_COUNT 22

/* No record is larger. */
#define O2IB_RECORD_MAX 192

#endif
