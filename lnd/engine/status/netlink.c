// SPDX-License-Identifier: GPL-2.0
/* The engine's objects, as the rows of lnd/o2ib_netlink.h. */
#include <linux/module.h>
#include <net/genetlink.h>
#include <net/net_namespace.h>
#include <net/sock.h>

#include "netlink.h"
#include "lnd/engine/conn/conn.h"
#include "lnd/engine/conn/op.h"
#include "lnd/engine/conn/send.h"
#include "lnd/engine/conn/srq.h"
#include "lnd/engine/mem/device.h"
#include "lnd/engine/mem/pool.h"
#include "lnd/engine/peer/peer.h"
#include "lnd/params.h"

/* It comes with unknown values, and all else 0. */
struct o2ib_row {
	u64 nid;			/* or 0 */
	u32 depth;			/* if 0, there is no @up either */
	bool up;
	char device[O2IB_DEVICE_NAME_SIZE];
	u64 values[O2IB_CONN_VALUE_COUNT];
	u64 counters[O2IB_COUNTERS];
};

/* Where a walk has got to, from zeroes. It holds nothing, so objects may come and go. */
struct o2ib_place {
	unsigned long major;
	unsigned long minor;
	u64 nid;
};

/* Interfaces and peers */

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
	values[O2IB_IFACE_MTU] = READ_ONCE(iface->port_mtu) ?: O2IB_UNKNOWN;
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

static bool o2ib_next_iface_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	struct o2ib_iface *iface = o2ib_iface_next(net, place->major + 1);

	if (!iface)
		return false;
	place->major = iface->id;
	describe_iface(iface, row);
	o2ib_iface_put(iface);
	return true;
}

/* A reference to the interface of the next of its @rows, whose index goes to @index. */
static struct o2ib_iface *next_part(struct net *net, struct o2ib_place *place, u32 rows, u32 *index)
{
	struct o2ib_iface *iface = o2ib_iface_next(net, place->major);

	if (!iface)
		return NULL;
	*index = iface->id == place->major ? place->minor : 0;
	*place = *index + 1 < rows ? (struct o2ib_place) { iface->id, *index + 1 } :
				     (struct o2ib_place) { iface->id + 1 };
	return iface;
}

static bool o2ib_next_service_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	u64 *values = row->values;
	struct o2ib_iface *iface;
	u32 service;
	int cpu;

	iface = next_part(net, place, O2IB_SERVICE_COUNT, &service);
	if (!iface)
		return false;
	row->nid = iface->self.nid;
	memset(values, 0, sizeof(row->values));
	values[O2IB_SERVICE_NAME] = service;
	for_each_possible_cpu(cpu) {
		const struct o2ib_flow *flows = per_cpu_ptr(iface->counters, cpu)->services[service];

		values[O2IB_SERVICE_RECEIVED] += READ_ONCE(flows[false].messages);
		values[O2IB_SERVICE_RECEIVED_BYTES] += READ_ONCE(flows[false].bytes);
		values[O2IB_SERVICE_SENT] += READ_ONCE(flows[true].messages);
		values[O2IB_SERVICE_SENT_BYTES] += READ_ONCE(flows[true].bytes);
	}
	o2ib_iface_put(iface);
	return true;
}

static bool o2ib_next_latency_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	u64 *values = row->values, *buckets = values + O2IB_LATENCY_VALUE_COUNT;
	struct o2ib_iface *iface;
	int cpu, i;
	u32 stage;

	BUILD_BUG_ON(O2IB_LATENCY_VALUE_COUNT + O2IB_LATENCY_BUCKETS > ARRAY_SIZE(row->values));
	iface = next_part(net, place, O2IB_STAGE_COUNT + 1, &stage);
	if (!iface)
		return false;
	row->nid = iface->self.nid;
	memset(values, 0, sizeof(row->values));
	values[O2IB_LATENCY_STAGE] = stage < O2IB_STAGE_COUNT ? stage : O2IB_UNKNOWN;
	for_each_possible_cpu(cpu) {
		const struct o2ib_histogram *part = &per_cpu_ptr(iface->counters, cpu)->latencies[stage];

		values[O2IB_LATENCY_SUM] += READ_ONCE(part->sum_ns);
		for (i = 0; i < ARRAY_SIZE(part->buckets); i++)
			buckets[min(i, O2IB_LATENCY_BUCKETS - 1)] += READ_ONCE(part->buckets[i]);
	}
	o2ib_iface_put(iface);
	return true;
}

/*
 * Of a peer's connections, the worst, or else the latest. The connection's lock is not to be
 * had under the interface's, so the figures may be of two windows in a row.
 */
