/* SPDX-License-Identifier: GPL-2.0 */
/* Episodes that begin together and share a node are one incident. */
#ifndef POSTMORTEM_INCIDENTS_H
#define POSTMORTEM_INCIDENTS_H

#include "tally.h"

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

#endif
