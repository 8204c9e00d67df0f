// SPDX-License-Identifier: GPL-2.0
/* Reads the RDMA ports, the addresses on them, and the routes. */
#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <infiniband/verbs.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/sysfs.h"
#include "node.h"

#define DEVICES		"/sys/class/infiniband"
#define GUID_DIGITS	16
#define GIDS_MAX	256

struct text address_text(__u32 addr)
{
	return format_text("%s", inet_ntoa((struct in_addr) { htonl(addr) }));
}

static struct text port_file(const struct rdma_port *port, const char *name)
{
	return sysfs_read(DEVICES "/%s/ports/%u/%s", port->device.s, port->number, name);
}

/* "4: ACTIVE" without its number. */
static struct text state_name(struct text state)
{
	const char *space = strchr(state.s, ' ');

	return space ? format_text("%s", space + 1) : state;
}

static void query_port(struct rdma_port *port, struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr limits;
	struct ibv_port_attr attr;

	if (!context)
		return;
	if (!ibv_query_device(context, &limits)) {
		port->max_qps = limits.max_qp;
		port->max_queue = limits.max_qp_wr;
		port->max_cq = limits.max_cqe;
		port->max_sge = limits.max_sge;
		port->fast_registration = limits.device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS;
	}
	if (device->transport_type == IBV_TRANSPORT_IB &&
	    !ibv_query_port(context, port->number, &attr)) {
		port->mtu = 128U << attr.active_mtu;
		port->max_mtu = 128U << attr.max_mtu;
	}
	ibv_close_device(context);
}

static void read_port(struct rdma_port *port, const char *path, struct ibv_device **verbs)
{
	const char *name = path + strlen(DEVICES "/");

	port->device = format_text("%.*s", (int)strcspn(name, "/"), name);
	port->number = strtoul(strrchr(path, '/') + 1, NULL, 10);
	port->state = state_name(port_file(port, "state"));
	port->physical = state_name(port_file(port, "phys_state"));
	port->layer = port_file(port, "link_layer");
	port->rate = port_file(port, "rate");
	for (; verbs && *verbs; verbs++)
		if (!strcmp(ibv_get_device_name(*verbs), port->device.s))
			query_port(port, *verbs);
}

static void read_ports(struct node *node)
{
	struct ibv_device **verbs;
	glob_t found;

	if (glob(DEVICES "/*/ports/[0-9]*", 0, NULL, &found))
		return;
	verbs = ibv_get_device_list(NULL);
	node->port_count = found.gl_pathc;
	node->ports = cli_need(calloc(found.gl_pathc, sizeof(*node->ports)));
	for (size_t i = 0; i < found.gl_pathc; i++)
		read_port(&node->ports[i], found.gl_pathv[i], verbs);
	if (verbs)
		ibv_free_device_list(verbs);
	globfree(&found);
}

/* The last 8 bytes of a GID, or of an IPoIB interface's hardware address. */
static struct text guid_of(struct text address)
{
	struct text digits = {};
	size_t count = 0;

	for (const char *c = address.s; *c; c++)
		if (*c != ':')
			digits.s[count++] = *c;
	return format_text("%s", count < GUID_DIGITS ? "" : digits.s + count - GUID_DIGITS);
}

/* An Ethernet port's GID table names its interfaces, with bonds and VLANs. */
static bool carries(const struct rdma_port *port, const char *netdev)
{
	if (!strcmp(port->layer.s, "InfiniBand")) {
		struct text guid = guid_of(sysfs_read("/sys/class/net/%s/address", netdev));

		return guid.s[0] && !strcmp(guid.s, guid_of(port_file(port, "gids/0")).s);
	}
	for (int i = 0; i < GIDS_MAX; i++)
		if (!strcmp(port_file(port, format_text("gid_attrs/ndevs/%d", i).s).s, netdev))
			return true;
	return false;
}

static bool driver_uses(const struct node *node, __u32 addr)
{
	for (size_t i = 0; i < node->ifaces.count; i++)
		if ((__u32)node->ifaces.rows[i].nid == addr)
			return true;
	return !node->ifaces.count;
}

static __u32 host_order(const struct sockaddr *address)
{
	return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
}

static void add_address(struct node *node, const struct ifaddrs *entry)
{
	struct address address = {
		.addr = host_order(entry->ifa_addr),
		.mask = host_order(entry->ifa_netmask),
		.up = entry->ifa_flags & IFF_UP,
	};

	/* An alias, such as ib0:1, is on the interface before the colon. */
	snprintf(address.netdev, sizeof(address.netdev), "%.*s",
		 (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
	address.mtu = strtoul(sysfs_read("/sys/class/net/%s/mtu", address.netdev).s, NULL, 10);
	for_each_port(port, node)
		if (!address.port && carries(port, address.netdev))
			address.port = port;
	address.used = address.port && driver_uses(node, address.addr);

	node->addresses = cli_need(reallocarray(node->addresses, node->address_count + 1,
						sizeof(address)));
	node->addresses[node->address_count++] = address;
}

static void read_addresses(struct node *node)
{
	struct ifaddrs *list;

	if (getifaddrs(&list))
		return;
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
		if (entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET &&
		    !(entry->ifa_flags & IFF_LOOPBACK))
			add_address(node, entry);
	freeifaddrs(list);
}

void node_read(struct node *node)
{
	*node = (struct node) {};
	node_read_modules(node);
	if (node->loaded.kind == MODULE_OURS)
		node->driver_error = driver_read(O2IB_CMD_IFACES, &node->ifaces) ?:
				     driver_read(O2IB_CMD_DEVICES, &node->devices);
}

void node_read_network(struct node *node)
{
	node->network_known = true;
	read_ports(node);
	read_addresses(node);
}

void node_free(struct node *node)
{
	free(node->ports);
	free(node->addresses);
	free(node->ifaces.rows);
	free(node->devices.rows);
}

static int take_route(struct nl_msg *message, void *index)
{
	struct nlattr *out = nlmsg_find_attr(nlmsg_hdr(message), sizeof(struct rtmsg), RTA_OIF);

	if (out)
		*(unsigned int *)index = nla_get_u32(out);
	return NL_STOP;
}

unsigned int node_route(__u32 from, __u32 to)
{
	struct rtmsg head = { .rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32 };
	struct nl_msg *request = cli_need(nlmsg_alloc_simple(RTM_GETROUTE, 0));
	struct nl_sock *sock = cli_need(nl_socket_alloc());
	unsigned int index = 0;

	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, take_route, &index);
	if (!nlmsg_append(request, &head, sizeof(head), NLMSG_ALIGNTO) &&
	    !nla_put_u32(request, RTA_SRC, htonl(from)) &&
	    !nla_put_u32(request, RTA_DST, htonl(to)) &&
	    !nl_connect(sock, NETLINK_ROUTE) && nl_send_auto(sock, request) >= 0)
		nl_recvmsgs_default(sock);
	nl_socket_free(sock);
	nlmsg_free(request);
	return index;
}
