// SPDX-License-Identifier: GPL-2.0
/*
 * In the sender's byte order: magic, features, pid and a count, of 4 bytes each;
 * that many entries of NID (8), status (4) and size (4), the first being 0@lo;
 * then, up to the first entry's size, entries of status (4) and a long NID.
 */
#include <arpa/inet.h>
#include <byteswap.h>
#include <string.h>

#include "info.h"

#define MAGIC		0x70696e67
#define HEAD_SIZE	16
#define ENTRY_SIZE	16
#define HAS_STATUS	0x02
#define HAS_LONG_NIDS	0x20
#define STATUS_UP	0x15aac0de
#define STATUS_DOWN	0xdeadface

/* After a long entry's status: its address's size less 4, type, network and address. */
#define LONG_ADDRESS_AT	8

struct reader {
	const __u8 *bytes;
	size_t len;
	bool swapped;
};

static __u32 get32(const struct reader *from, size_t at)
{
	__u32 value;

	memcpy(&value, from->bytes + at, sizeof(value));
	return from->swapped ? bswap_32(value) : value;
}

static __u64 get64(const struct reader *from, size_t at)
{
	__u64 value;

	memcpy(&value, from->bytes + at, sizeof(value));
	return from->swapped ? bswap_64(value) : value;
}

static size_t long_end(const struct reader *from)
{
	return get32(from, HEAD_SIZE + 12) & ~3U;
}

static const struct network {
	const char *name;
	bool ip;
} networks[256] = {
	[2] = { "tcp", true }, [O2IB_NID_TYPE] = { "o2ib", true }, [9] = { "lo", false },
	[13] = { "gni", false }, [14] = { "gip", true }, [15] = { "ptlf", false },
	[16] = { "kfi", false },
};

static struct text name_nid(__u8 type, __u16 net, const __u8 *addr, size_t size)
{
	const struct network *network = &networks[type];
	struct text host = {};
	__be32 number;

	memcpy(&number, addr, sizeof(number));
	if (network->ip && (size == 4 || size == 16))
		inet_ntop(size == 4 ? AF_INET : AF_INET6, addr, host.s, sizeof(host.s));
	else if (network->name && size == 4)
		host = format_text("%u", ntohl(number));
	else
		for (size_t i = 0; i < size; i++)
			host = format_text("%s%02x", host.s, addr[i]);
	if (!network->name)
		return format_text("%s@<%u:%u>", host.s, type, net);
	return format_text("%s@%s%.0u", host.s, network->name, net);
}

static void add(struct ping_info *info, struct text name, __u32 status)
{
	struct ping_nid *nid = &info->nids[info->count++];

	nid->name = name;
	nid->status = "unknown";
	if ((info->features & HAS_STATUS) && (status == STATUS_UP || status == STATUS_DOWN))
		nid->status = status == STATUS_UP ? "up" : "down";
}

/* Both return whether they could read all that the peer has. */
static bool read_short(const struct reader *from, size_t entries, struct ping_info *info)
{
	for (size_t i = 1; i < entries; i++) {
		size_t at = HEAD_SIZE + i * ENTRY_SIZE;
		__be32 addr;
		__u64 nid;

		if (at + ENTRY_SIZE > from->len || info->count == PING_NIDS_MAX)
			return false;
		nid = get64(from, at);
		addr = htonl(o2ib_nid_addr(nid));
		add(info, name_nid(o2ib_nid_type(nid), o2ib_nid_net(nid), (const __u8 *)&addr,
				   sizeof(addr)), get32(from, at + 8));
	}
	return true;
}

static bool read_long(const struct reader *from, size_t at, struct ping_info *info)
{
	size_t end = long_end(from);

	while (at < end) {
		const __u8 *entry = from->bytes + at;
		size_t size;

		if (at + LONG_ADDRESS_AT > from->len || info->count == PING_NIDS_MAX)
			return false;
		size = entry[4] + 4;
		at += LONG_ADDRESS_AT + ((size + 3) & ~3U);
		if (size > 16 || at > from->len)
			return false;
		add(info, name_nid(entry[5], entry[6] << 8 | entry[7], entry + LONG_ADDRESS_AT, size),
		    get32(from, entry - from->bytes));
	}
	return true;
}

/* Learns the byte order. Returns the count of short entries, or 0 if this is no answer. */
static size_t read_head(struct reader *from)
{
	if (from->len < PING_INFO_MIN)
		return 0;
	from->swapped = get32(from, 0) != MAGIC;
	return get32(from, 0) == MAGIC ? get32(from, 12) : 0;
}

size_t ping_info_size(const void *bytes)
{
	struct reader from = { bytes, PING_INFO_MIN, false };
	__u64 entries = read_head(&from), size = HEAD_SIZE + entries * ENTRY_SIZE;

	if (get32(&from, 4) & HAS_LONG_NIDS)
		size = long_end(&from);
	if (!entries || size < PING_INFO_MIN)
		return 0;
	return size < PING_INFO_MAX ? size : PING_INFO_MAX;
}

bool ping_info_decode(const void *bytes, size_t len, struct ping_info *info)
{
	struct reader from = { bytes, len, false };
	size_t entries = read_head(&from);

	if (!entries)
		return false;
	info->features = get32(&from, 4);
	info->count = 0;
	info->cut = !read_short(&from, entries, info) ||
		    ((info->features & HAS_LONG_NIDS) &&
		     !read_long(&from, HEAD_SIZE + entries * ENTRY_SIZE, info));
	return true;
}
