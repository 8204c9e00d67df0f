// SPDX-License-Identifier: GPL-2.0
/* The rows of connections. */
#include <net/net_namespace.h>

#include "lnd/engine/conn/conn.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/conn/op.h"
#include "rows.h"

/* What providers commonly spend on an entry; each rounds a queue up to a power of 2. */
#define WQE_BYTES(sge)	(64 + 16 * (sge))
#define CQE_BYTES	64

static u64 queue_bytes(const struct o2ib_queues *queues)
{
	return roundup_pow_of_two(queues->send) * roundup_pow_of_two(WQE_BYTES(queues->sge)) +
	       roundup_pow_of_two(queues->recv) * roundup_pow_of_two(WQE_BYTES(1)) +
	       roundup_pow_of_two(queues->cq) * CQE_BYTES;
}

static void describe_terms(const struct o2ib_conn *conn, u64 *values)
{
	values[O2IB_CONN_VERSION] = conn->terms.version;
	values[O2IB_CONN_DEPTH] = conn->terms.depth;
	values[O2IB_CONN_FRAGS] = conn->terms.frags;
	values[O2IB_CONN_FEATURES] = conn->features;
	values[O2IB_CONN_MTU] = conn->path.mtu ?: O2IB_UNKNOWN;
	values[O2IB_CONN_TOS] = conn->path.tos;
	values[O2IB_CONN_PORT] = conn->path.port;
	values[O2IB_CONN_QP] = conn->path.qp_num;
	values[O2IB_CONN_PEER_QP] = conn->path.peer_qp_num ?: O2IB_UNKNOWN;
	values[O2IB_CONN_PARTITION] = conn->sched->partition;
	values[O2IB_CONN_VECTOR] = conn->vector;
	values[O2IB_CONN_SEND_QUEUE] = conn->queues.send;
	values[O2IB_CONN_RECV_QUEUE] = conn->queues.recv;
	values[O2IB_CONN_QUEUE_BYTES] = queue_bytes(&conn->queues);
	values[O2IB_CONN_BYTES] = sizeof(*conn) + 2 * conn->terms.depth * sizeof(*conn->cookies) +
				  conn->nrx * (sizeof(*conn->rx) + O2IB_MSG_SIZE) +
				  conn->queues.slots * (sizeof(*conn->slots) + O2IB_MSG_SIZE);
}

static void describe_flow(struct o2ib_conn *conn, u64 *values)
{
	const struct o2ib_op *op = list_first_entry_or_null(&conn->ops, struct o2ib_op, conn_node);

	values[O2IB_CONN_SILENT] = o2ib_ns_since(conn->last_heard);
	values[O2IB_CONN_SEND_CREDITS] = conn->credits.send;
	values[O2IB_CONN_RESERVED_CREDITS] = conn->credits.reserved;
	values[O2IB_CONN_OWED_CREDITS] = conn->credits.owed;
	if (conn->shortage != O2IB_SHORT_NONE) {
		values[O2IB_CONN_SHORTAGE] = conn->shortage;
		values[O2IB_CONN_SHORTAGE_AGE] = ktime_get_ns() - conn->short_since_ns;
	}
	if (op) {
		values[O2IB_CONN_OLDEST_AGE] = o2ib_ns_since(op->born);
		values[O2IB_CONN_OLDEST_STAGE] = op->progress.stage;
		values[O2IB_CONN_OLDEST_BYTES] = op->buf.len;
	}
	values[O2IB_CONN_MESSAGES] = 0;
	values[O2IB_CONN_QUEUED] = 0;
	list_for_each_entry(op, &conn->ops, conn_node) {
		values[O2IB_CONN_MESSAGES]++;
		values[O2IB_CONN_QUEUED] += !list_empty(&op->node);
	}
	values[O2IB_CONN_HELD] = atomic_read(&conn->held);
	if (values[O2IB_CONN_HELD])
		values[O2IB_CONN_HELD_AGE] = o2ib_ns_since(READ_ONCE(conn->held_since));
}

static void describe_wakeups(const struct o2ib_wakeups *wakeups, u64 *values)
{
	values[O2IB_CONN_WAKEUPS] = READ_ONCE(wakeups->count);
	values[O2IB_CONN_COMPLETIONS] = READ_ONCE(wakeups->completions);
	values[O2IB_CONN_LARGEST_BATCH] = READ_ONCE(wakeups->largest_batch);
	values[O2IB_CONN_DELAY] = READ_ONCE(wakeups->delay_ns);
	values[O2IB_CONN_LONGEST_DELAY] = READ_ONCE(wakeups->longest_ns);
	if (values[O2IB_CONN_WAKEUPS])
		values[O2IB_CONN_CPU] = READ_ONCE(wakeups->cpu);
}

static void describe(struct o2ib_conn *conn, struct o2ib_row *row)
{
	enum o2ib_state state = READ_ONCE(conn->state);
	enum o2ib_cause cause = o2ib_conn_cause(conn);
	u64 *values = row->values;

	row->nid = conn->iface->self.nid;
	values[O2IB_CONN_PEER] = conn->remote.nid;
	values[O2IB_CONN_ID] = conn->id;
	values[O2IB_CONN_STATE] = cause ? max_t(u32, state, O2IB_STATE_CLOSING) : state;
	values[O2IB_CONN_CAUSE] = cause ?: O2IB_UNKNOWN;
	values[O2IB_CONN_DIALLED] = conn->dialled;
	values[O2IB_CONN_AGE] = o2ib_ns_since(conn->started);
	o2ib_tally_read(&conn->tally, row->counters);

	mutex_lock(&conn->lock);
	/* Until then its work is still filling these in. */
	if (conn->open) {
		strscpy(row->device, conn->path.device, sizeof(row->device));
		describe_terms(conn, values);
		describe_flow(conn, values);
		describe_wakeups(&conn->wakeups, values);
	}
	mutex_unlock(&conn->lock);
}

bool o2ib_next_conn_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	struct o2ib_conn *conn;
	bool found = false;

	while (!found && (conn = o2ib_conn_next(&place->major))) {
		found = net_eq(conn->iface->config.net, net);
		if (found)
			describe(conn, row);
		o2ib_conn_put(conn);
	}
	return found;
}
