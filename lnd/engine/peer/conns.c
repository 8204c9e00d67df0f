// SPDX-License-Identifier: GPL-2.0
/* What a peer makes of a connection that is asked for, opens or ends. */
#include <rdma/rdma_cm.h>

#include "peer.h"
#include "lnd/engine/conn/conn.h"
#include "lnd/engine/conn/timer.h"
#include "lnd/engine/core/blame.h"
#include "lnd/engine/core/upward.h"
#include "lnd/params.h"

/* Both ends may dial their most at once. */
#define CONNS_MAX	(2 * O2IB_CONNS_PER_PEER_MAX + 2)

/* A real node calls from its NID's address. One that does not could claim NIDs without end. */
#define ALIASES_MAX	1024

/* For each connection wanted. It outlasts a peer's O2IB_RACES_MAX refusals. */
#define RETRIES_MAX	32

#define PAUSE_FIRST_MS	8U
#define PAUSE_MAX_MS	256U
#define LASTING		HZ
#define KEEP_IDLE	(24 * 3600UL * HZ)

/* Anybody can claim any NID, so those that never connect get less time and room. */
#define KEEP_STRANGER	(300UL * HZ)
#define STRANGERS_MAX	16384

static void keep_for(struct o2ib_peer *peer, unsigned long time)
{
	if (time_after(jiffies + time, peer->keep_until))
		peer->keep_until = jiffies + time;
}

static bool is_live(const struct o2ib_conn *conn)
{
	return !o2ib_conn_cause(conn);
}

static bool is_dialling(const struct o2ib_conn *conn)
{
	return conn->dialled && !conn->peer_link.confirmed;
}

static void trace_restart(const struct o2ib_peer *peer)
{
	struct o2ib_rec_restart rec = {
		.conn = o2ib_pair_record(peer->iface, peer->nid, 0, sizeof(rec)),
		.old_stamp = peer->old_stamp,
		.new_stamp = peer->stamp,
	};

	trace_o2ib_peer_restart(&rec);
}

static void learn_stamp(struct o2ib_peer *peer, u64 stamp)
{
	u64 known = peer->stamp;

	peer->stamp = stamp;
	if (!known || known == stamp)
		return;
	peer->old_stamp = known;
	peer->restarted = jiffies;
	o2ib_count(peer->iface, &peer->tally, O2IB_COUNT_RESTARTS, 1);
	trace_restart(peer);
}

/* End the connections to an earlier life of the peer. True if there were any. */
static bool end_stale(struct o2ib_peer *peer, u64 stamp, u16 version)
{
	struct o2ib_conn *conn;
	bool found = false;

	learn_stamp(peer, stamp);
	list_for_each_entry(conn, &peer->conns, peer_link.node) {
		if (!is_live(conn) || is_dialling(conn) ||
		    (conn->remote.stamp == stamp && conn->terms.version == version))
			continue;
		o2ib_conn_end(conn, O2IB_CAUSE_PEER_RESTARTED, -ESTALE);
		found = true;
	}
	return found;
}

static bool any_live(const struct o2ib_peer *peer, bool (*test)(const struct o2ib_conn *conn))
{
	const struct o2ib_conn *conn;

	list_for_each_entry(conn, &peer->conns, peer_link.node)
		if (is_live(conn) && test(conn))
			return true;
	return false;
}

static bool is_accepted(const struct o2ib_conn *conn)
{
	return !conn->dialled;
}

/* If our own attempt hangs, the peer must get its turn in the end. */
static bool wins_race(struct o2ib_peer *peer)
{
	return any_live(peer, is_dialling) &&
	       o2ib_loses_race(peer->nid, peer->iface->self.nid) &&
	       ++peer->races_won <= O2IB_RACES_MAX;
}

static bool is_alias(const struct o2ib_peer *peer, const struct rdma_cm_id *id)
{
	const struct sockaddr_in *from = (const void *)&id->route.addr.dst_addr;

	return ntohl(from->sin_addr.s_addr) != o2ib_nid_addr(peer->nid);
}

/*
 * A peer dials when it has no connection, or for more in the same round. So it
 * may have closed these unheard, and a reply sent on one would be lost.
 */
static void doubt_others(struct o2ib_peer *peer)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &peer->conns, peer_link.node) {
		if (!o2ib_conn_usable(conn))
			continue;
		WRITE_ONCE(conn->doubted, true);
		o2ib_conn_signal(conn, O2IB_SIGNAL_DOUBT);
	}
}

void o2ib_peer_start(struct o2ib_peer *peer, struct o2ib_conn *conn)
{
	lockdep_assert_held(&peer->iface->lock);
	conn->peer_link.peer = peer;
	conn->timing.standing = &peer->standing;
	list_add_tail_rcu(&conn->peer_link.node, &peer->conns);
	o2ib_conn_signal(conn, O2IB_SIGNAL_START);
}

static struct o2ib_verdict admit(struct o2ib_peer *peer, const struct o2ib_msg *req,
				 struct rdma_cm_id *id, u32 qp_num)
{
	bool alias = is_alias(peer, id);
	struct o2ib_conn *conn;

