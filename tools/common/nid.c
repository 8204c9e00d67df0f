// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "format.h"
#include "nid.h"

/* No LND has this type. Within it, the nets of other LNDs are numbered from OTHER_NETS. */
#define NAMED_TYPE	0xfffeULL
#define OTHER_NETS	0x8000
#define DIGITS		"0123456789"

struct named {
	__u64 nid;
	char text[INET6_ADDRSTRLEN + 16];
};

static void *names;

static int by_nid(const void *a, const void *b)
{
	return COMPARE(((const struct named *)a)->nid, ((const struct named *)b)->nid);
}

static __u32 hash_of(const char *text)
{
	__u32 hash = 2166136261U;

	for (; *text; text++)
		hash = (hash ^ *text) * 16777619U;
	return hash;
}

/* The number follows from the text, so that it does not depend on what was read before. */
static __u64 enrol(struct named *named, __u64 net)
{
	for (__u32 address = hash_of(named->text);; address++) {
		struct named **found, *copy;

		named->nid = NAMED_TYPE << 48 | net << 32 | address;
		found = tfind(named, &names, by_nid);
		if (!found) {
			copy = cli_need(malloc(sizeof(*copy)));
			*copy = *named;
			found = cli_need(tsearch(copy, &names, by_nid));
		}
		if (!strcmp((*found)->text, named->text))
			return named->nid;
	}
}

static bool is_net(const char *net, const char *kind)
{
	size_t length = strlen(kind);

	return !strncmp(net, kind, length) && !net[length + strspn(net + length, DIGITS)];
}

static bool is_address(const char *address, const char *net)
{
	struct in6_addr binary;

	if (is_net(net, "kfi") || is_net(net, "gni") || is_net(net, "lo"))
		return *address && !address[strspn(address, DIGITS)];
	return (is_net(net, "o2ib") || is_net(net, "tcp") || is_net(net, "efa") ||
		is_net(net, "gip")) &&
	       inet_pton(strchr(address, ':') ? AF_INET6 : AF_INET, address, &binary) == 1;
}

/* Writes it as the kernel does: IPv6 in its short form, and no number for net 0. */
static void respell(struct named *named)
{
	char *at = strchr(named->text, '@'), address[INET6_ADDRSTRLEN];
	struct text net = format_text("%s", at + 1);
	struct in6_addr binary;
	size_t length = strlen(net.s);

	*at = '\0';
	if (length > 1 && net.s[length - 1] == '0' && !strchr(DIGITS, net.s[length - 2]))
		net.s[length - 1] = '\0';
	if (inet_pton(AF_INET6, named->text, &binary) == 1)
		inet_ntop(AF_INET6, &binary, address, sizeof(address));
	else
		snprintf(address, sizeof(address), "%.*s", (int)sizeof(address) - 1, named->text);
	snprintf(named->text, sizeof(named->text), "%s@%.15s", address, net.s);
}

__u64 nid_of_any_net(const char *text, size_t length)
{
	struct named named;
	char *at;

	if (length >= sizeof(named.text))
		return 0;
	memcpy(named.text, text, length);
	named.text[length] = '\0';
	at = strchr(named.text, '@');
	named.nid = at ? parse_nid(named.text) : 0;
	if (!at || named.nid)
		return named.nid;
	*at = '\0';
	if (!is_address(named.text, at + 1))
		return 0;
	*at = '@';
	respell(&named);
	at = strchr(named.text, '@');
	return enrol(&named, is_net(at + 1, "o2ib") ? strtoul(at + 5, NULL, 10) % OTHER_NETS :
						      OTHER_NETS | hash_of(at) % OTHER_NETS);
}

const char *nid_name(__u64 nid)
{
	struct named key, **found;

	if (o2ib_nid_type(nid) != NAMED_TYPE)
		return NULL;
	key.nid = nid;
	found = tfind(&key, &names, by_nid);
	return found ? (*found)->text : NULL;
}

bool nid_is_loopback(__u64 nid)
{
	return nid_name(nid) && !strcmp(nid_name(nid), "0@lo");
}