static void describe_pace(const struct o2ib_timing *timing, u64 *values)
{
	const struct o2ib_pace_view *view = &timing->pacer.view;
	u64 pace = READ_ONCE(view->pace), shown = values[O2IB_PEER_PACE];
	u32 seen = READ_ONCE(view->seen);
	u64 age = jiffies64_to_nsecs((u32)jiffies - seen);

	if (shown != O2IB_UNKNOWN &&
	    (pace < shown || (pace == shown && age > values[O2IB_PEER_PACE_AGE])))
		return;
	values[O2IB_PEER_PACE] = pace;
	values[O2IB_PEER_PACE_AGE] = age;
	values[O2IB_PEER_ACK] = READ_ONCE(view->ack_ns) ?: O2IB_UNKNOWN;
	values[O2IB_PEER_USUAL_ACK] = READ_ONCE(view->usual_ns) ?: O2IB_UNKNOWN;
	values[O2IB_PEER_STALLS] = READ_ONCE(view->stalls);
	values[O2IB_PEER_LONGEST_STALL] = jiffies64_to_nsecs(READ_ONCE(view->longest));
	values[O2IB_PEER_ALONE] = READ_ONCE(view->alone);
	values[O2IB_PEER_SOFTWARE] = timing->software;
}

static void describe_conns(const struct o2ib_peer *peer, struct o2ib_row *row)
{
	const struct o2ib_conn *conn;
	u64 *values = row->values;

	values[O2IB_PEER_OPEN] = 0;
	values[O2IB_PEER_CONNECTING] = 0;
	list_for_each_entry(conn, &peer->conns, peer_link.node) {
		o2ib_tally_read(&conn->tally, row->counters);
		values[conn->peer_link.confirmed ? O2IB_PEER_OPEN : O2IB_PEER_CONNECTING]++;
		if (!conn->peer_link.confirmed)
			continue;
		values[O2IB_PEER_SILENT] = min(values[O2IB_PEER_SILENT],
					       o2ib_ns_since(READ_ONCE(conn->rq.last_heard)));
		describe_pace(&conn->timing, values);
	}
	list_for_each_entry(conn, &peer->closing, peer_link.closing_node)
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

static bool o2ib_next_peer_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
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

/* Connections */

/* What mlx5 spends: on an entry, on each 64 bytes of the queue, which is a power of 2; and on a CQ's. */
#define WQE_BYTES(sge)	ALIGN(132 + 16 * (sge), 64)
#define SHADOW_BYTES	20
#define RECV_WQE_BYTES	24
#define CQE_BYTES	64

#define RECEIVE_BYTES	(sizeof(struct o2ib_rx) + O2IB_MSG_SIZE)
#define SLOT_BYTES	(sizeof(struct o2ib_slot) + O2IB_MSG_SIZE)

static u64 queue_bytes(const struct o2ib_queues *queues, bool shares)
{
	u64 send = roundup_pow_of_two((unsigned long)queues->send * WQE_BYTES(queues->sge));

	return send + send / 64 * SHADOW_BYTES + (u64)queues->cq * CQE_BYTES +
	       (shares ? 0 : roundup_pow_of_two(queues->recv) * RECV_WQE_BYTES);
}

static void describe_terms(const struct o2ib_conn *conn, u64 *values)
{
	bool shares = conn->rq.shares;

	values[O2IB_CONN_VERSION] = conn->terms.version;
	values[O2IB_CONN_DEPTH] = conn->terms.depth;
	values[O2IB_CONN_FRAGS] = conn->terms.frags;
	values[O2IB_CONN_FEATURES] = conn->features;
	values[O2IB_CONN_MTU] = conn->path.mtu ?: O2IB_UNKNOWN;
	values[O2IB_CONN_TOS] = conn->path.knows_tos ? conn->path.tos : O2IB_UNKNOWN;
	values[O2IB_CONN_PORT] = conn->path.port;
	values[O2IB_CONN_QP] = conn->path.qp_num;
	values[O2IB_CONN_PEER_QP] = conn->path.peer_qp_num ?: O2IB_UNKNOWN;
	values[O2IB_CONN_PARTITION] = conn->sched->partition;
	values[O2IB_CONN_VECTOR] = conn->cq_link.vector;
	values[O2IB_CONN_SEND_QUEUE] = conn->queues.send;
	values[O2IB_CONN_RECV_QUEUE] = conn->queues.recv;
	values[O2IB_CONN_SHARES] = shares;
	values[O2IB_CONN_QUEUE_BYTES] = queue_bytes(&conn->queues, shares);
	values[O2IB_CONN_BYTES] = sizeof(*conn) +
				  2 * conn->terms.depth * sizeof(*conn->cookies.ops) +
				  (shares ? 0 : conn->rq.count * RECEIVE_BYTES);
}

static void describe_flow(struct o2ib_conn *conn, u64 *values)
{
	const struct o2ib_op *op = list_first_entry_or_null(&conn->ops, struct o2ib_op, conn_node);

	values[O2IB_CONN_SILENT] = o2ib_ns_since(conn->rq.last_heard);
	values[O2IB_CONN_SEND_CREDITS] = conn->credits.send;
	values[O2IB_CONN_RESERVED_CREDITS] = conn->credits.reserved;
	values[O2IB_CONN_OWED_CREDITS] = conn->credits.owed;
	if (conn->sq.shortage != O2IB_SHORT_NONE) {
		values[O2IB_CONN_SHORTAGE] = conn->sq.shortage;
		values[O2IB_CONN_SHORTAGE_AGE] = ktime_get_ns() - conn->sq.short_since_ns;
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
	values[O2IB_CONN_HELD] = atomic_read(&conn->rq.held);
	if (values[O2IB_CONN_HELD])
		values[O2IB_CONN_HELD_AGE] = o2ib_ns_since(READ_ONCE(conn->rq.held_since));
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

static void describe_conn(struct o2ib_conn *conn, struct o2ib_row *row)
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
		describe_wakeups(&conn->serve.wakeups, values);
	}
	mutex_unlock(&conn->lock);
}

static bool o2ib_next_conn_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	struct o2ib_conn *conn;
	bool found = false;

	while (!found && (conn = o2ib_conn_next(&place->major))) {
		found = net_eq(conn->iface->config.net, net);
		if (found)
			describe_conn(conn, row);
		o2ib_conn_put(conn);
	}
	return found;
}

