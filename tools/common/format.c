// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "format.h"
#include "nid.h"

struct text format_text(const char *format, ...)
{
	struct text text;

	FORMAT_ARGUMENTS(text.s, format);
	return text;
}

__u64 make_nid(__be32 addr, __u16 net)
{
	return o2ib_nid(net, ntohl(addr));
}

__u64 parse_nid(const char *text)
{
	const char *at = strstr(text, "@o2ib");
	const char *digits = at ? at + strlen("@o2ib") : NULL;
	char address[INET_ADDRSTRLEN] = "";
	unsigned long net;
	__be32 addr;

	if (!at || at - text >= INET_ADDRSTRLEN || strlen(digits) > 5 ||
	    digits[strspn(digits, "0123456789")])
		return 0;
	memcpy(address, text, at - text);
	net = strtoul(digits, NULL, 10);
	return net <= 0xffff && inet_pton(AF_INET, address, &addr) == 1 ? make_nid(addr, net) : 0;
}

struct text format_nid(__u64 nid)
{
	unsigned int type = o2ib_nid_type(nid), net = o2ib_nid_net(nid), addr = o2ib_nid_addr(nid);

	/* A peer that is refused may have claimed any NID, or none. */
	if (!nid)
		return format_text("unknown");
	if (nid_name(nid))
		return format_text("%s", nid_name(nid));
	if (type != O2IB_NID_TYPE)
		return format_text("%x@<%u:%u>", addr, type, net);
	/* With a precision of 0, network 0 prints as nothing. */
	return format_text("%u.%u.%u.%u@o2ib%.0u", addr >> 24, (addr >> 16) & 255,
			   (addr >> 8) & 255, addr & 255, net);
}

/* Three significant digits, in the first of @units that needs no more. */
static struct text scale(double value, double step, const char *const *units)
{
	int decimals;

	for (; value >= 999.5 && units[1]; units++)
		value /= step;
	decimals = (value < 99.95) + (value < 9.995);
	return format_text("%.*f%s", decimals, value, *units);
}

struct text format_count(__u64 count)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E", NULL };

	return count < 10000 ? format_text("%llu", count) : scale((double)count, 1000, units);
}

struct text format_rate(double per_second)
{
	if (per_second > 0 && per_second < 9.95)
		return format_text("%.1f", per_second);
	return format_count((__u64)(per_second + 0.5));
}

struct text format_bytes(double bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };

	return bytes < 999.5 ? format_text("%.0f B", bytes) : scale(bytes, 1024, units);
}

struct text format_duration(double seconds)
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };

	return scale(seconds * NSEC_PER_SEC, 1000, units);
}

struct text format_age(double seconds)
{
	unsigned long whole = (unsigned long)seconds;

	if (whole < 60)
		return format_text("%lus", whole);
	if (whole < 3600)
		return format_text("%lum", whole / 60);
	if (whole < 86400)
		return format_text("%luh", whole / 3600);
	return format_text("%lud", whole / 86400);
}

struct text format_time(__u64 unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NSEC_PER_SEC);
	struct tm fields = {};
	char date[32];

	localtime_r(&seconds, &fields);
	strftime(date, sizeof(date), "%F %T", &fields);
	return format_text("%s.%06llu", date, unix_ns % NSEC_PER_SEC / 1000);
}

char *make_printable(char *string)
{
	for (char *c = string; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return string;
}

void print_folded(FILE *to, const char *label, int indent, int width, const char *text)
{
	size_t room = width - indent;

	fputs(label, to);
	for (int margin = 0; *text; margin = indent) {
		size_t length = strcspn(text, "\n");

		if (length > room) {
			const char *space = memrchr(text, ' ', room + 1);

			length = space ? (size_t)(space - text) : strcspn(text, "\n ");
		}
		fprintf(to, "%*s%.*s\n", margin, "", (int)length, text);
		text += length + strspn(text + length, " ");
		text += *text == '\n';
	}
}