	if (end_stale(peer, req->src.stamp, req->terms.version))
		return o2ib_verdict(O2IB_REJ_CONN_STALE, O2IB_FAULT_RESTARTED);
	if (wins_race(peer))
		return o2ib_verdict(O2IB_REJ_CONN_RACE, O2IB_FAULT_NONE);
	if (o2ib_peer_count(peer) >= CONNS_MAX || (alias && peer->iface->aliases >= ALIASES_MAX))
		return o2ib_verdict(O2IB_REJ_NO_RESOURCES, O2IB_FAULT_CONN_LIMIT);
	conn = o2ib_conn_create(peer->iface, &req->src, &req->terms, id);
	if (!conn)
		return o2ib_verdict(O2IB_REJ_NO_RESOURCES, O2IB_FAULT_NONE);

	conn->features = o2ib_features_of(req);
	conn->path.peer_qp_num = qp_num;
	conn->peer_link.alias = alias;
	peer->iface->aliases += alias;
	peer->races_won = 0;
	peer->dials = 0;
	doubt_others(peer);
	o2ib_peer_start(peer, conn);
	return o2ib_verdict(O2IB_REJ_NONE, O2IB_FAULT_NONE);
}

/* Weigh a sound request against the peer's other connections. May take @id. */
struct o2ib_verdict o2ib_peer_admit(struct o2ib_iface *iface, const struct o2ib_msg *req,
				    struct rdma_cm_id *id, u32 qp_num)
{
	struct o2ib_verdict verdict = { .reason = O2IB_REJ_NO_RESOURCES };
	struct o2ib_peer *peer;

	mutex_lock(&iface->lock);
	peer = o2ib_peer_get(iface, req->src.nid);
	if (!IS_ERR(peer)) {
		verdict = admit(peer, req, id, qp_num);
		if (verdict.reason)
			o2ib_peer_wake(peer);
	}
	mutex_unlock(&iface->lock);
	return verdict;
}

static u32 strangers(const struct o2ib_iface *iface)
{
	return iface->npeers - iface->npeers_met;
}

/* Count a reject that is being sent to @nid, which may be anything, and keep a peer to show it. */
void o2ib_peer_remember_refusal(struct o2ib_iface *iface, u64 nid,
				enum o2ib_reject_reason reason)
{
	struct o2ib_tally *tally = NULL;
	struct o2ib_peer *peer;

	mutex_lock(&iface->lock);
	peer = o2ib_peer_find(iface, nid);
	if (!peer && nid >> 32 == iface->self.nid >> 32 && strangers(iface) < STRANGERS_MAX)
		peer = o2ib_peer_get(iface, nid);
	if (!IS_ERR_OR_NULL(peer)) {
		tally = &peer->tally;
		peer->last_reject = reason;
		keep_for(peer, KEEP_STRANGER);
		o2ib_peer_wake(peer);
	}
	o2ib_count(iface, tally, O2IB_COUNT_REJECTS_SENT, 1);
	o2ib_count(iface, tally, O2IB_COUNT_RACES, reason == O2IB_REJ_CONN_RACE);
	mutex_unlock(&iface->lock);
}

void o2ib_peer_conn_opened(struct o2ib_conn *conn)
{
	struct o2ib_peer *peer = conn->peer_link.peer;

	mutex_lock(&conn->iface->lock);
	conn->peer_link.confirmed = true;
	conn->iface->npeers_met += !peer->met;
	peer->met = true;
	if (is_live(conn))
		end_stale(peer, conn->remote.stamp, conn->terms.version);
	peer->races_won = 0;
	peer->logged = 0;
	o2ib_peer_wake(peer);
	mutex_unlock(&conn->iface->lock);
}

/* The first setback costs no time; each further one doubles the pause. */
static void pause_dialling(struct o2ib_peer *peer)
{
	u32 ms = peer->setbacks ? PAUSE_FIRST_MS << min(peer->setbacks - 1, 8U) : 0;

	peer->setbacks++;
	peer->not_before = jiffies + msecs_to_jiffies(min(ms, PAUSE_MAX_MS));
}

/* Replace an attempt, unless the peer's own call has been accepted. */
static void redial(struct o2ib_peer *peer)
{
	if (!any_live(peer, is_accepted))
		peer->dials++;
}

/* Returns true if the reject is no failure: a retry, or the peer's own call, follows. */
static bool retry(struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	struct o2ib_offer offer = { .terms = conn->terms, .stamp = conn->remote.stamp };
	u32 attempts = o2ib_peer_count(peer) + peer->dials + 1;

	if (o2ib_conn_cause(conn) != O2IB_CAUSE_REJECTED || peer->iface->stopping ||
	    !o2ib_offer_amend(&offer, &conn->handshake.reject, peer->iface->config.depth) ||
	    ++peer->retries > RETRIES_MAX * attempts)
		return false;

	peer->offer = offer;
	redial(peer);
	return true;
}