/* Devices and their pools */

/* A region's page list, and what a provider commonly keeps beside it. */
#define REGION_BYTES(pages)	(8 * (pages) + 512)

struct search {
	unsigned long skip;
	struct o2ib_row *row;
};

/* Making a CQ takes the device's time, which a reader should not wait for. */
static u64 receives_posted(struct o2ib_cqs *set)
{
	const struct o2ib_cq *cq;
	u64 posted = 0;

	if (!mutex_trylock(&set->lock))
		return O2IB_UNKNOWN;
	list_for_each_entry(cq, &set->list, node)
		posted += cq->srq ? atomic_read(&cq->srq->posted) : 0;
	mutex_unlock(&set->lock);
	return posted;
}

static void describe_buffers(struct o2ib_pool *pool, u64 *values)
{
	u64 posted = receives_posted(&pool->cqs), taken = READ_ONCE(pool->receives.in_use);

	values[O2IB_POOL_SENDS] = READ_ONCE(pool->sends.size);
	values[O2IB_POOL_SENDS_IN_USE] = READ_ONCE(pool->sends.in_use);
	values[O2IB_POOL_RECEIVES] = READ_ONCE(pool->receives.size);
	values[O2IB_POOL_RECEIVES_POSTED] = posted;
	values[O2IB_POOL_RECEIVES_IN_USE] = posted == O2IB_UNKNOWN ? posted :
								     taken - min(posted, taken);
	values[O2IB_POOL_BYTES] += values[O2IB_POOL_SENDS] * SLOT_BYTES +
				   values[O2IB_POOL_RECEIVES] * RECEIVE_BYTES;
}

static void describe_pool(const struct o2ib_dev *dev, const struct o2ib_pool_history *history,
			  struct o2ib_row *row)
{
	struct o2ib_pool *pool = history->pool;
	const struct list_head *node;
	u64 *values = row->values;

	strscpy(row->device, dev->ib->name, sizeof(row->device));
	memset(values, 0, O2IB_POOL_VALUE_COUNT * sizeof(*values));
	values[O2IB_POOL_PARTITION] = history->partition;
	values[O2IB_POOL_PEAK] = READ_ONCE(history->peak);
	values[O2IB_POOL_WAITS] = atomic_long_read(&history->waits);
	values[O2IB_POOL_GROWN] = atomic_long_read(&history->grown);
	values[O2IB_POOL_SHRUNK] = atomic_long_read(&history->shrunk);
	values[O2IB_POOL_FAILURES] = atomic_long_read(&history->failures);
	values[O2IB_POOL_SEND_WAITS] = atomic_long_read(&history->sends.waits);
	values[O2IB_POOL_RECEIVE_WAITS] = atomic_long_read(&history->receives.waits);
	values[O2IB_POOL_RECEIVE_SHORTAGES] = atomic_long_read(&history->receive_shortages);
	values[O2IB_POOL_BUFFER_FAILURES] = atomic_long_read(&history->sends.failures) +
					    atomic_long_read(&history->receives.failures);
	if (!pool)
		return;

