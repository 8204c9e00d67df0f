/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine moves messages between o2ib interfaces. This is all that its
 * users, the LNet binding and the load module, see of it.
 *
 * Every function and callback runs in process context and may sleep. No lock
 * of the data path is held during a callback, so a callback may send. One that
 * blocks holds up other messages for a few ticks at most. Callbacks for one
 * peer can run at the same time, in any order.
 */
#ifndef O2IB_ENGINE_H
#define O2IB_ENGINE_H

#include <linux/bvec.h>
#include <linux/cpumask.h>
#include <linux/dma-direction.h>
#include <linux/time64.h>

#include "lnd/proto/wire.h"

struct device;
struct net;
struct o2ib_iface;
struct o2ib_rx;
struct scatterlist;

/* For memory that another driver maps, such as a GPU's. The CPU never touches it. */
struct o2ib_mapper {
	/* Returns the number of segments, or 0 or less if it cannot. */
	int (*map)(struct device *dev, struct scatterlist *sg, int count,
		   enum dma_data_direction dir);
	int (*unmap)(struct device *dev, struct scatterlist *sg, int count,
		     enum dma_data_direction dir);
};

/* @len bytes, from @offset into @vec. Each entry lies within one page. */
struct o2ib_buf {
	const struct bio_vec *vec;
	u32 nvec;
	u32 offset;
	u32 len;
	const struct o2ib_mapper *mapper;	/* NULL for the kernel's own mapping */
};

/* The user's name for a message. ->done() is called unless @first is NULL. */
struct o2ib_token {
	void *first;
	void *second;
};

struct o2ib_result {
	int status;
	enum o2ib_blame blame;	/* DROPPED: another path may do better */
	u32 len;		/* bytes moved, never more than the buffer */
};

struct o2ib_iface_ops {
	/*
	 * An IMMEDIATE, PUT_REQ or GET_REQ has arrived. Return 0 and call
	 * o2ib_recv() once, now or later; or return an error, which closes the
	 * connection. Until then @msg has its type, header and source's NID.
	 */
	int (*receive)(void *owner, struct o2ib_rx *rx, const struct o2ib_msg *msg);
	/* The message is over, and no device can touch its buffer any more. */
	void (*done)(void *owner, struct o2ib_token token, const struct o2ib_result *res);

	/* The rest are optional. */

	/* The link has gone up or down. Also called during o2ib_iface_create(). */
	void (*link)(void *owner, bool up);
	/* The last connection with @nid has failed. */
	void (*peer_down)(void *owner, u64 nid, time64_t last_heard);
	/* A partition's CPUs, or NULL if this interface does not use it. */
	const struct cpumask *(*cpus)(void *owner, u32 partition);
	/* Whether the owner wants to stop, and only waits for its messages. It is polled. */
	bool (*leaving)(void *owner);
	/* These three are called under a lock, and may only read. */
	u32 (*partition)(void *owner, u64 nid);
	bool (*accepting)(void *owner);
	u32 (*conns_per_peer)(void *owner);
};

struct o2ib_iface_config {
	struct net *net;
	u64 nid;
	const struct o2ib_iface_ops *ops;
	void *owner;
	u32 partitions;		/* for ->cpus() and ->partition(); 0 for one, with every CPU */
	u32 depth;
	u32 credit_mark;
	u32 concurrent_sends;
	int tos;		/* negative for none */
};

void o2ib_iface_defaults(struct o2ib_iface_config *config);
struct o2ib_iface *o2ib_iface_create(const struct o2ib_iface_config *config);
void o2ib_iface_destroy(struct o2ib_iface *iface);

/* The device that does its DMA, or NULL. Valid under rcu_read_lock(). */
struct device *o2ib_iface_device(struct o2ib_iface *iface);

/* Whether @buf may travel inside a message, rather than by RDMA. */
bool o2ib_buf_is_small(const struct o2ib_buf *buf);

/* On 0, ->done() follows, perhaps before the call returns. */
int o2ib_put(struct o2ib_iface *iface, u64 nid, const struct o2ib_lnet_header *header,
	     const struct o2ib_buf *payload, struct o2ib_token token);
int o2ib_get(struct o2ib_iface *iface, u64 nid, const struct o2ib_lnet_header *header,
	     const struct o2ib_buf *sink, struct o2ib_token token);
void o2ib_recv(struct o2ib_rx *rx, const struct o2ib_buf *buf, struct o2ib_token token);
u8 o2ib_rx_type(const struct o2ib_rx *rx);

/* For the counters alone. A GET counts as a message one way, and its bytes the other. */
void o2ib_count_service(struct o2ib_iface *iface, enum o2ib_service service, bool sent, bool get,
			u32 bytes);
/* The user is sending to @nid, while further messages wait for the user's own credits. */
void o2ib_count_backlog(struct o2ib_iface *iface, u64 nid);

/* For the operator. A @nid of O2IB_NID_ANY names every peer. */
int o2ib_peer_at(struct o2ib_iface *iface, u32 index, u64 *nid, u32 *conns);
int o2ib_conn_at(struct o2ib_iface *iface, u32 index, u64 *nid, u32 *mtu);
void o2ib_log_peer(struct o2ib_iface *iface, u64 nid);
int o2ib_disconnect(struct o2ib_iface *iface, u64 nid);
int o2ib_delete_peer(struct o2ib_iface *iface, u64 nid);

/* The seconds that a message is given. */
u32 o2ib_timeout(void);

/* For the module's init and exit. */
int o2ib_engine_start(void);
void o2ib_engine_stop(void);

#endif
