/* SPDX-License-Identifier: GPL-2.0 */
/* What trouble has cost. */
#ifndef POSTMORTEM_TALLY_H
#define POSTMORTEM_TALLY_H

#include "episodes.h"

/* As X(SYMBOL, "key in JSON", "one", "many"). */
#define COSTS(X)										\
	X(COST_REGISTRATIONS, "registration_failures",						\
	  "registration failure", "registration failures")					\
	X(COST_TIMEOUTS, "timeouts", "timeout", "timeouts")					\
	X(COST_CLOSES, "connections_closed", "connection closed", "connections closed")		\
	X(COST_FLUSHES, "flushes", "flush", "flushes")						\
	X(COST_REJECTS, "rejects", "reject", "rejects")						\
	X(COST_ATTEMPTS, "failed_attempts",							\
	  "failed attempt to connect", "failed attempts to connect")				\
	X(COST_MESSAGES, "messages_failed", "message failed", "messages failed")		\
	X(COST_REQUESTS, "requests_failed", "Lustre request failed", "Lustre requests failed")	\
	X(COST_EVICTIONS, "evictions", "eviction", "evictions")

#define COST_AS_SYMBOL(symbol, key, one, many) symbol,
enum cost { COSTS(COST_AS_SYMBOL) COST_COUNT };

struct tally {
	__u64 costs[COST_COUNT];
	__u64 uncounted;	/* skipped lines that may belong here */
	bool incomplete;	/* a console skipped lines, or a recorder overwrote events */
};

/* Adds the costs of @episode. What both of its ends saw counts once. */
void tally_add(struct tally *tally, const struct episode *episode);

const char *cost_key(enum cost cost);
/* "9 failed attempts to connect" */
struct text cost_text(enum cost cost, __u64 count);

#endif
