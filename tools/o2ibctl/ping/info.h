/* SPDX-License-Identifier: GPL-2.0 */
/* The payload with which LNet answers a ping. */
#ifndef O2IBCTL_PING_INFO_H
#define O2IBCTL_PING_INFO_H

#include "common/format.h"

#define PING_NIDS_MAX		256

/* Every answer has this many bytes, and they give its size. */
#define PING_INFO_MIN		32
/* Room for that many NIDs of any kind. */
#define PING_INFO_MAX		(PING_INFO_MIN + 24 * PING_NIDS_MAX)

#define PING_NOT_A_ROUTER	0x04
#define PING_MULTI_RAIL		0x08
#define PING_DISCOVERY		0x10

struct ping_info {
	__u32 features;
	bool cut;			/* the peer has more NIDs than these */
	size_t count;
	struct ping_nid {
		struct text name;
		const char *status;	/* up, down or unknown */
	} nids[PING_NIDS_MAX];		/* without 0@lo */
};

/* From an answer's first bytes, how much of it to ask for; 0 if they are something else. */
size_t ping_info_size(const void *bytes);

/* Takes any bytes. Returns whether they are an answer to a ping. */
bool ping_info_decode(const void *bytes, size_t len, struct ping_info *info);

#endif
