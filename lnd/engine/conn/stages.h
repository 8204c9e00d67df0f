/* SPDX-License-Identifier: GPL-2.0 */
/* Where a message's time goes, and what a connection is short of. */
#ifndef O2IB_STAGES_H
#define O2IB_STAGES_H

#include <linux/types.h>

#include "trace/o2ib_names.h"

#define O2IB_SHORT_NONE	O2IB_SHORTAGE_COUNT

struct o2ib_conn;
struct o2ib_op;

/* Of an operation, and covered as that is. */
struct o2ib_progress {
	u64 peer;
	u64 since_ns;			/* 0 while nobody is looking */
	u64 spent_ns[O2IB_STAGE_COUNT];
	u32 conn;
	u8 type;			/* that it began as */
	u8 stage;
	u8 previous;
	u8 cause;
};

void o2ib_stages_begin(struct o2ib_op *op, u64 peer);
void o2ib_stage_enter(struct o2ib_op *op, enum o2ib_stage stage);
void o2ib_stages_end(struct o2ib_op *op);
u64 o2ib_request_cookie(const struct o2ib_op *op);

/* Under the lock, once all that can be posted has been. */
void o2ib_note_shortage(struct o2ib_conn *conn);

#endif
