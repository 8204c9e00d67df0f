// SPDX-License-Identifier: GPL-2.0
/* An operator's view of peers and connections, and the commands to end them. */
#include "peer.h"
#include "lnd/engine/conn/conn.h"

/* An idle peer is kept only for what it has learnt, and is not shown. */
static bool is_active(const struct o2ib_peer *peer)
{
	return !list_empty(&peer->conns) || !list_empty(&peer->waiting) || peer->dials;
}

static bool is_named(const struct o2ib_peer *peer, u64 nid)
{
	return nid == O2IB_NID_ANY || nid == peer->nid;
}

/* The counts are read without the connection's lock, as a glance at it. */
static void log_conn(const struct o2ib_conn *conn)
{
	const struct o2ib_credits *credits = &conn->credits;

	pr_info("  connection %u, %s, %s: version 0x%x, depth %u; credits: %u send, %u reserved, %u owed\n",
		conn->id, conn->dialled ? "dialled" : "accepted",
		conn->peer_link.confirmed ? "open" : "not yet open",
		conn->terms.version, conn->terms.depth,
		READ_ONCE(credits->send), READ_ONCE(credits->reserved), READ_ONCE(credits->owed));
}

void o2ib_log_peer(struct o2ib_iface *iface, u64 nid)
{
	struct o2ib_peer *peer;
	struct o2ib_conn *conn;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node) {
		if (peer->nid != nid)
			continue;
		pr_info("%s: peer %s: %s messages wait for a connection, %u attempts are due\n",
			O2IB_NID_TEXT(iface->self.nid), O2IB_NID_TEXT(nid),
			list_empty(&peer->waiting) ? "no" : "some", peer->dials);
		list_for_each_entry(conn, &peer->conns, peer_link.node)
			log_conn(conn);
	}
	mutex_unlock(&iface->lock);
}

/* Each returns -ENOENT past the last, or if nothing has the NID given. */

int o2ib_peer_at(struct o2ib_iface *iface, u32 index, u64 *nid, u32 *conns)
{
	struct o2ib_peer *peer;
	int err = -ENOENT;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node) {
		if (is_active(peer) && !index--) {
			*nid = peer->nid;
			*conns = o2ib_peer_count(peer);
			err = 0;
			break;
		}
	}
	mutex_unlock(&iface->lock);
	return err;
}

int o2ib_conn_at(struct o2ib_iface *iface, u32 index, u64 *nid, u32 *mtu)
{
	struct o2ib_peer *peer;
	struct o2ib_conn *conn;
	int err = -ENOENT;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node) {
		list_for_each_entry(conn, &peer->conns, peer_link.node) {
			if (conn->peer_link.confirmed && o2ib_conn_usable(conn) && !index--) {
				*nid = peer->nid;
				*mtu = conn->path.mtu;
				err = 0;
				goto unlock;
			}
		}
	}
unlock:
	mutex_unlock(&iface->lock);
	return err;
}

/* Attempts go on, and messages that have not left move to a new connection. */
int o2ib_disconnect(struct o2ib_iface *iface, u64 nid)
{
	int err = nid == O2IB_NID_ANY ? 0 : -ENOENT;
	struct o2ib_peer *peer;
	struct o2ib_conn *conn;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node) {
		if (!is_named(peer, nid))
			continue;
		list_for_each_entry(conn, &peer->conns, peer_link.node) {
			if (conn->peer_link.confirmed) {
				o2ib_conn_end(conn, O2IB_CAUSE_OPERATOR, -ECONNABORTED);
				err = 0;
			}
		}
	}
	mutex_unlock(&iface->lock);
	return err;
}

int o2ib_delete_peer(struct o2ib_iface *iface, u64 nid)
{
	struct o2ib_peer *peer;
	int err = -ENOENT;

	mutex_lock(&iface->lock);
	list_for_each_entry(peer, &iface->peers, node) {
		if (!is_named(peer, nid))
			continue;
		if (is_active(peer))
			err = 0;
		o2ib_peer_drop(peer, O2IB_CAUSE_DELETED, -EIO);
	}
	mutex_unlock(&iface->lock);
	return err;
}
