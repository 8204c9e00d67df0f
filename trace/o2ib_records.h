/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each tracepoint's first argument is a pointer to one of these records. BPF
 * programs read them from raw tracepoints, with no BTF, so the layouts are
 * fixed. A record grows only at its end; head.size says how much is there.
 */
#ifndef O2IB_RECORDS_H
#define O2IB_RECORDS_H

#include <linux/types.h>

#include "o2ib_names.h"

#define O2IB_RECORD_VERSION	1
#define O2IB_DEVICE_NAME_SIZE	64

struct o2ib_rec_head {
	__u16 version;
	__u16 size;
};

/* A NID: IPv4 address in bits 0-31, network number in 32-47, type 5 above. */
struct o2ib_rec_conn {
	struct o2ib_rec_head head;
	__u32 id;		/* counts up from 1; 0 where none was made */
	__u64 local;
	__u64 peer;
};

/*
 * o2ib_cq_completion. A message of the layer above starts with IMMEDIATE,
 * PUT_REQ or GET_REQ. Its payload is counted once, in @bytes of the IMMEDIATE,
 * PUT_DONE or GET_DONE that delivers it.
 *
 * @latency_ns runs from the post to this completion. For a received answer it
 * runs from the post of the request. It is 0 for other receives, and for work
 * that was posted before tracing began.
 *
 * Reading a record is a third of what a BPF program costs here. So four more
 * arguments repeat its peer, @latency_ns, @bytes, and its codes as below.
 */
#define O2IB_CODES(status, opcode, type)	((status) << 16 | (opcode) << 8 | (type))
#define O2IB_CODES_STATUS(codes)		((__u16)((codes) >> 16))
#define O2IB_CODES_OPCODE(codes)		((__u8)((codes) >> 8))
#define O2IB_CODES_TYPE(codes)			((__u8)(codes))

struct o2ib_rec_completion {
	struct o2ib_rec_conn conn;
	__u64 latency_ns;
	__u32 bytes;
	__u32 vendor_err;
	__u16 status;		/* enum o2ib_wc_status */
	__u8 opcode;		/* enum o2ib_opcode */
	__u8 type;		/* enum o2ib_msg_type */
	__u32 unused;
};

/*
 * o2ib_mr_pool_grow, _shrink and _fail; and o2ib_mr_pool_use, at each take and return
 * of a region. A pool that shrinks to size 0 is gone.
 */
struct o2ib_rec_pool {
	struct o2ib_rec_head head;
	__u32 partition;
	__u32 count;		/* regions added, removed or not had; 0 for _use */
	__u32 size;		/* afterwards */
	__u32 in_use;
	__u32 waits;		/* times it has been found empty */
	char device[O2IB_DEVICE_NAME_SIZE];
};

/* o2ib_fastreg_fail: @error if refused before posting, else @status. */
struct o2ib_rec_fastreg {
	struct o2ib_rec_conn conn;
	__u32 length;
	__u32 offset;		/* of the first byte, in its page */
	__u32 asked;		/* scatterlist entries */
	__u32 mapped;
	__u32 key;
	__s32 error;
	__u32 status;		/* enum o2ib_wc_status */
	__u32 vendor_err;
	__u32 misfit;		/* enum o2ib_misfit */
	__u32 gap_at;		/* bytes before the first gap */
};

/* o2ib_sink_copy: a sink is filled through pages of the driver's own. */
struct o2ib_rec_copy {
	struct o2ib_rec_conn conn;
	__u32 length;
	__u32 pages;		/* that a region would have needed */
	__u32 misfit;		/* enum o2ib_misfit */
	__u32 gap_at;
};

/* What one end offers or allows; 0 where that is not known. */
struct o2ib_rec_terms {
	__u16 version;
	__u16 depth;
	__u32 frags;
	__u32 msg_size;
};

/* o2ib_conn_reject */
struct o2ib_rec_reject {
	struct o2ib_rec_conn conn;
	struct o2ib_rec_terms offered;
	struct o2ib_rec_terms allowed;
	__s32 cm_status;	/* received rejects only */
	__u16 reason;		/* enum o2ib_reject_reason */
	__u8 fault;		/* enum o2ib_fault; sent rejects only */
	__u8 sent;		/* 1 sent, 0 received */
	__u64 arrived;		/* sent rejects: the NID that the request reached */
	char device[O2IB_DEVICE_NAME_SIZE];
};

/* o2ib_conn_open */
struct o2ib_rec_open {
	struct o2ib_rec_conn conn;
	struct o2ib_rec_terms agreed;
	__u32 dialled;		/* 1 if this end began it */
	__u32 send_queue;	/* entries asked of the device */
	__u32 recv_queue;
	__u32 vector;
	__u32 qp_num;
	__u32 peer_qp_num;	/* 0 on iWARP */
	__u32 mtu;
	__u32 tos;
	__u32 port;
	__u64 local_stamp;	/* when each interface started, in microseconds */
	__u64 peer_stamp;
	char device[O2IB_DEVICE_NAME_SIZE];
	__u32 port_mtu;		/* that this node's port has; 0 if not known */
	__u32 slow_ms;		/* the parameter slow_path_ms */
};

