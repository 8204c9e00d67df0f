/* SPDX-License-Identifier: GPL-2.0 */
/* What o2ibctl doctor finds out about this node, before it judges any of it. */
#ifndef O2IBCTL_DOCTOR_NODE_H
#define O2IBCTL_DOCTOR_NODE_H

#include <net/if.h>

#include "common/driver.h"
#include "common/format.h"

/* A port of an RDMA device. */
struct rdma_port {
	struct text device;
	unsigned int number;
	struct text state;		/* ACTIVE, INIT, DOWN */
	struct text physical;		/* LinkUp, Polling, Disabled */
	struct text layer;		/* InfiniBand or Ethernet */
	struct text rate;

	/* From libibverbs, and 0 if it cannot open the device. */
	unsigned int mtu;		/* 0 on iWARP too */
	unsigned int max_mtu;
	__u32 max_qps;
	__u32 max_queue;
	__u32 max_cq;
	__u32 max_sge;
	bool fast_registration;
};

/* An IPv4 address. It is a rail if an RDMA port carries it. */
struct address {
	char netdev[IF_NAMESIZE];
	__u32 addr;			/* in host order */
	__u32 mask;
	bool up;			/* administratively */
	unsigned int mtu;
	const struct rdma_port *port;
	/* A rail that the driver has an interface on; any rail while that is not known. */
	bool used;
};

enum module_kind { MODULE_NONE, MODULE_STOCK, MODULE_OURS };

struct module {
	enum module_kind kind;
	struct text version;
	struct text srcversion;
};

struct node {
	bool network_known;		/* the ports and the addresses */
	struct rdma_port *ports;
	size_t port_count;
	struct address *addresses;
	size_t address_count;

	struct module loaded;
	struct text loaded_name;	/* its folder in /sys/module */
	struct module next;		/* what modprobe would load, which the rest describe */
	bool next_known;
	char next_file[512];
	char next_options[1024];
	char next_hook[256];		/* an install command that is not understood */
	bool next_needs_mofed;
	char next_core[512];		/* the file of ib_core */

	struct driver_table ifaces;	/* empty without this driver */
	struct driver_table devices;
	int driver_error;
};

#define for_each_port(each, node) \
	for (const struct rdma_port *each = (node)->ports; \
	     each < (node)->ports + (node)->port_count; each++)
#define for_each_address(each, node) \
	for (const struct address *each = (node)->addresses; \
	     each < (node)->addresses + (node)->address_count; each++)

void node_read(struct node *node);
/* The rest. This and node_route() wait for RTNL. */
void node_read_network(struct node *node);
void node_free(struct node *node);
void node_read_modules(struct node *node);

/* Of the loaded module; else as modprobe would set it; else @otherwise. */
long node_parameter(const struct node *node, const char *name, long otherwise);

/* The interface by which @from's packets leave for @to; 0 if none. Sends nothing. */
unsigned int node_route(__u32 from, __u32 to);

struct text address_text(__u32 addr);

static inline bool same_subnet(const struct address *a, const struct address *b)
{
	return !((a->addr ^ b->addr) & a->mask & b->mask);
}

#endif
