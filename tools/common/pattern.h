/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing peers by NID. */
#ifndef TOOLS_PATTERN_H
#define TOOLS_PATTERN_H

#include "base.h"

/*
 * @pattern is a NID, or an address on any network. Each number may be a list
 * of ranges as LNet has them, and * stands for any text: 10.1.[2-5,9].*@o2ib1.
 * NULL matches all.
 */
bool pattern_matches(const char *pattern, __u64 nid);
bool pattern_is_sound(const char *text);

/* Returns @text if it is such a pattern, or else makes a usage error. */
const char *cli_pattern(const char *option, const char *text);

#endif
