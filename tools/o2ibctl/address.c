// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "address.h"
#include "common/cli.h"

static bool find_address(const struct ifaddrs *entry, const char *name, __be32 *addr)
{
	for (; entry; entry = entry->ifa_next) {
		if (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET ||
		    strcmp(entry->ifa_name, name) != 0)
			continue;
		*addr = ((const struct sockaddr_in *)entry->ifa_addr)->sin_addr.s_addr;
		return true;
	}
	return false;
}

int address_of_interface(const char *name, __be32 *addr)
{
	struct ifaddrs *list;
	bool found;

	if (getifaddrs(&list))
		return cli_fail("cannot list the interfaces: %s", strerror(errno));
	found = find_address(list, name, addr);
	freeifaddrs(list);
	if (found)
		return EXIT_SUCCESS;
	if (!if_nametoindex(name))
		return cli_fail("there is no interface '%s'; 'rdma link' lists those with RDMA",
				name);
	return cli_fail("%s has no IPv4 address; give it one with 'ip address add'", name);
}

/* Connecting a datagram socket asks the routing table, and sends nothing. */
bool address_towards(__be32 peer, __u16 port, __be32 *addr, struct text *problem)
{
	struct sockaddr_in remote = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = peer,
	};
	struct sockaddr_in local = {};
	socklen_t size = sizeof(local);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool found = fd >= 0 && !connect(fd, (struct sockaddr *)&remote, sizeof(remote)) &&
		     !getsockname(fd, (struct sockaddr *)&local, &size);

	if (!found)
		*problem = format_text("no route to %s (%m); check the address, and 'ip route'",
				       inet_ntoa(remote.sin_addr));
	if (fd >= 0)
		close(fd);
	*addr = local.sin_addr.s_addr;
	return found;
}
