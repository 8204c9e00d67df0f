/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a site calls a NID's host, and its rack or switch. Both come from local files, so
 * nothing waits on DNS or LDAP. The first call reads them, and says on stderr what it cannot use.
 *
 *	names	/etc/o2ib/hosts, then /etc/hosts; or else $O2IB_HOSTS alone
 *	groups	/etc/o2ib/groups, or else $O2IB_GROUPS
 */
#ifndef TOOLS_HOSTS_H
#define TOOLS_HOSTS_H

#include <stdint.h>

#define HOST_NAME_LENGTH	100
#define HOST_GROUP_LENGTH	63

/* Printable ASCII, or NULL if it is not known. It lasts until hosts_refresh(). */
const char *host_name(uint64_t nid);
const char *host_group(uint64_t nid);

/* For a program that runs for long: forgets the files if one has changed. */
void hosts_refresh(void);

#endif