	spin_lock(&pool->regions_lock);
	values[O2IB_POOL_SIZE] = pool->size;
	values[O2IB_POOL_IN_USE] = pool->in_use;
	list_for_each(node, &pool->line.waiters)
		values[O2IB_POOL_WAITERS]++;
	values[O2IB_POOL_BYTES] = (u64)pool->size * REGION_BYTES(dev->regions.pages) +
				  (u64)pool->size_for_gaps * REGION_BYTES(2 * dev->regions.pages) +
				  (u64)READ_ONCE(pool->blocks.count) * O2IB_SCRATCH_SIZE;
	spin_unlock(&pool->regions_lock);
	describe_buffers(pool, values);
}

static bool o2ib_find_pool_row(const struct o2ib_dev *dev, void *data)
{
	const struct o2ib_pool_history *history;
	struct search *search = data;

	list_for_each_entry(history, &dev->pools, node) {
		if (!search->skip--) {
			describe_pool(dev, history, search->row);
			return true;
		}
	}
	return false;
}

static bool o2ib_next_pool_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	return o2ib_devices_search(o2ib_find_pool_row, &(struct search) { place->major++, row });
}

static bool o2ib_find_device_row(const struct o2ib_dev *dev, void *data)
{
	const struct ib_device_attr *attrs = &dev->ib->attrs;
	const struct o2ib_pool_history *history;
	struct search *search = data;
	u64 *values = search->row->values;

	if (search->skip--)
		return false;
	strscpy(search->row->device, dev->ib->name, sizeof(search->row->device));
	values[O2IB_DEVICE_CONNS] = 0;
	values[O2IB_DEVICE_REGIONS] = 0;
	values[O2IB_DEVICE_CQS] = 0;
	list_for_each_entry(history, &dev->pools, node) {
		if (history->pool) {
			values[O2IB_DEVICE_CONNS] += history->pool->conns;
			values[O2IB_DEVICE_CQS] += READ_ONCE(history->pool->cqs.count);
			values[O2IB_DEVICE_REGIONS] += READ_ONCE(history->pool->size) +
						       READ_ONCE(history->pool->size_for_gaps);
		}
	}
	values[O2IB_DEVICE_MAX_QPS] = attrs->max_qp;
	values[O2IB_DEVICE_MAX_CQS] = attrs->max_cq;
	values[O2IB_DEVICE_MAX_REGIONS] = attrs->max_mr;
	values[O2IB_DEVICE_MAX_DEPTH] = dev->max_depth;
	values[O2IB_DEVICE_REGION_BYTES] = (u64)dev->regions.pages * dev->regions.page_size;
	values[O2IB_DEVICE_VECTORS] = dev->ib->num_comp_vectors;
	return true;
}

static bool o2ib_next_device_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	return o2ib_devices_search(o2ib_find_device_row, &(struct search) { place->major++, row });
}

/* The family */

static struct genl_family family;

static const struct table {
	/* Describes the next object, or returns false. No lock is held for longer. */
	bool (*next)(struct net *net, struct o2ib_place *place, struct o2ib_row *row);
	int values;
	bool counters;
} tables[] = {
	[O2IB_CMD_IFACES] = { o2ib_next_iface_row, O2IB_IFACE_VALUE_COUNT, true },
	[O2IB_CMD_PEERS] = { o2ib_next_peer_row, O2IB_PEER_VALUE_COUNT, true },
	[O2IB_CMD_CONNS] = { o2ib_next_conn_row, O2IB_CONN_VALUE_COUNT, true },
	[O2IB_CMD_POOLS] = { o2ib_next_pool_row, O2IB_POOL_VALUE_COUNT },
	[O2IB_CMD_DEVICES] = { o2ib_next_device_row, O2IB_DEVICE_VALUE_COUNT },
	[O2IB_CMD_SERVICES] = { o2ib_next_service_row, O2IB_SERVICE_VALUE_COUNT },
	[O2IB_CMD_LATENCIES] = { o2ib_next_latency_row,
				 O2IB_LATENCY_VALUE_COUNT + O2IB_LATENCY_BUCKETS },
};