/* Returns true if an attempt that got no answer is followed by another. */
static bool call_again(struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	if (o2ib_conn_cause(conn) != O2IB_CAUSE_NO_HANDSHAKE || !is_dialling(conn) ||
	    list_empty(&peer->waiting) || !o2ib_timer_allows_second_call(peer->round_began))
		return false;
	redial(peer);
	return true;
}

/* Returns true if @conn was the last hope, and the fault is not ours. */
static bool failed(struct o2ib_peer *peer, struct o2ib_conn *conn)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);
	bool last = list_empty(&peer->conns) && !peer->dials;

	if (last && is_dialling(conn) && cause != O2IB_CAUSE_DELETED)
		o2ib_peer_fail(peer, cause, o2ib_conn_error(conn),
			       o2ib_blame_undelivered(peer->iface, cause, conn->started));
	if (o2ib_cause_is_orderly(cause))
		return false;

	o2ib_conn_count(conn,
			conn->peer_link.confirmed ? O2IB_COUNT_LOST : O2IB_COUNT_FAILED_ATTEMPTS, 1);
	if (peer->logged != conn->ending)
		o2ib_log_close(conn);
	peer->logged = conn->ending;
	return last && (conn->dialled || conn->peer_link.confirmed) &&
	       cause != O2IB_CAUSE_PEER_RESTARTED && !o2ib_cause_is_local(peer->iface, cause);
}

/* Connecting again often costs a reject, which must not hide the fault that led to it. */
static void note_close(struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn), last = peer->last_cause;

	if (cause == O2IB_CAUSE_REJECTED) {
		peer->last_reject = conn->handshake.reject.reason;
		if (conn->peer_link.retried && last && last != cause && !o2ib_cause_is_orderly(last))
			return;
	}
	peer->last_cause = cause;
	peer->closed = jiffies;
}

/* When loss breaks a connection, one end sees only that the other has closed it. */
static void note_break(struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	enum o2ib_cause cause = o2ib_conn_cause(conn);

	if (!conn->open || (cause != O2IB_CAUSE_TRANSPORT && cause != O2IB_CAUSE_TIMEOUT &&
			    cause != O2IB_CAUSE_PEER_CLOSED))
		return;
	spin_lock(&peer->iface->census_lock);
	o2ib_pace_broke(&peer->standing, jiffies);
	spin_unlock(&peer->iface->census_lock);
}

/* The first step of teardown, so that a new connection need not wait for it. */
void o2ib_peer_conn_ended(struct o2ib_conn *conn)
{
	struct o2ib_iface *iface = conn->iface;
	struct o2ib_peer *peer = conn->peer_link.peer;
	time64_t last_heard;
	bool down = false;

	mutex_lock(&iface->lock);
	list_del_rcu(&conn->peer_link.node);
	list_add(&conn->peer_link.closing_node, &peer->closing);
	if (conn->peer_link.confirmed)
		peer->last_heard = ktime_get_seconds() - (long)(jiffies - conn->rq.last_heard) / HZ;
	if (o2ib_conn_cause(conn) != O2IB_CAUSE_DELETED)
		keep_for(peer, conn->dialled || conn->peer_link.confirmed ? KEEP_IDLE : KEEP_STRANGER);
	if (conn->peer_link.confirmed && time_after(jiffies, conn->started + LASTING))
		peer->setbacks = 0;
	else if (conn->dialled)
		pause_dialling(peer);
	conn->peer_link.retried = retry(peer, conn) || call_again(peer, conn);
	note_close(peer, conn);
	note_break(peer, conn);
	if (!conn->peer_link.retried)
		down = failed(peer, conn);
	last_heard = peer->last_heard;
	o2ib_peer_wake(peer);
	mutex_unlock(&iface->lock);

	if (down && iface->config.ops->peer_down)
		iface->config.ops->peer_down(iface->config.owner, conn->remote.nid, last_heard);
}

/* The last step, when there is nothing more to count. */
void o2ib_peer_conn_gone(struct o2ib_conn *conn)
{
	struct o2ib_peer *peer = conn->peer_link.peer;

	mutex_lock(&conn->iface->lock);
	list_del(&conn->peer_link.closing_node);
	conn->peer_link.peer = NULL;
	conn->iface->aliases -= conn->peer_link.alias;
	o2ib_tally_merge(&peer->tally, &conn->tally);
	o2ib_peer_wake(peer);
	mutex_unlock(&conn->iface->lock);
}

/*
 * An open connection may outlive a flap. An attempt has sent no message yet, so
 * ending it frees those for another rail. It would also be slow to notice the
 * link's return: the CM repeats a lost request only after 4 s or more.
 */
void o2ib_peers_link_down(struct o2ib_iface *iface)
{
	struct o2ib_peer *peer;
	struct o2ib_conn *conn;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node)
		list_for_each_entry(conn, &peer->conns, peer_link.node)
			if (is_dialling(conn))
				o2ib_conn_end(conn, O2IB_CAUSE_LINK_DOWN, -ENETDOWN);
	mutex_unlock(&iface->lock);
}
