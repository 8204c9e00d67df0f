// SPDX-License-Identifier: GPL-2.0
/*
 * Judges ARP and routing where several interfaces share a subnet. By default any
 * of them answers for all the addresses, and all send through the first.
 */
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "common/sysfs.h"

/* Plus the interface's index, which keeps clear of the kernel's own tables. */
#define FIRST_TABLE	1000

/* For these settings the kernel takes the higher of "all" and the interface's. */
static long setting(const struct address *address, const char *name)
{
	long all = strtol(sysfs_read("/proc/sys/net/ipv4/conf/all/%s", name).s, NULL, 10);
	long own = strtol(sysfs_read("/proc/sys/net/ipv4/conf/%s/%s", address->netdev, name).s,
			  NULL, 10);

	return all > own ? all : own;
}

static bool apart(const struct address *a, const struct address *b)
{
	return strcmp(a->netdev, b->netdev);
}

/* An address in the same subnet on another interface, a rail for choice. */
static const struct address *neighbour(const struct node *node, const struct address *address)
{
	const struct address *best = NULL;

	for_each_address(other, node)
		if (other->up && apart(other, address) && same_subnet(other, address) &&
		    (!best || (other->used && !best->used)))
			best = other;
	return best;
}

static bool is_local(const struct node *node, __u32 addr)
{
	for_each_address(address, node)
		if (address->addr == addr)
			return true;
	return false;
}

/* Whether its packets to others in its subnet leave by another interface, put in @by. */
static bool strays(const struct node *node, const struct address *address, char *by)
{
	__u32 last = address->addr | ~address->mask, to = (address->addr & address->mask) + 1;
	unsigned int index;

	while (to < last && is_local(node, to))
		to++;
	if (to >= last)
		return false;
	index = node_route(address->addr, to);
	return if_indextoname(index, by) && strcmp(by, address->netdev);
}

static bool answers_only_for_itself(const struct node *node, const struct address *address,
				    const struct address *rail)
{
	long ignore = setting(address, "arp_ignore");
	char by[IF_NAMESIZE];

	/* arp_filter answers where the route back leaves, so it relies on the rules. */
	return ignore == 1 || ignore == 2 ||
	       (setting(address, "arp_filter") && !strays(node, rail, by));
}

static void set(struct findings *findings, const struct address *address, const char *assignment)
{
	/* With slashes, since a VLAN's name has a dot. */
	prescribe(findings, "sysctl -w net/ipv4/conf/%s/%s", shell_word(address->netdev).s,
		  assignment);
}

static void check_arp(const struct node *node, struct findings *findings,
		      const struct address *address, const struct address *other)
{
	bool answers = !answers_only_for_itself(node, address, other);
	bool announces = setting(address, "arp_announce") < 2;

	if (!answers && !announces) {
		found(findings, LEVEL_OK, "arp", "%s shares a subnet with %s, and speaks only for itself",
		      address->netdev, other->netdev);
		return;
	}
	found(findings, answers ? LEVEL_PROBLEM : LEVEL_WARNING, "arp",
	      "%s %s %s, which is on %s, so peers can reach the wrong rail", address->netdev,
	      answers ? "answers ARP for" : "can send ARP requests as", address_text(other->addr).s,
	      other->netdev);
	advise(findings, "Run this, keep it in /etc/sysctl.d, and flush the peers' neighbour tables.");
	if (answers)
		set(findings, address, "arp_ignore=1");
	if (announces)
		set(findings, address, "arp_announce=2");
}

static void check_route(const struct node *node, struct findings *findings,
			const struct address *rail)
{
	unsigned int table = FIRST_TABLE + if_nametoindex(rail->netdev);
	struct text source = address_text(rail->addr);
	char by[IF_NAMESIZE];

	if (!strays(node, rail, by)) {
		found(findings, LEVEL_OK, "route", "packets from %s leave by %s", source.s,
		      rail->netdev);
		return;
	}
	found(findings, LEVEL_PROBLEM, "route", "packets from %s leave by %s, not by %s%s", source.s,
	      by, rail->netdev,
	      setting(rail, "rp_filter") == 1 ? ", where rp_filter drops what arrives" : "");
	advise(findings, "Give the rail a routing table of its own, here and in the network's configuration.");
	prescribe(findings, "ip route replace %s/%d dev %s src %s table %u",
		  address_text(rail->addr & rail->mask).s, __builtin_popcount(rail->mask),
		  shell_word(rail->netdev).s, source.s, table);
	prescribe(findings, "ip rule add from %s table %u", source.s, table);
}

/* Nothing here tells whether two subnets are on one fabric. */
static void check_separate(const struct node *node, struct findings *findings,
			   const struct address *rail)
{
	for_each_address(other, node) {
		if (!other->used || !apart(other, rail) || answers_only_for_itself(node, rail, other))
			continue;
		found(findings, LEVEL_NOTE, "arp", "%s would answer ARP for %s, which is on %s in another subnet",
		      rail->netdev, address_text(other->addr).s, other->netdev);
		advise(findings, "If the two are on one fabric or VLAN, run this.");
		set(findings, rail, "arp_ignore=1");
		return;
	}
}

static bool is_first_in_subnet(const struct node *node, const struct address *address)
{
	for (const struct address *earlier = node->addresses; earlier < address; earlier++)
		if (!apart(earlier, address) && same_subnet(earlier, address))
			return false;
	return true;
}

void check_subnets(const struct node *node, struct findings *findings)
{
	for_each_address(address, node) {
		const struct address *other = neighbour(node, address);

		if (!address->up)
			continue;
		if (other && other->used && is_first_in_subnet(node, address))
			check_arp(node, findings, address, other);
		if (address->used)
			(other ? check_route : check_separate)(node, findings, address);
	}
}
