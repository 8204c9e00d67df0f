// SPDX-License-Identifier: GPL-2.0
/* Finding a peer's connection for a message, and the work that runs while it has none. */
#include <linux/rhashtable.h>

#include "peer.h"
#include "lnd/engine/conn/conn.h"
#include "lnd/engine/conn/op.h"
#include "lnd/engine/conn/send.h"
#include "lnd/engine/core/blame.h"
#include "lnd/engine/core/reserve.h"
#include "lnd/engine/core/upward.h"
#include "lnd/engine/mem/buffer.h"
#include "lnd/params.h"

/* With more peers than this, one that is idle is forgotten at once. */
#define PEERS_KEPT	262144

/* The default would call memcmp() for each message. */
static __always_inline int o2ib_peer_differs(struct rhashtable_compare_arg *arg, const void *peer)
{
	return ((const struct o2ib_peer *)peer)->nid != *(const u64 *)arg->key;
}

static const struct rhashtable_params table_params = {
	.obj_cmpfn = o2ib_peer_differs,
	.head_offset = offsetof(struct o2ib_peer, hash),
	.key_offset = offsetof(struct o2ib_peer, nid),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

int o2ib_peers_init(struct o2ib_iface *iface)
{
	return rhashtable_init(&iface->table, &table_params);
}

/* Take the usable connections in turn, doubted ones last. Their ids rise along the list. */
static __always_inline struct o2ib_conn *next_conn(struct o2ib_peer *peer)
{
	struct o2ib_conn *conn, *chosen = NULL, *doubted = NULL;
	u32 last = READ_ONCE(peer->last_used);

	list_for_each_entry_rcu(conn, &peer->conns, peer_link.node,
				lockdep_is_held(&peer->iface->lock)) {
		if (!o2ib_conn_usable(conn))
			continue;
		if (READ_ONCE(conn->doubted)) {
			doubted = conn;
			continue;
		}
		if (!chosen || conn->id > last)
			chosen = conn;
		if (conn->id > last)
			break;
	}
	if (chosen && chosen->id != last)
		WRITE_ONCE(peer->last_used, chosen->id);
	return chosen ?: doubted;
}

/* A reference to the connection whose turn it is, or NULL. */
static __always_inline struct o2ib_conn *conn_for(struct o2ib_iface *iface, u64 nid)
{
	struct o2ib_conn *conn = NULL;
	struct o2ib_peer *peer;

	rcu_read_lock();
	peer = rhashtable_lookup(&iface->table, &nid, table_params);
	if (peer)
		conn = next_conn(peer);
	if (conn && !kref_get_unless_zero(&conn->ref))
		conn = NULL;
	rcu_read_unlock();
	return conn;
}

/* In the order in which they expire. One from a closed connection can precede the last. */
static void add_waiting(struct o2ib_peer *peer, struct o2ib_op *op)
{
	struct o2ib_op *older;

	list_for_each_entry_reverse(older, &peer->waiting, node) {
		if (time_before_eq(older->deadline, op->deadline)) {
			list_add(&op->node, &older->node);
			return;
		}
	}
	list_add(&op->node, &peer->waiting);
}

static noinline void await_connection(u64 nid, struct o2ib_op *op)
{
	struct o2ib_iface *iface = op->iface;
	struct o2ib_alloc_scope scope;
	struct o2ib_peer *peer;

	o2ib_stage_enter_alone(op, O2IB_STAGE_CONNECTION);
	/* Once @op can end, its user may stop @iface, whose lock is still in use. */
	o2ib_iface_get(iface);
	mutex_lock(&iface->lock);
	scope = o2ib_scope_enter(o2ib_memory_is_short());
	peer = o2ib_peer_get(iface, nid);
	o2ib_scope_leave(scope);
	if (IS_ERR(peer)) {
		o2ib_op_fail(op, (int)PTR_ERR(peer), O2IB_BLAME_LOCAL_DROPPED);
		o2ib_op_finish(op, NULL);
	} else {
		add_waiting(peer, op);
		o2ib_peer_wake(peer);
	}
	mutex_unlock(&iface->lock);
	o2ib_iface_put(iface);
}

/* Takes over @op, and the reference to @conn if there is one. */
static __always_inline void submit(struct o2ib_conn *conn, u64 nid, struct o2ib_op *op)
{
	if (!conn || !o2ib_send_submit(conn, op))
		await_connection(nid, op);
	if (conn)
		o2ib_conn_put(conn);
}

/* Takes @op over: it is sent, or waits for a connection, or fails. */
void o2ib_peer_submit(u64 nid, struct o2ib_op *op)
{
	submit(conn_for(op->iface, nid), nid, op);
}

static __always_inline int begin(struct o2ib_iface *iface, u64 nid, u8 type,
				 const struct o2ib_lnet_header *header, const struct o2ib_buf *buf,
				 struct o2ib_token token)
{
	struct o2ib_conn *conn;
	struct o2ib_op *op;

	if (buf->len > O2IB_PAYLOAD_MAX)
		return -EMSGSIZE;
	conn = conn_for(iface, nid);
	op = o2ib_op_create(iface, conn ? conn->sched : o2ib_iface_sched(iface, nid), nid, type, buf,
			    token);
	if (!op) {
		if (conn)
			o2ib_conn_put(conn);
		return -ENOMEM;
	}
	op->header = *header;
	submit(conn, nid, op);
	return 0;
}

/* Send @header with @payload, which may be empty. */
int o2ib_put(struct o2ib_iface *iface, u64 nid, const struct o2ib_lnet_header *header,
	     const struct o2ib_buf *payload, struct o2ib_token token)
{
	u8 type = o2ib_buf_fits_message(payload) ? O2IB_MSG_IMMEDIATE : O2IB_MSG_PUT_REQ;

	return begin(iface, nid, type, header, payload, token);
}
EXPORT_SYMBOL_GPL(o2ib_put);

/* Send @header, and have the peer write its answer straight into @sink. */
int o2ib_get(struct o2ib_iface *iface, u64 nid, const struct o2ib_lnet_header *header,
	     const struct o2ib_buf *sink, struct o2ib_token token)
{
	if (!sink->len)
		return -EINVAL;
	return begin(iface, nid, O2IB_MSG_GET_REQ, header, sink, token);
}
EXPORT_SYMBOL_GPL(o2ib_get);

/* On a connection, whose rows the tools sample. Any will do, as they add them up. */
void o2ib_count_backlog(struct o2ib_iface *iface, u64 nid)
{
	struct o2ib_conn *conn = NULL;
	struct o2ib_peer *peer;

	rcu_read_lock();
	peer = rhashtable_lookup(&iface->table, &nid, table_params);
	if (peer)
		conn = list_first_or_null_rcu(&peer->conns, struct o2ib_conn, peer_link.node);
	if (conn)
		o2ib_conn_count(conn, O2IB_COUNT_LNET_BACKLOG, 1);
	rcu_read_unlock();
}

void o2ib_peer_wake(struct o2ib_peer *peer)
{
	lockdep_assert_held(&peer->iface->lock);
	mod_delayed_work(o2ib_peer_wq, &peer->work, 0);
}

u32 o2ib_peer_count(const struct o2ib_peer *peer)
{
	const struct o2ib_conn *conn;
	u32 count = 0;

	list_for_each_entry(conn, &peer->conns, peer_link.node)
		count++;
	return count;
}

/* Nanoseconds since a connection that has ended last heard from it; 0 if none did. */
u64 o2ib_peer_silence(const struct o2ib_peer *peer)
{
	return peer->last_heard ? (ktime_get_seconds() - peer->last_heard) * NSEC_PER_SEC ?: 1 : 0;
}

/* Fail the messages that wait for a connection. */
void o2ib_peer_fail(struct o2ib_peer *peer, enum o2ib_cause cause, int err, enum o2ib_blame blame)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->waiting, node) {
		op->progress.rec.cause = cause;
		o2ib_op_fail(op, err, blame);
		o2ib_op_finish(op, &peer->tally);
	}
}

