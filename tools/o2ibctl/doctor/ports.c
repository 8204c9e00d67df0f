// SPDX-License-Identifier: GPL-2.0
/* Judges the RDMA ports, their addresses and their MTUs. */
#include <string.h>

#include "checks.h"
#include "o2ib_names.h"

/* What the kernel leaves for RoCE's headers when it picks a path's MTU. */
#define ROCE_HEADERS	96

/* Its first rail that is in use, or else its first. */
static const struct address *rail_of(const struct node *node, const struct rdma_port *port)
{
	const struct address *rail = NULL;

	for_each_address(address, node)
		if (address->port == port && (!rail || (address->used && !rail->used)))
			rail = address;
	return rail;
}

static void advise_on_port(struct findings *findings, const struct address *rail)
{
	if (!rail->up) {
		advise(findings, "Bring its interface up.");
		prescribe(findings, "ip link set dev %s up", shell_word(rail->netdev).s);
	} else if (!strcmp(rail->port->state.s, "INIT") || !strcmp(rail->port->state.s, "ARMED")) {
		advise(findings, "The link is up, but no subnet manager has set the port up. Start one.");
	} else {
		advise(findings, "Check the cable and the switch's port.");
	}
}

static void check_port(const struct node *node, struct findings *findings,
		       const struct rdma_port *port)
{
	const struct address *rail = rail_of(node, port);
	bool active = !strcmp(port->state.s, "ACTIVE");

	if (!rail) {
		found(findings, LEVEL_NOTE, "port", "%s/%u is %s and has no IPv4 address, so no NID can use it",
		      port->device.s, port->number, port->state.s);
	} else if (active && rail->up) {
		found(findings, LEVEL_OK, "port", "%s/%u is ACTIVE: %s, %s", port->device.s,
		      port->number, port->layer.s, port->rate.s);
	} else {
		found(findings, rail->used ? LEVEL_PROBLEM : LEVEL_NOTE, "port",
		      "%s/%u is %s (%s), and %s on it is %s", port->device.s, port->number,
		      port->state.s, port->physical.s, rail->netdev, rail->up ? "up" : "down");
		advise_on_port(findings, rail);
	}
}

static void check_addresses(const struct node *node, struct findings *findings)
{
	bool any = false;

	for_each_address(rail, node) {
		if (!rail->port)
			continue;
		any = true;
		found(findings, LEVEL_OK, "address", "%s has %s/%d, on %s/%u%s", rail->netdev,
		      address_text(rail->addr).s, __builtin_popcount(rail->mask),
		      rail->port->device.s, rail->port->number,
		      rail->used ? "" : "; the driver does not use it");
	}
	if (any)
		return;
	found(findings, LEVEL_PROBLEM, "address", "no RDMA port has an IPv4 address");
	advise(findings, "Give one to the port's interface, which 'rdma link' names. On InfiniBand, that needs the module ib_ipoib.");
}

static void check_interface(struct findings *findings, const struct driver_row *iface)
{
	__u64 link = iface->values[O2IB_IFACE_LINK];

	if (iface->up) {
		found(findings, LEVEL_OK, "interface", "%s is up, on %s", format_nid(iface->nid).s,
		      iface->device);
		return;
	}
	found(findings, LEVEL_PROBLEM, "interface", "%s is down (%s)", format_nid(iface->nid).s,
	      o2ib_link_name(link));
	advise(findings, link == O2IB_LINK_NO_ADDRESS || link == O2IB_LINK_NO_DEVICE ?
	       "Put its address back on an RDMA device, or delete it with 'lnetctl net del'." :
	       "Restore its link, and it will come up by itself.");
}

void check_ports(const struct node *node, struct findings *findings)
{
	for_each_port(port, node)
		check_port(node, findings, port);
	if (node->port_count) {
		check_addresses(node, findings);
	} else {
		found(findings, LEVEL_PROBLEM, "device", "there is no RDMA device");
		advise(findings, "Load the adapter's driver, or make a software device with 'rdma link add'.");
	}
	for (size_t i = 0; i < node->ifaces.count; i++)
		check_interface(findings, &node->ifaces.rows[i]);
}

static bool is_roce(const struct address *rail)
{
	return rail->port->mtu && !strcmp(rail->port->layer.s, "Ethernet");
}

/* RoCE takes it from the interface, which may be a VLAN with less than the port. */
static unsigned int path_mtu(const struct address *rail)
{
	unsigned int mtu = O2IB_MTU_MAX;

	if (!is_roce(rail))
		return rail->port->mtu;
	while (mtu > O2IB_MTU_MIN && mtu + ROCE_HEADERS > rail->mtu)
		mtu /= 2;
	return mtu;
}

static void check_mtu(const struct node *node, struct findings *findings,
		      const struct address *rail)
{
	const struct rdma_port *port = rail->port;
	long forced = node_parameter(node, "ib_mtu", 0);
	unsigned int mtu = path_mtu(rail);

	if (forced > mtu) {
		found(findings, LEVEL_PROBLEM, "mtu", "ib_mtu is %ld, but %s carries only %u: pings will pass, and bulk will hang",
		      forced, rail->netdev, mtu);
		advise(findings, "Remove ib_mtu from /etc/modprobe.d, or raise the MTU.");
	} else if (mtu != port->mtu) {
		found(findings, LEVEL_WARNING, "mtu", "%s has MTU %u, which gives RDMA %u, but %s/%u is at %u",
		      rail->netdev, rail->mtu, mtu, port->device.s, port->number, port->mtu);
		advise(findings, "Give the interface the MTU of the one that it is on.");
	} else {
		found(findings, is_roce(rail) && mtu < port->max_mtu ? LEVEL_NOTE : LEVEL_OK, "mtu",
		      "%s has MTU %u, and %s/%u is at %u of its %u", rail->netdev, rail->mtu,
		      port->device.s, port->number, port->mtu, port->max_mtu);
		if (is_roce(rail) && mtu < port->max_mtu)
			advise(findings, "Bulk is faster with an MTU of %u or more, if every node and switch has it.",
			       port->max_mtu + ROCE_HEADERS);
	}
}

/* In one subnet, each rail meets the peers of the other. */
static void compare_mtus(struct findings *findings, const struct address *small,
			 const struct address *large)
{
	bool shared = same_subnet(small, large);

	found(findings, shared ? LEVEL_PROBLEM : LEVEL_WARNING, "mtu",
	      "rails %sdiffer: %s carries %u, and %s %u", shared ? "in one subnet " : "",
	      small->netdev, path_mtu(small), large->netdev, path_mtu(large));
	advise(findings, "Give them the MTU that their peers and switches have. Packets above a rail's MTU are dropped.");
}

static const struct address *larger_rail(const struct node *node, const struct address *rail)
{
	const struct address *larger = NULL;

	for_each_address(other, node)
		if (other->used && !strcmp(other->port->layer.s, rail->port->layer.s) &&
		    path_mtu(other) > path_mtu(rail) && (!larger || same_subnet(other, rail)))
			larger = other;
	return larger;
}

void check_mtus(const struct node *node, struct findings *findings)
{
	for_each_address(rail, node) {
		if (!rail->used || !rail->port->mtu)
			continue;
		check_mtu(node, findings, rail);
		if (larger_rail(node, rail))
			compare_mtus(findings, rail, larger_rail(node, rail));
	}
}