static int put_attributes(struct sk_buff *skb, const struct o2ib_row *row, const struct table *table)
{
	if (row->nid && nla_put_u64_64bit(skb, O2IB_ATTR_NID, row->nid, O2IB_ATTR_PAD))
		return -EMSGSIZE;
	if (table->counters && nla_put_64bit(skb, O2IB_ATTR_COUNTERS, sizeof(row->counters),
					     row->counters, O2IB_ATTR_PAD))
		return -EMSGSIZE;
	if (row->depth && (nla_put_u8(skb, O2IB_ATTR_UP, row->up) ||
			   nla_put_u32(skb, O2IB_ATTR_DEPTH, row->depth)))
		return -EMSGSIZE;
	if (row->device[0] && nla_put_string(skb, O2IB_ATTR_DEVICE, row->device))
		return -EMSGSIZE;
	return nla_put_64bit(skb, O2IB_ATTR_VALUES, table->values * (int)sizeof(u64), row->values,
			     O2IB_ATTR_PAD);
}

static bool put_row(struct sk_buff *skb, struct netlink_callback *request, u8 command,
		    const struct o2ib_row *row)
{
	void *head = genlmsg_put(skb, NETLINK_CB(request->skb).portid, request->nlh->nlmsg_seq,
				 &family, NLM_F_MULTI, command);

	if (!head)
		return false;
	if (put_attributes(skb, row, &tables[command])) {
		genlmsg_cancel(skb, head);
		return false;
	}
	genlmsg_end(skb, head);
	return true;
}

/* One row at a time in all: else readers could pass a stopping interface around for ever. */
static int next_row(u8 command, struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	static DEFINE_MUTEX(lock);
	bool found;

	memset(row, 0, sizeof(*row));
	memset(row->values, 0xff, sizeof(row->values));
	if (mutex_lock_killable(&lock))
		return -EINTR;
	found = tables[command].next(net, place, row);
	mutex_unlock(&lock);
	return found;
}

/* Only the commands in @ops get here. */
static int o2ib_netlink_dump(struct sk_buff *skb, struct netlink_callback *request)
{
	u8 command = ((struct genlmsghdr *)nlmsg_data(request->nlh))->cmd;
	struct o2ib_place *done = (struct o2ib_place *)request->ctx;
	struct o2ib_row *row = kmalloc(sizeof(*row), GFP_KERNEL);
	struct o2ib_place place = *done;
	int found;

	BUILD_BUG_ON(sizeof(place) > sizeof(request->ctx));
	if (!row)
		return -ENOMEM;
	do {
		*done = place;
		found = next_row(command, sock_net(skb->sk), &place, row);
	} while (found > 0 && put_row(skb, request, command, row));
	kfree(row);
	return found < 0 ? found : (int)skb->len;
}

static const struct genl_small_ops ops[] = {
	{ .cmd = O2IB_CMD_IFACES, .dumpit = o2ib_netlink_dump },
	{ .cmd = O2IB_CMD_PEERS, .dumpit = o2ib_netlink_dump },
	{ .cmd = O2IB_CMD_CONNS, .dumpit = o2ib_netlink_dump },
	{ .cmd = O2IB_CMD_POOLS, .dumpit = o2ib_netlink_dump },
	{ .cmd = O2IB_CMD_DEVICES, .dumpit = o2ib_netlink_dump },
	{ .cmd = O2IB_CMD_SERVICES, .dumpit = o2ib_netlink_dump },
	{ .cmd = O2IB_CMD_LATENCIES, .dumpit = o2ib_netlink_dump },
};

static struct genl_family family = {
	.name = O2IB_GENL_NAME,
	.version = O2IB_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
};

static DECLARE_COMPLETION(registered);

static void o2ib_netlink_register_work(struct work_struct *work)
{
	int err = genl_register_family(&family);

	if (err) {
		pr_err("cannot register with generic netlink (%d); o2ibctl status will not work\n", err);
		return;
	}
	/* Looking it up takes genl_mutex, which a stuck module may hold. Our dumps do not. */
	WRITE_ONCE(o2ib_params.netlink_family, family.id);
	complete_all(&registered);
}

static DECLARE_WORK(register_work, o2ib_netlink_register_work);

/*
 * LNet loads this module from within a generic netlink request, and no family
 * can be registered until that is over. So loading must not depend on it.
 */
void o2ib_netlink_start(void)
{
	WRITE_ONCE(o2ib_params.netlink_family, 0);
	queue_work(o2ib_control_wq, &register_work);
	wait_for_completion_timeout(&registered, HZ / 4);
}

void o2ib_netlink_stop(void)
{
	cancel_work_sync(&register_work);
	if (completion_done(&registered))
		genl_unregister_family(&family);
}
