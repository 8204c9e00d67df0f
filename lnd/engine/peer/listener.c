// SPDX-License-Identifier: GPL-2.0
/*
 * One listener for each local address, shared by the interfaces on it. It
 * follows the address from device to device, and knows whether the link is up.
 */
#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

#include "peer.h"
#include "lnd/engine/conn/handshake.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/core/upward.h"
#include "lnd/engine/mem/device.h"
#include "lnd/params.h"

/* Not every way back up is announced by an event. */
#define RECHECK	HZ

struct o2ib_listener {
	struct list_head node;
	struct net *net;
	u32 addr;
	struct rdma_cm_id *id;		/* NULL while no device has the address */
	int stale;			/* the CM has said that @id must go */

	spinlock_t lock;		/* lets the CM's handler read @ifaces */
	struct list_head ifaces;
};

static void o2ib_links_refresh_work(struct work_struct *work);

/* Covers the list, and everything in each listener. The CM's handlers never take it. */
static DEFINE_MUTEX(listeners_lock);
static LIST_HEAD(listeners);
static DECLARE_DELAYED_WORK(refresh_work, o2ib_links_refresh_work);

void o2ib_links_changed(void)
{
	mod_delayed_work(o2ib_control_wq, &refresh_work, 0);
}

static bool is_accepting(const struct o2ib_iface *iface)
{
	return !iface->config.ops->accepting || iface->config.ops->accepting(iface->config.owner);
}

/*
 * Returns a reference, or NULL with *@early set if asking later might work.
 * *@served becomes a NID that this address has: @nid, if that is found.
 */
static struct o2ib_iface *find_iface(struct o2ib_listener *listener, u64 nid, bool *early,
				     u64 *served)
{
	struct o2ib_iface *iface, *found = NULL;

	spin_lock(&listener->lock);
	*early = list_empty(&listener->ifaces);
	list_for_each_entry(iface, &listener->ifaces, listener_node) {
		*served = iface->self.nid;
		if (!is_accepting(iface)) {
			*early = true;
		} else if (iface->self.nid == nid) {
			o2ib_iface_get(iface);
			found = iface;
			break;
		}
	}
	spin_unlock(&listener->lock);
	return found;
}

/* Lustre trusts its peers, and only a low port shows that the caller is not just any user. */
static bool requires_privilege(void)
{
	int require = READ_ONCE(o2ib_params.require_privileged_port);

	return require == -1 ? READ_ONCE(o2ib_params.use_privileged_port) : require;
}

static enum o2ib_fault read_request(const struct rdma_cm_id *id,
				    const struct rdma_conn_param *param, void *bytes,
				    struct o2ib_msg *req)
{
	const struct sockaddr_in *from = (const void *)&id->route.addr.dst_addr;
	u32 len = param->private_data ? min_t(u32, param->private_data_len, O2IB_HELLO_SIZE) : 0;
	enum o2ib_fault fault;

	if (len)
		memcpy(bytes, param->private_data, len);
	fault = o2ib_decode(bytes, len, req);
	if (requires_privilege() && ntohs(from->sin_port) >= PROT_SOCK)
		return O2IB_FAULT_PORT;
	return fault;
}

static struct o2ib_verdict admit(struct o2ib_iface *iface, struct rdma_cm_id *id,
				 u32 qp_num, struct o2ib_msg *req, struct o2ib_reject *rej)
{
	u32 depth = o2ib_dev_max_depth(id->device);
	struct o2ib_verdict verdict;

	if (!depth)
		return o2ib_verdict(O2IB_REJ_NO_RESOURCES, O2IB_FAULT_NONE);
	/* Stock cannot read a reject on iWARP, so it could not come down. */
	if (!rdma_protocol_iwarp(id->device, id->port_num))
		depth = min(depth, iface->config.depth);

	verdict = o2ib_judge_request(req, iface->self.stamp, depth, rej);
	return verdict.reason ? verdict : o2ib_peer_admit(iface, req, id, qp_num);
}

/*
 * This holds up the listener, so it only decides; the connection's work makes
 * the queues. A non-zero return has the CM destroy the id.
 */
static int judge_request(struct o2ib_listener *listener, struct rdma_cm_id *id,
			 struct rdma_cm_event *event)
{
	struct o2ib_reject rej = {
		.allowed = { .version = O2IB_VERSION, .msg_size = O2IB_MSG_SIZE },
	};
	struct o2ib_verdict verdict = { .reason = O2IB_REJ_FATAL };
	u8 bytes[O2IB_HELLO_SIZE] __aligned(8);
	struct o2ib_iface *iface;
	struct o2ib_msg req;
	u64 from, served = 0;
	bool early;