static void trace_timeout(const struct o2ib_peer *peer, const struct o2ib_op *op)
{
	struct o2ib_rec_timeout rec = {
		.conn = o2ib_pair_record(peer->iface, peer->nid, 0, sizeof(rec)),
		.silent_ns = o2ib_peer_silence(peer),
	};

	o2ib_op_trace_timeout(&rec, op);
}

/* It is no fault of the peer's if its call has yet to be accepted. */
static enum o2ib_cause why_unconnected(const struct o2ib_peer *peer)
{
	const struct o2ib_conn *conn;

	list_for_each_entry(conn, &peer->conns, peer_link.node)
		if (!conn->dialled && !READ_ONCE(conn->handshake.begun))
			return O2IB_CAUSE_NO_RESOURCES;
	return O2IB_CAUSE_NO_HANDSHAKE;
}

static void expire(struct o2ib_peer *peer)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->waiting, node) {
		if (time_before(jiffies, op->deadline))
			break;
		o2ib_count(peer->iface, &peer->tally, O2IB_COUNT_TIMEOUTS, 1);
		trace_timeout(peer, op);
		op->progress.rec.cause = O2IB_CAUSE_TIMEOUT;
		o2ib_op_fail(op, -ETIMEDOUT,
			     o2ib_blame_undelivered(peer->iface, why_unconnected(peer), op->born));
		o2ib_op_finish(op, &peer->tally);
	}
}

