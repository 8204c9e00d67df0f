// SPDX-License-Identifier: GPL-2.0
/* The rows of interfaces and peers. */
#include "lnd/engine/conn/conn.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/conn/op.h"
#include "lnd/engine/peer/peer.h"
#include "rows.h"

static void describe_iface(struct o2ib_iface *iface, struct o2ib_row *row)
{
	const struct o2ib_iface_config *config = &iface->config;
	u64 *values = row->values;
	int cpu, i;

	row->nid = iface->self.nid;
	row->depth = config->depth;
	row->up = READ_ONCE(iface->up);
	values[O2IB_IFACE_STAMP] = iface->self.stamp;
	values[O2IB_IFACE_CREDIT_MARK] = config->credit_mark;
	values[O2IB_IFACE_CONCURRENT_SENDS] = config->concurrent_sends;
	values[O2IB_IFACE_TIMEOUT] = (u64)o2ib_timeout() * NSEC_PER_SEC;
	if (config->tos >= 0)
		values[O2IB_IFACE_TOS] = config->tos;

	mutex_lock(&iface->lock);
	strscpy(row->device, iface->device, sizeof(row->device));
	if (iface->device[0])
		values[O2IB_IFACE_PORT] = iface->port;
	values[O2IB_IFACE_LINK] = iface->link;
	values[O2IB_IFACE_LINK_AGE] = o2ib_ns_since(iface->link_changed);
	values[O2IB_IFACE_PEERS] = iface->npeers;
	if (iface->stopping)
		values[O2IB_IFACE_STOPPING] = o2ib_ns_since(iface->stopped);
	mutex_unlock(&iface->lock);

	for_each_possible_cpu(cpu)
		for (i = 0; i < O2IB_COUNTERS; i++)
			row->counters[i] += READ_ONCE(per_cpu_ptr(iface->counters, cpu)->values[i]);
}

bool o2ib_next_iface_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	struct o2ib_iface *iface = o2ib_iface_next(net, place->major + 1);

	if (!iface)
		return false;
	place->major = iface->id;
	describe_iface(iface, row);
	o2ib_iface_put(iface);
	return true;
}

static void describe_conns(const struct o2ib_peer *peer, struct o2ib_row *row)
{
	const struct o2ib_conn *conn;
	u64 *values = row->values;

	values[O2IB_PEER_OPEN] = 0;
	values[O2IB_PEER_CONNECTING] = 0;
	list_for_each_entry(conn, &peer->conns, peer_node) {
		o2ib_tally_read(&conn->tally, row->counters);
		values[conn->confirmed ? O2IB_PEER_OPEN : O2IB_PEER_CONNECTING]++;
		if (conn->confirmed)
			values[O2IB_PEER_SILENT] = min(values[O2IB_PEER_SILENT],
						       o2ib_ns_since(READ_ONCE(conn->last_heard)));
	}
	list_for_each_entry(conn, &peer->closing, closing_node)
		o2ib_tally_read(&conn->tally, row->counters);
}

static void describe_peer(const struct o2ib_peer *peer, struct o2ib_row *row)
{
	long pause = (long)(peer->not_before - jiffies);
	const struct list_head *node;
	u64 *values = row->values;

	row->nid = peer->iface->self.nid;
	values[O2IB_PEER_NID] = peer->nid;
	values[O2IB_PEER_WAITING] = 0;
	list_for_each(node, &peer->waiting)
		values[O2IB_PEER_WAITING]++;
	values[O2IB_PEER_BACKOFF] = jiffies64_to_nsecs(max(pause, 0L));
	values[O2IB_PEER_SETBACKS] = peer->setbacks;
	values[O2IB_PEER_SILENT] = o2ib_peer_silence(peer) ?: O2IB_UNKNOWN;
	values[O2IB_PEER_STAMP] = peer->stamp ?: O2IB_UNKNOWN;
	if (peer->old_stamp) {
		values[O2IB_PEER_OLD_STAMP] = peer->old_stamp;
		values[O2IB_PEER_RESTART_AGE] = o2ib_ns_since(peer->restarted);
	}
	if (peer->last_cause) {
		values[O2IB_PEER_LAST_CAUSE] = peer->last_cause;
		values[O2IB_PEER_CLOSE_AGE] = o2ib_ns_since(peer->closed);
	}
	values[O2IB_PEER_LAST_REJECT] = peer->last_reject ?: O2IB_UNKNOWN;
	o2ib_tally_read(&peer->tally, row->counters);
	describe_conns(peer, row);
}

/* Ids rise along the list. It is searched only if the last peer shown has gone. */
static struct o2ib_peer *peer_after(struct o2ib_iface *iface, const struct o2ib_place *place)
{
	struct o2ib_peer *peer = o2ib_peer_find(iface, place->nid);

	if (peer && peer->id == place->minor)
		return list_is_last(&peer->node, &iface->peers) ? NULL : list_next_entry(peer, node);
	list_for_each_entry(peer, &iface->peers, node)
		if (peer->id > place->minor)
			return peer;
	return NULL;
}

bool o2ib_next_peer_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	struct o2ib_iface *iface;
	bool found = false;

	while (!found && (iface = o2ib_iface_next(net, place->major))) {
		struct o2ib_peer *peer;

		if (iface->id != place->major)
			*place = (struct o2ib_place) { iface->id };
		mutex_lock(&iface->lock);
		peer = peer_after(iface, place);
		found = peer;
		if (found) {
			describe_peer(peer, row);
			*place = (struct o2ib_place) { iface->id, peer->id, peer->nid };
		} else {
			*place = (struct o2ib_place) { iface->id + 1 };
		}
		mutex_unlock(&iface->lock);
		o2ib_iface_put(iface);
	}
	return found;
}
