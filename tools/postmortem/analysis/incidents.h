/* SPDX-License-Identifier: GPL-2.0 */
/* Episodes that begin together and share a node are one incident. */
#ifndef POSTMORTEM_ANALYSIS_INCIDENTS_H
#define POSTMORTEM_ANALYSIS_INCIDENTS_H

#include "episodes.h"

/* What trouble has cost. */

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
	X(COST_BULK, "bulk_failures", "failure of bulk transfer", "failures of bulk transfer")	\
	X(COST_EVICTIONS, "evictions", "eviction", "evictions")

#define COST_AS_SYMBOL(symbol, key, one, many) symbol,
enum cost { COSTS(COST_AS_SYMBOL) COST_COUNT };

struct tally {
	__u64 costs[COST_COUNT];
	__u64 uncounted;	/* skipped lines that may belong here */
	bool incomplete;	/* a console skipped lines, or a recorder overwrote events */
};

/* Sums up its costs. What both ends saw, or one logged in several lines, counts once. */
void tally_find(struct incident *incident);

const char *cost_key(enum cost cost);
/* "9 failed attempts to connect" */
struct text cost_text(enum cost cost, __u64 count);

#define SCOPES(X)							\
	X(SCOPE_ONE, "one")						\
	X(SCOPE_SOME, "some")						\
	X(SCOPE_EVERYBODY, "everybody")

enum scope { SCOPES(CLUE_AS_SYMBOL) };

/* A node, or a NID with no evidence of its own, as one incident has it. */
struct party {
	struct end end;
	size_t peers;		/* that it has trouble with */
	size_t lost_by;		/* those of them that saw it */
	bool saw;		/* trouble, in its own evidence */
	bool at_fault;		/* some verdict points to it */
	const struct entry *in_recovery;
};

/* A Lustre target that clients lost. */
struct target {
	const struct entry *lost;	/* the first */
	const struct entry *back;	/* on a client, or else on its server; or NULL */
};

struct incident {
	size_t number;		/* from 1, whatever the filters leave */
	struct list episodes;
	const struct episode *lead;	/* whose verdict stands for all */
	const struct entry *start, *end;
	struct tally tally;

	struct list parties;
	struct list centres;	/* the parties that several have trouble with */
	struct end suspect;	/* the one to look at; empty for the fabric, or if not known */
	bool isolated;		/* the suspect lost several peers, and only it says so */
	struct list affected;	/* parties that saw it, but for the centres */
	size_t others;		/* nodes with evidence, but for the centres */
	enum scope scope;

	struct list targets;	/* in order of their loss */
	struct list jobs;	/* names */

	size_t pairs;		/* of nodes; 1 if a node is alone in it */
	size_t recovered;	/* of those */
	bool harmless;
	bool unrelated;		/* its episodes are not all on one timeline */
};

/* Fills @incidents, in order of time. */
void incidents_find(const struct evidence *evidence, double gap, struct list *incidents);

const char *scope_name(enum scope scope);

/* A target that is started this long after its loss has failed over. */
#define FAILOVER_SECONDS	1800

/* Finds the routers among the peers, and the peers that are behind them. */
void routers_find(struct incident *incident);
/* Joins the @sets of episodes that are about one target. */
void targets_join(const struct evidence *evidence, size_t *sets);
/* Fills in each incident's targets and jobs. */
void targets_find(const struct evidence *evidence, const struct list *incidents);
bool target_has_moved(const struct target *target);

/* Who is affected by an incident, and whom it points to. */

/* Fills in each incident from its parties to its scope. */
void parties_find(const struct evidence *evidence, const struct list *incidents);

/* Whether it saw the trouble, and nothing points to it. */
bool party_is_healthy(const struct incident *incident, const struct party *party);

/* An incident's course in brief: each kind of event once, in the order of first appearance. */

struct step {
	const struct entry *first;
	__u64 count;
};

/* Returns how many there are. */
size_t steps_of(const struct incident *incident, struct step steps[CLUE_KIND_COUNT]);

#endif