	verdict.fault = read_request(id, &event->param.conn, bytes, &req);
	iface = find_iface(listener, req.dst.nid, &early, &served);
	/* Nothing is believed of a request that is malformed, or from a port not allowed. */
	from = verdict.fault ? O2IB_NID_ANY : req.src.nid;
	if (!verdict.fault && iface)
		verdict = admit(iface, id, event->param.conn.qp_num, &req, &rej);
	else if (!verdict.fault)
		verdict = o2ib_verdict(early ? O2IB_REJ_EARLY : O2IB_REJ_FATAL, O2IB_FAULT_NID);

	if (iface) {
		if (verdict.reason)
			o2ib_peer_remember_refusal(iface, from, verdict.reason);
		o2ib_iface_put(iface);
	}
	if (!verdict.reason)
		return 0;
	o2ib_accept_refuse(id, &req, &rej, verdict, served);
	return -ECONNREFUSED;
}

static int o2ib_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct o2ib_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return judge_request(listener, id, event);

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE) {
		WRITE_ONCE(listener->stale, true);
		o2ib_links_changed();
	}
	return 0;
}

/* An id bound to the listener's address, on a device that the driver can use. */
static struct rdma_cm_id *bind_id(struct o2ib_listener *listener, u16 port)
{
	struct sockaddr_in addr = o2ib_sockaddr(listener->addr, port);
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(listener->net, o2ib_listener_event, listener, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = rdma_bind_addr(id, (struct sockaddr *)&addr);
	if (!err && (!id->device || !o2ib_dev_max_depth(id->device)))
		err = -ENODEV;
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

static int start_listening(struct o2ib_listener *listener)
{
	struct rdma_cm_id *id = bind_id(listener, o2ib_params.service);
	int err;

	if (IS_ERR(id))
		return (int)PTR_ERR(id);
	err = rdma_listen(id, 0);
	if (err)
		rdma_destroy_id(id);
	else
		listener->id = id;
	return err;
}

static void stop_listening(struct o2ib_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

/* Only a bind tells which device has an address now, as after a bond's failover. */
static bool has_moved(struct o2ib_listener *listener)
{
	struct rdma_cm_id *probe = bind_id(listener, 0);
	bool moved;

	if (IS_ERR(probe))
		return false;
	moved = probe->device != listener->id->device || probe->port_num != listener->id->port_num;
	rdma_destroy_id(probe);
	return moved;
}

static enum o2ib_link netdev_state(const struct o2ib_listener *listener)
{
	enum o2ib_link link = O2IB_LINK_NO_ADDRESS;
	struct net_device *dev;

	/* The lock makes this wait until a change that was announced is complete. */
	rtnl_lock();
	dev = ip_dev_find(listener->net, htonl(listener->addr));
	if (dev) {
		link = netif_running(dev) && netif_carrier_ok(dev) && netif_oper_up(dev) ?
			O2IB_LINK_UP : O2IB_LINK_NO_CARRIER;
		dev_put(dev);
	}
	rtnl_unlock();
	return link;
}

static enum o2ib_link link_state(const struct o2ib_listener *listener)
{
	enum o2ib_link link = netdev_state(listener);

	if (link != O2IB_LINK_UP)
		return link;
	if (!listener->id)
		return O2IB_LINK_NO_DEVICE;
	return o2ib_dev_port_up(listener->id->device, listener->id->port_num) ?
		O2IB_LINK_UP : O2IB_LINK_PORT_DOWN;
}

/* Under the interface's lock. */
static void trace_link(const struct o2ib_iface *iface, enum o2ib_link change)
{
	struct o2ib_rec_link rec = {
		.head = { O2IB_RECORD_VERSION, sizeof(rec) },
		.change = change,
		.local = iface->self.nid,
		.stamp = iface->self.stamp,
		.depth = iface->config.depth,
		.port = iface->port,
	};

	strscpy(rec.device, iface->device, sizeof(rec.device));
	trace_o2ib_link_change(&rec);
}

/* Keep what the operator is shown, and trace a change. */
static void note_link(struct o2ib_iface *iface, const struct rdma_cm_id *id, enum o2ib_link link)
{
	mutex_lock(&iface->lock);
	strscpy(iface->device, id ? id->device->name : "", sizeof(iface->device));
	iface->port = id ? id->port_num : 0;
	if (link != iface->link || link == O2IB_LINK_STARTED) {
		o2ib_count(iface, NULL, O2IB_COUNT_LINK_DOWNS,
			   iface->link == O2IB_LINK_UP && link > O2IB_LINK_UP);
		iface->link = link;
		iface->link_changed = jiffies;
		trace_link(iface, link);
	}
	mutex_unlock(&iface->lock);
}

/* Tell @iface which device serves it: that of @id, if any. */
static void follow(struct o2ib_iface *iface, const struct rdma_cm_id *id)
{
	struct device *device = id ? id->device->dma_device : NULL;
	struct device *old;

	if (id)
		WRITE_ONCE(iface->iwarp, rdma_protocol_iwarp(id->device, id->port_num));
	WRITE_ONCE(iface->port_mtu, id ? o2ib_dev_port_mtu(id->device, id->port_num) : 0);
	old = rcu_replace_pointer(iface->dma_device, get_device(device),
				  lockdep_is_held(&listeners_lock));
	if (old && old != device)
		synchronize_rcu();
	put_device(old);
}

static void tell(struct o2ib_iface *iface, bool up)
{
	WRITE_ONCE(iface->up, up);
	if (iface->config.ops->link)
		iface->config.ops->link(iface->config.owner, up);
}

static void refresh(struct o2ib_listener *listener)
{
	struct o2ib_iface *iface;
	enum o2ib_link link;
	bool up;

	if (xchg(&listener->stale, false))
		stop_listening(listener);
	if (listener->id && has_moved(listener)) {
		stop_listening(listener);
		list_for_each_entry(iface, &listener->ifaces, listener_node)
			o2ib_peers_moved(iface);
	}
	if (!listener->id)
		start_listening(listener);

	link = link_state(listener);
	up = link == O2IB_LINK_UP;
	list_for_each_entry(iface, &listener->ifaces, listener_node) {
		follow(iface, listener->id);
		note_link(iface, listener->id, link);
		if (iface->up == up)
			continue;
		pr_notice_ratelimited("%s: link %s\n", O2IB_NID_TEXT(iface->self.nid),
				      up ? "up" : "down; check carrier, address and RDMA device");
		tell(iface, up);
		if (!up)
			o2ib_peers_link_down(iface);
	}
	if (!up)
		queue_delayed_work(o2ib_control_wq, &refresh_work, RECHECK);
}

static void o2ib_links_refresh_work(struct work_struct *work)
{
	struct o2ib_listener *listener;

	mutex_lock(&listeners_lock);
	list_for_each_entry(listener, &listeners, node)
		refresh(listener);
	mutex_unlock(&listeners_lock);
}

static struct o2ib_listener *create(struct net *net, u32 addr)
{
	struct o2ib_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);
	listener->net = net;
	listener->addr = addr;
	spin_lock_init(&listener->lock);
	INIT_LIST_HEAD(&listener->ifaces);
	err = start_listening(listener);
	if (err) {
		kfree(listener);
		return ERR_PTR(err);
	}
	list_add(&listener->node, &listeners);
	return listener;
}

static struct o2ib_listener *listener_for(struct net *net, u64 nid)
{
	struct o2ib_listener *listener;
	struct o2ib_iface *iface;

	list_for_each_entry(listener, &listeners, node) {
		if (!net_eq(listener->net, net) || listener->addr != o2ib_nid_addr(nid))
			continue;
		list_for_each_entry(iface, &listener->ifaces, listener_node)
			if (iface->self.nid == nid)
				return ERR_PTR(-EEXIST);
		return listener;
	}
	return create(net, o2ib_nid_addr(nid));
}

int o2ib_listener_join(struct o2ib_iface *iface)
{
	struct o2ib_listener *listener;

	mutex_lock(&listeners_lock);
	listener = listener_for(iface->config.net, iface->self.nid);
	if (!IS_ERR(listener)) {
		enum o2ib_link link = link_state(listener);

		iface->listener = listener;
		follow(iface, listener->id);
		note_link(iface, listener->id, O2IB_LINK_STARTED);
		note_link(iface, listener->id, link);
		tell(iface, link == O2IB_LINK_UP);
		spin_lock(&listener->lock);
		list_add_tail(&iface->listener_node, &listener->ifaces);
		spin_unlock(&listener->lock);
		o2ib_links_changed();
	}
	mutex_unlock(&listeners_lock);
	return PTR_ERR_OR_ZERO(listener);
}

void o2ib_listener_leave(struct o2ib_iface *iface)
{
	struct o2ib_listener *listener = iface->listener;

	mutex_lock(&listeners_lock);
	spin_lock(&listener->lock);
	list_del(&iface->listener_node);
	spin_unlock(&listener->lock);
	follow(iface, NULL);
	note_link(iface, listener->id, O2IB_LINK_STOPPED);
	if (list_empty(&listener->ifaces)) {
		stop_listening(listener);
		list_del(&listener->node);
		kfree(listener);
	}
	mutex_unlock(&listeners_lock);
}

static int o2ib_network_event(struct notifier_block *block, unsigned long event, void *data)
{
	o2ib_links_changed();
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = o2ib_network_event };
static struct notifier_block addr_notifier = { .notifier_call = o2ib_network_event };

int o2ib_listeners_start(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	err = register_inetaddr_notifier(&addr_notifier);
	if (err)
		unregister_netdevice_notifier(&netdev_notifier);
	return err;
}

/* A refresh may be queued after this, but with no listener it sets no timer. */
void o2ib_listeners_stop(void)
{
	unregister_inetaddr_notifier(&addr_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
	cancel_delayed_work_sync(&refresh_work);
}