/* Lost connections are not replaced until all are gone and one is needed. */
static void begin_round(struct o2ib_peer *peer)
{
	const struct o2ib_iface_config *config = &peer->iface->config;
	u32 wanted = config->ops->conns_per_peer ? config->ops->conns_per_peer(config->owner) :
						   o2ib_params.conns_per_peer;

	peer->dials = clamp_t(u32, wanted, 1, O2IB_CONNS_PER_PEER_MAX);
	peer->retries = 0;
	peer->round_began = jiffies;
	o2ib_offer_renew(&peer->offer, config->depth);
}

static void dial(struct o2ib_peer *peer)
{
	struct o2ib_end remote = { .nid = peer->nid, .stamp = peer->offer.stamp };
	/* It takes little, and a wait would hold the interface's lock against all other attempts. */
	struct o2ib_alloc_scope scope = o2ib_scope_enter(true);

	for (; peer->dials; peer->dials--) {
		struct o2ib_conn *conn;

		conn = o2ib_conn_create(peer->iface, &remote, &peer->offer.terms, NULL);
		if (conn)
			o2ib_peer_start(peer, conn);
	}
	o2ib_scope_leave(scope);
	if (list_empty(&peer->conns))
		o2ib_peer_fail(peer, O2IB_CAUSE_NO_RESOURCES, -ENOMEM, O2IB_BLAME_LOCAL_DROPPED);
}

/* Set the work's next run. Returns false if the peer is no longer needed. */
static bool plan_next(struct o2ib_peer *peer)
{
	struct o2ib_op *op = list_first_entry_or_null(&peer->waiting, struct o2ib_op, node);
	unsigned long now = jiffies;
	unsigned long when;

	if (peer->dials && (!op || time_before(peer->not_before, op->deadline)))
		when = peer->not_before;
	else if (op)
		when = op->deadline;
	else if (!list_empty(&peer->conns) || !list_empty(&peer->closing))
		return true;
	else if (time_before(now, peer->keep_until) && !peer->iface->stopping &&
		 peer->iface->npeers <= PEERS_KEPT)
		when = peer->keep_until;
	else
		return false;

	mod_delayed_work(o2ib_peer_wq, &peer->work, time_after(when, now) ? when - now : 0);
	return true;
}

static void forget(struct o2ib_peer *peer)
{
	/* Others queue the work only under the lock, and cannot find it now. */
	rhashtable_remove_fast(&peer->iface->table, &peer->hash, table_params);
	list_del(&peer->node);
	peer->iface->npeers--;
	peer->iface->npeers_met -= peer->met;
	cancel_delayed_work(&peer->work);
	kfree_rcu(peer, rcu);
}