/* o2ib_conn_step: one step of connecting has ended. */
struct o2ib_rec_step {
	struct o2ib_rec_conn conn;
	__u64 duration_ns;
	__u32 step;		/* enum o2ib_state */
	__u32 cause;		/* enum o2ib_cause; none if the step succeeded */
	__s32 error;
	__u32 port;
	char device[O2IB_DEVICE_NAME_SIZE];	/* empty until one is chosen */
};

/* o2ib_conn_error: a connection's first completion in error, flushes aside. */
struct o2ib_rec_error {
	struct o2ib_rec_conn conn;
	__u64 silent_ns;	/* since the peer's last message */
	__u32 opcode;		/* enum o2ib_opcode */
	__u32 type;		/* enum o2ib_msg_type */
	__u32 status;		/* enum o2ib_wc_status */
	__u32 vendor_err;
	__u32 bytes;		/* that the failed request had to carry; 0 if not known */
	__u32 mtu;
	__u32 port_mtu;
	__u32 unused;
};

/* o2ib_conn_close, for connections and for attempts */
struct o2ib_rec_close {
	struct o2ib_rec_conn conn;
	__u32 cause;		/* enum o2ib_cause */
	__s32 error;
	__u32 aborted;		/* messages that it failed */
	__u32 was_open;
	__u64 lifetime_ns;
	__u32 closer;		/* enum o2ib_closer */
	__u32 first_status;	/* of o2ib_conn_error; SUCCESS if there was none */
	__u32 flushes;
	__u32 qp_num;
	__u32 peer_qp_num;
	__u32 retried;		/* 1 if an attempt gives way to another, so nothing has failed */
};

/* o2ib_peer_restart */
struct o2ib_rec_restart {
	struct o2ib_rec_conn conn;
	__u64 old_stamp;
	__u64 new_stamp;
};

/* o2ib_conn_wait: a shortage that held messages up is over. */
struct o2ib_rec_wait {
	struct o2ib_rec_conn conn;
	__u64 duration_ns;
	__u32 shortage;		/* enum o2ib_shortage */
	__u32 unused;
};

/*
 * o2ib_msg_stage, as a message enters a stage; o2ib_msg_done and o2ib_msg_fail,
 * as its end is reported. A received IMMEDIATE has no stages, and gives none.
 */
struct o2ib_rec_message {
	struct o2ib_rec_conn conn;
	__u64 cookie;		/* of its request, the same at both ends; 0 if small */
	__u64 duration_ns;	/* so far: the sum of @spent_ns */
	__u64 spent_ns[O2IB_STAGE_COUNT];
	__u32 bytes;		/* its buffer's length */
	__s32 error;
	__u8 type;		/* the first that this end sends for it */
	__u8 stage;		/* being entered; at the end, the last before the handler */
	__u8 blame;		/* enum o2ib_blame */
	__u8 cause;		/* enum o2ib_cause, if a connection's end failed it */
	__u32 unused;
};

/* o2ib_timeout. Where nothing had a connection yet, conn.id and the credits are 0. */
struct o2ib_rec_timeout {
	struct o2ib_rec_conn conn;
	__u64 cookie;
	__u64 age_ns;
	__u64 limit_ns;
	__u64 silent_ns;	/* since the peer's last message; 0 if there was none */
	__u32 bytes;
	__u16 send_credits;
	__u16 reserved_credits;
	__u16 owed_credits;
	__u8 type;
	__u8 stage;
	__u32 unused;
};

/* o2ib_conn_pace: the pace has changed, or has not been steady for another 30 s. */
struct o2ib_rec_pace {
	struct o2ib_rec_conn conn;
	__u64 ack_ns;		/* the quickest acknowledgement lately; 0 if not known */
	__u64 usual_ns;		/* the same while all was well; 0 if it never was */
	__u64 longest_ns;	/* of @stalls */
	__u32 stalls;
	__u32 pace;		/* enum o2ib_pace */
	__u32 alone;		/* 1 if other peers of the interface are well */
	__u32 software;		/* 1 if CPUs do the adapter's work, as with Soft-RoCE */
};

/* o2ib_link_change */
struct o2ib_rec_link {
	struct o2ib_rec_head head;
	__u32 change;		/* enum o2ib_link */
	__u64 local;
	__u64 stamp;
	__u32 depth;
	__u32 port;
	char device[O2IB_DEVICE_NAME_SIZE];
};

/* o2ib_device_change */
struct o2ib_rec_device {
	struct o2ib_rec_head head;
	__u32 change;		/* enum o2ib_device_change */
	__u32 port;
	char device[O2IB_DEVICE_NAME_SIZE];
};

/* o2ib_bad_message */
struct o2ib_rec_bad_message {
	struct o2ib_rec_conn conn;
	__u32 length;
	__u16 fault;		/* enum o2ib_fault */
	__u16 type;		/* as received, so perhaps none that is known */
};

#endif
