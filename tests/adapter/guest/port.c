// SPDX-License-Identifier: GPL-2.0
/* The port: its net device, state, events and counters. */
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "hca.h"

#define GIDS	64

static bool is_active(const struct hca *hca)
{
	return READ_ONCE(hca->bar->port_up) && READ_ONCE(hca->bar->netdev_up) &&
	       !READ_ONCE(hca->bar->dead);
}

static void announce(struct hca *hca, enum ib_event_type type)
{
	struct ib_event event = { .device = &hca->ib, .event = type, .element.port_num = 1 };

	ib_dispatch_event(&event);
}

void hca_port_changed(struct work_struct *work)
{
	struct hca *hca = container_of(work, struct hca, port_work);

	if (!ib_device_try_get(&hca->ib))
		return;
	if (READ_ONCE(hca->bar->dead) && !hca->dead) {
		hca->dead = true;
		announce(hca, IB_EVENT_DEVICE_FATAL);
	} else if (!hca->dead && is_active(hca) != hca->active) {
		hca->active = !hca->active;
		announce(hca, hca->active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	}
	ib_device_put(&hca->ib);
}

static int netdev_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct hca *hca = container_of(block, struct hca, notifier);
	struct net_device *dev = netdev_notifier_info_to_dev(data);

	if (dev->ifindex == hca->ifindex) {
		WRITE_ONCE(hca->bar->netdev_up, netif_running(dev) && netif_carrier_ok(dev));
		schedule_work(&hca->port_work);
	}
	return NOTIFY_DONE;
}

/* The port shares its cable with the link's Ethernet interface, which carries ARP. */
int hca_port_start(struct hca *hca)
{
	struct net_device *dev;
	char name[IFNAMSIZ];
	int err;

	snprintf(name, sizeof(name), "eth%u", hca->bar->link);
	dev = dev_get_by_name(&init_net, name);
	if (!dev)
		return -ENODEV;
	hca->ifindex = dev->ifindex;
	hca->notifier.notifier_call = netdev_changed;
	addrconf_addr_eui48((u8 *)&hca->ib.node_guid, dev->dev_addr);
	err = ib_device_set_netdev(&hca->ib, dev, 1) ?:
	      register_netdevice_notifier_net(&init_net, &hca->notifier);
	dev_put(dev);
	hca->active = is_active(hca);
	return err;
}

void hca_port_stop(struct hca *hca)
{
	unregister_netdevice_notifier_net(&init_net, &hca->notifier);
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct net_device *dev = ib_device_get_netdev(ib, port);
	bool active = is_active(to_hca(ib));

	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = dev ? iboe_get_mtu(READ_ONCE(dev->mtu)) : IB_MTU_256;
	attr->active_speed = IB_SPEED_EDR;
	attr->active_width = IB_WIDTH_4X;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = SZ_1G;
	attr->ip_gids = true;
	attr->gid_tbl_len = GIDS;
	attr->pkey_tbl_len = 1;
	dev_put(dev);
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	fixed->gid_tbl_len = GIDS;
	fixed->pkey_tbl_len = 1;
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* The folder "counters" in sysfs. */
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct ib_pma_portcounters *pma = (void *)((struct ib_pma_mad *)out)->data;
	const struct hca_counters *own = &to_hca(ib)->bar->counters;

	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;
	if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS) {
		pma->link_downed_counter = min_t(u64, own->port_drops, U8_MAX);
		pma->port_xmit_discards = cpu_to_be16(min_t(u64, own->discards, U16_MAX));
		pma->port_xmit_data = cpu_to_be32(min_t(u64, own->xmit_bytes / 4, U32_MAX));
		pma->port_rcv_data = cpu_to_be32(min_t(u64, own->rcv_bytes / 4, U32_MAX));
		pma->port_xmit_packets = cpu_to_be32(min_t(u64, own->xmit_messages, U32_MAX));
		pma->port_rcv_packets = cpu_to_be32(min_t(u64, own->rcv_messages, U32_MAX));
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

#define DESCRIBE(counter) { .name = #counter },
static const struct rdma_stat_desc counters[] = { HCA_COUNTERS(DESCRIBE) };

/* The folder "hw_counters". */
static struct rdma_hw_stats *alloc_stats(struct ib_device *ib, u32 port)
{
	return rdma_alloc_hw_stats_struct(counters, ARRAY_SIZE(counters), 0);
}

static int get_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	memcpy(stats->value, &to_hca(ib)->bar->counters, sizeof(struct hca_counters));
	return ARRAY_SIZE(counters);
}

/* Only IPv4 is carried. */
static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(init->ah_attr);
	struct hca_ah *ah = to_ah(ib);

	if (!ipv6_addr_v4mapped((const struct in6_addr *)&grh->dgid))
		return -EAFNOSUPPORT;
	ah->from = ((const struct in6_addr *)&grh->sgid_attr->gid)->s6_addr32[3];
	ah->to = ((const struct in6_addr *)&grh->dgid)->s6_addr32[3];
	ah->node = hca_node_of(init->ah_attr);
	ah->tos = grh->traffic_class;
	return 0;
}

static int destroy_ah(struct ib_ah *ib, u32 flags)
{
	return 0;
}

const struct ib_device_ops hca_port_ops = {
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.query_pkey = query_pkey,
	.get_link_layer = get_link_layer,
	.process_mad = process_mad,
	.alloc_hw_port_stats = alloc_stats,
	.get_hw_stats = get_stats,
	.create_ah = create_ah,
	.destroy_ah = destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, hca_ah, ib),
};
