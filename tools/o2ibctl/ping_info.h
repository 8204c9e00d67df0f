/* SPDX-License-Identifier: GPL-2.0 */
/* The payload with which LNet answers a ping. */
#ifndef O2IBCTL_PING_INFO_H
#define O2IBCTL_PING_INFO_H

#include "common/format.h"

/* More than one message can hold. */
#define PING_NIDS_MAX		384

#define PING_NOT_A_ROUTER	0x04
#define PING_MULTI_RAIL		0x08
#define PING_DISCOVERY		0x10

struct ping_info {
	__u32 features;
	bool cut;			/* the peer has more NIDs than it could send */
	size_t count;
	struct ping_nid {
		struct text name;
		const char *status;	/* up, down or unknown */
	} nids[PING_NIDS_MAX];		/* without 0@lo */
};

/* Takes any bytes. Returns whether they are an answer to a ping. */
bool ping_info_decode(const void *bytes, size_t len, struct ping_info *info);

#endif
