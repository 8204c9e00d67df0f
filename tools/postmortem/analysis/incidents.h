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

struct incident {
	size_t number;		/* from 1, whatever the filters leave */
	struct list episodes;
	const struct episode *lead;	/* whose verdict stands for all */
	const struct entry *start, *end;
	struct tally tally;

	struct list parties;
	struct list centres;	/* the parties that several have trouble with */
	struct end suspect;	/* the one to look at; empty for the fabric, or if not known */
	bool isolated;		/* the suspect lost all its peers, and only it says so */
	struct list affected;	/* parties that saw it, but for the centres */
	size_t others;		/* nodes with evidence, but for the centres */
	enum scope scope;

	size_t recovered;	/* episodes */
	bool harmless;
	bool unrelated;		/* its episodes are not all on one timeline */
};

/* Fills @incidents, in order of time. */
void incidents_find(const struct evidence *evidence, double gap, struct list *incidents);

const char *scope_name(enum scope scope);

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
