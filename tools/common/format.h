/* SPDX-License-Identifier: GPL-2.0 */
/* Values as people read them. */
#ifndef TOOLS_FORMAT_H
#define TOOLS_FORMAT_H

#include "base.h"

/* Returned by value, so that a caller needs no buffer and frees nothing. */
struct text {
	char s[128];
};

struct text format_text(const char *format, ...) PRINTF_LIKE(1, 2);
struct text format_nid(__u64 nid);		/* 192.0.2.1@o2ib1 */
struct text format_count(__u64 count);		/* 9999, 12.3k */
struct text format_rate(double per_second);	/* 0.5, 9999, 12.3k */
struct text format_bytes(double bytes);		/* 12.3 MiB */
struct text format_duration(double seconds);	/* 12.3 us */
struct text format_age(double seconds);		/* 59s, 3m, 2h, 9d */
struct text format_time(__u64 unix_ns);		/* 2026-01-31 23:59:59.123456, local */

/* Replaces all but printable ASCII with '?', in place. Returns @string. */
char *make_printable(char *string);

/*
 * Prints @label and then @text, folded at spaces and newlines to fit between the
 * columns @indent and @width. Later lines start at @indent. A longer word stays whole.
 */
void print_folded(FILE *to, const char *label, int indent, int width, const char *text);

__u64 make_nid(__be32 addr, __u16 net);
/* Reads all of @text as 192.0.2.1@o2ib or 192.0.2.1@o2ib3. Returns 0 if it is neither. */
__u64 parse_nid(const char *text);

#endif
