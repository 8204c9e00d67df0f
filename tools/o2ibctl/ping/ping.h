/* SPDX-License-Identifier: GPL-2.0 */
/* o2ibctl ping: what is asked for, and what each step finds. */
#ifndef O2IBCTL_PING_H
#define O2IBCTL_PING_H

#include "info.h"
#include "link.h"
#include "lnd/proto/negotiate.h"

/* It outlasts a peer's O2IB_RACES_MAX refusals. */
#define PING_ATTEMPTS_MAX	32

enum ping_step { PING_LOCAL, PING_ADDRESS, PING_ROUTE, PING_HANDSHAKE, PING_LNET, PING_STEPS };

struct ping_reject {
	struct o2ib_terms offered;
	struct o2ib_reject answer;
	int cm_status;
};

struct ping {
	u64 target;
	__be32 source;			/* 0 until it is chosen */
	u16 service;
	u16 depth;			/* 0 until it is chosen */
	u16 module_depth;		/* for a net that this node does not have */
	u32 timeout;			/* seconds, for each step */
	bool json;

	struct o2ib_end self;
	struct text device;
	u8 device_port;
	u16 source_port;
	struct ping_reject rejects[PING_ATTEMPTS_MAX];
	size_t reject_count;

	bool connected;			/* and so these four are known */
	struct o2ib_end peer;
	struct o2ib_terms terms;
	u8 features;
	u32 mtu;
	struct ping_info info;

	enum ping_step step;		/* the one that failed, or PING_STEPS */
	double seconds[PING_STEPS];	/* of those before it */
	char failure[400];
};

/* Returns whether it succeeded. The caller closes @link in any case. */
bool ping_connect(struct ping *ping, struct link *link);
void ping_ask(struct ping *ping, struct link *link);

/* Records why the current step failed, and returns false. */
bool ping_fail(struct ping *ping, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, for the last reject. */
bool ping_fail_rejected(struct ping *ping);

/* Returns an exit status. */
int ping_report(const struct ping *ping);

#endif
