// SPDX-License-Identifier: GPL-2.0
/*
 * After a failover every client calls at once. If all were accepted as they came,
 * the last step of each handshake would queue behind the first steps of all the
 * others, until it timed out, and none would ever end. A caller may wait here for
 * long: to refuse it would cost nearly as much, and it would call again.
 */
#include "conn.h"
#include "timer.h"
#include "turns.h"

/* An accept is mostly firmware commands. This leaves half of mlx5's slots for those to others. */
#define TURNS	16

bool o2ib_turn_take(struct o2ib_conn *conn)
{
	struct o2ib_turns *turns = &conn->iface->turns;
	bool taken;

	spin_lock(&turns->lock);
	taken = turns->taken < TURNS;
	turns->taken += taken;
	conn->turn = taken ? O2IB_TURN_HELD : O2IB_TURN_AWAITED;
	if (!taken)
		list_add_tail(&conn->turn_node, &turns->callers);
	spin_unlock(&turns->lock);
	return taken;
}

/* A line that is too long to serve has at its head only those who are about to give up. */
static struct o2ib_conn *next_caller(struct o2ib_turns *turns)
{
	struct o2ib_conn *oldest = list_first_entry(&turns->callers, struct o2ib_conn, turn_node);

	if (time_before(jiffies, oldest->started + (unsigned long)o2ib_timer_step_seconds() * HZ / 2))
		return oldest;
	return list_last_entry(&turns->callers, struct o2ib_conn, turn_node);
}

void o2ib_turn_end(struct o2ib_conn *conn)
{
	struct o2ib_turns *turns = &conn->iface->turns;

	spin_lock(&turns->lock);
	if (conn->turn == O2IB_TURN_AWAITED) {
		list_del(&conn->turn_node);
	} else if (conn->turn == O2IB_TURN_HELD && list_empty(&turns->callers)) {
		turns->taken--;
	} else if (conn->turn == O2IB_TURN_HELD) {
		/* Its teardown takes the lock, so it is alive. */
		struct o2ib_conn *next = next_caller(turns);

		list_del(&next->turn_node);
		next->turn = O2IB_TURN_HELD;
		o2ib_conn_signal(next, O2IB_SIGNAL_TURN);
	}
	conn->turn = O2IB_TURN_NONE;
	spin_unlock(&turns->lock);
}
