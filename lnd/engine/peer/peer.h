/* SPDX-License-Identifier: GPL-2.0 */
/* A peer: its connections, the messages that wait for one, and the dialling. */
#ifndef O2IB_PEER_H
#define O2IB_PEER_H

#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>

#include "lnd/engine/core/iface.h"
#include "lnd/proto/negotiate.h"

struct o2ib_conn;
struct rdma_cm_id;

/* Under iface->lock. Only its own work frees it, once it has no connection. */
struct o2ib_peer {
	struct rhash_head hash;
	u64 nid;
	struct list_head conns;		/* until they start to end; RCU */
	u32 last_used;			/* a connection's id; no lock */

	struct o2ib_iface *iface;
	struct list_head node;
	unsigned long id;
	struct list_head closing;	/* connections, until they are torn down */
	struct rcu_head rcu;
	struct delayed_work work;
	struct list_head waiting;	/* operations, oldest first */

	struct o2ib_offer offer;
	u32 dials;			/* attempts wanted and not yet begun */
	u32 retries;			/* in this round of dialling */
	unsigned long round_began;
	u32 setbacks;			/* since it last had a connection that lasted */
	u32 races_won;			/* in a row */
	unsigned long not_before;	/* the next attempt */
	unsigned long keep_until;	/* when idle, for what it has learnt and counted */
	time64_t last_heard;
	bool met;			/* a connection with it has opened */
	u32 logged;			/* the last ending that was printed */

	/* For the operator */
	struct o2ib_tally tally;	/* without its present connections' */
	struct o2ib_standing standing;	/* under iface->census_lock */
	u64 stamp;
	u64 old_stamp;
	unsigned long restarted;
	unsigned long closed;
	u16 last_cause;
	u16 last_reject;		/* sent or received */
};

int o2ib_peers_init(struct o2ib_iface *iface);
void o2ib_peers_moved(struct o2ib_iface *iface);
void o2ib_peers_stop(struct o2ib_iface *iface);

/* Under iface->lock */
struct o2ib_peer *o2ib_peer_find(struct o2ib_iface *iface, u64 nid);
struct o2ib_peer *o2ib_peer_get(struct o2ib_iface *iface, u64 nid);
void o2ib_peer_wake(struct o2ib_peer *peer);
u32 o2ib_peer_count(const struct o2ib_peer *peer);
u64 o2ib_peer_silence(const struct o2ib_peer *peer);
void o2ib_peer_fail(struct o2ib_peer *peer, enum o2ib_cause cause, int err, enum o2ib_blame blame);
void o2ib_peer_drop(struct o2ib_peer *peer, enum o2ib_cause cause, int err);

/* In conns.c. The first is called under iface->lock; the others take it. */
void o2ib_peer_start(struct o2ib_peer *peer, struct o2ib_conn *conn);
struct o2ib_verdict o2ib_peer_admit(struct o2ib_iface *iface, const struct o2ib_msg *req,
				    struct rdma_cm_id *id, u32 qp_num);
void o2ib_peer_remember_refusal(struct o2ib_iface *iface, u64 nid,
				enum o2ib_reject_reason reason);
void o2ib_peers_link_down(struct o2ib_iface *iface);

/* In listener.c */
int o2ib_listeners_start(void);
void o2ib_listeners_stop(void);
int o2ib_listener_join(struct o2ib_iface *iface);
void o2ib_listener_leave(struct o2ib_iface *iface);

/* In iface.c */
struct o2ib_iface *o2ib_iface_next(struct net *net, unsigned long id);

#endif