static void o2ib_peer_work(struct work_struct *work)
{
	struct o2ib_peer *peer = container_of(work, struct o2ib_peer, work.work);
	struct o2ib_iface *iface = peer->iface;
	struct o2ib_op *op, *next;
	u64 nid = peer->nid;
	LIST_HEAD(ready);
	bool needed;

	mutex_lock(&iface->lock);
	expire(peer);
	if (next_conn(peer))
		list_splice_init(&peer->waiting, &ready);
	if (!list_empty(&peer->waiting) && list_empty(&peer->conns) && !peer->dials)
		begin_round(peer);
	if (peer->dials && time_after_eq(jiffies, peer->not_before))
		dial(peer);
	needed = plan_next(peer);
	if (!needed)
		forget(peer);
	mutex_unlock(&iface->lock);

	list_for_each_entry_safe(op, next, &ready, node) {
		list_del_init(&op->node);
		o2ib_peer_submit(nid, op);
	}
	if (!needed)
		o2ib_iface_put(iface);
}

struct o2ib_peer *o2ib_peer_find(struct o2ib_iface *iface, u64 nid)
{
	lockdep_assert_held(&iface->lock);
	return rhashtable_lookup_fast(&iface->table, &nid, table_params);
}

/* Find or make a peer. The caller must give it a connection, or wake it. */
struct o2ib_peer *o2ib_peer_get(struct o2ib_iface *iface, u64 nid)
{
	struct o2ib_peer *peer;

	lockdep_assert_held(&iface->lock);
	if (iface->stopping)
		return ERR_PTR(-ESHUTDOWN);
	peer = o2ib_peer_find(iface, nid);
	if (peer)
		return peer;

	peer = kzalloc(sizeof(*peer), GFP_NOIO);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->nid = nid;
	peer->iface = iface;
	peer->not_before = jiffies;
	peer->keep_until = jiffies;
	INIT_LIST_HEAD(&peer->conns);
	INIT_LIST_HEAD(&peer->closing);
	INIT_LIST_HEAD(&peer->waiting);
	INIT_DELAYED_WORK(&peer->work, o2ib_peer_work);
	if (rhashtable_insert_fast(&iface->table, &peer->hash, table_params)) {
		kfree(peer);
		return ERR_PTR(-ENOMEM);
	}
	peer->id = ++iface->last_peer_id;
	list_add_tail(&peer->node, &iface->peers);
	iface->npeers++;
	o2ib_iface_get(iface);
	return peer;
}

static void end_conns(struct o2ib_peer *peer, enum o2ib_cause cause, int err)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &peer->conns, peer_link.node)
		o2ib_conn_end(conn, cause, err);
}

/* The address is on another device now. The CM says so only for a bond. */
void o2ib_peers_moved(struct o2ib_iface *iface)
{
	struct o2ib_peer *peer;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node)
		end_conns(peer, O2IB_CAUSE_ADDR_CHANGE, -ENETRESET);
	mutex_unlock(&iface->lock);
}

/* End all that @peer has, and forget what it learnt. */
void o2ib_peer_drop(struct o2ib_peer *peer, enum o2ib_cause cause, int err)
{
	end_conns(peer, cause, err);
	o2ib_peer_fail(peer, cause, err, o2ib_blame_undelivered(peer->iface, cause, jiffies));
	peer->dials = 0;
	peer->offer.stamp = 0;
	peer->keep_until = jiffies;
	o2ib_peer_wake(peer);
}

void o2ib_peers_stop(struct o2ib_iface *iface)
{
	struct o2ib_peer *peer;

	mutex_lock(&iface->lock);
	if (!iface->stopping)
		iface->stopped = jiffies;
	iface->stopping = true;
	list_for_each_entry(peer, &iface->peers, node)
		o2ib_peer_drop(peer, O2IB_CAUSE_SHUTDOWN, -ESHUTDOWN);
	mutex_unlock(&iface->lock);
}
