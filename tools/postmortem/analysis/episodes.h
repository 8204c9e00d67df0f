/* SPDX-License-Identifier: GPL-2.0 */
/* Stretches of trouble between two ends, each with its verdict. */
#ifndef POSTMORTEM_ANALYSIS_EPISODES_H
#define POSTMORTEM_ANALYSIS_EPISODES_H

#include "diagnosis/verdict.h"
#include "postmortem/evidence.h"

/* An interface or, where its NID is not known, a node. Either member may be unknown. */
struct end {
	__u64 nid;
	const struct node *node;
};

/* The trouble that the two ends saw of each other; or that one saw of itself or of nobody known. */
struct episode {
	struct end ends[2];	/* the first saw it first */
	struct list entries;	/* in order, from the first trouble to the last */
	struct verdict verdict;
	const struct entry *first;	/* that of @verdict.first */
	const struct entry *sequel;	/* the first good sign after the last trouble */
	const struct entry *in_recovery[2];	/* LNet doubted that end's own interface */
	bool recovered;
	size_t index;
	struct incident *incident;
};

/* Fills @episodes, in order of their first trouble. A quiet of @gap seconds ends one. */
void episodes_find(const struct evidence *evidence, double gap, struct list *episodes);

/* The ends of @entry. The second is empty if it has no peer. */
void entry_ends(const struct evidence *evidence, const struct entry *entry, struct end ends[2]);

/* Equal for the ends of one node, and 0 for an empty end. */
static inline __u64 end_party(const struct end *end)
{
	return end->node ? end->node->index + 1 : end->nid;
}

/* Whether a clue shows that the two ends can talk. */
static inline bool clue_is_contact(const struct clue *clue)
{
	return clue->kind == CLUE_DELIVERED || clue->kind == CLUE_OPENED ||
	       clue->kind == CLUE_TARGET_RESTORED;
}

#endif
