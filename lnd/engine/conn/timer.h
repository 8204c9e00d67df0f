/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's own clock: connect timeout, deadlines, keepalives and probes. */
#ifndef O2IB_TIMER_H
#define O2IB_TIMER_H

#include <linux/workqueue.h>

#include "cq.h"

/* For resolving an address. */
#define O2IB_RESOLVE_MS	5000

/* Only a post shows that a peer is gone. So one that is waited for is probed this often. */
#define O2IB_PROBE_AFTER	(3UL * HZ)

struct o2ib_conn;
struct o2ib_op;

/* A part of a connection, which is set under its lock. */
struct o2ib_timer {
	struct delayed_work work;
	unsigned long at;
	struct o2ib_done probe;
	bool probe_unanswered;
	u32 hello_at;			/* the low half of jiffies */
};

void o2ib_timer_init(struct o2ib_conn *conn);
void o2ib_timer_resolve(struct o2ib_conn *conn, u32 limit_ms);
void o2ib_timer_turn(struct o2ib_conn *conn);
void o2ib_timer_handshake(struct o2ib_conn *conn);
void o2ib_timer_stop(struct o2ib_conn *conn);
u32 o2ib_timer_step_seconds(void);
bool o2ib_timer_allows_second_call(unsigned long first_began);

/* These need the connection's lock. */
void o2ib_timer_flushed(struct o2ib_conn *conn);
void o2ib_timer_now(struct o2ib_conn *conn);
void o2ib_timer_moved_leaves(struct o2ib_op *op);
void o2ib_timer_by(struct o2ib_conn *conn, unsigned long deadline);
unsigned long o2ib_timer_deadline(struct o2ib_conn *conn);

#endif
