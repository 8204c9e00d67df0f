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
	const struct entry *alive;	/* a line that the silent end logged meanwhile */
	const struct episode *via;	/* the trouble with the next hop on the way to this peer */
	__u32 mtu_before, mtu_after;	/* of the path; 0 if not known */
	bool router;			/* a route through the peer went down */
	bool recovered;
	size_t index;
	struct incident *incident;
};

/* Fills @episodes, in order of their first trouble. A quiet of @gap seconds ends one. */
void episodes_find(const struct evidence *evidence, double gap, struct list *episodes);

/* Settles what each node's lines about itself mean, by those around them. */
void own_entries_read(const struct evidence *evidence);

/* Corrects the verdict by what else is known of the two nodes. @story has the entries judged. */
void witnesses_hear(struct episode *episode, const struct list *story);

/* The index of the first of @entries, which are in order, from @time on. */
size_t entries_first_from(const struct list *entries, double time);

/* The ends of @entry. The second is empty if it has no peer. */
void entry_ends(const struct evidence *evidence, const struct entry *entry, struct end ends[2]);

/* Equal for the ends of one node, and 0 for an empty end. */
static inline __u64 end_party(const struct end *end)
{
	return end->node ? end->node->index + 1 : end->nid;
}

/* What stands for it in a verdict, so that a node with no known NID can be the suspect. */
static inline __u64 end_key(const struct end *end)
{
	return end->nid ?: end_party(end);
}

/* Whether it is between two nodes. */
static inline bool episode_is_pair(const struct episode *episode)
{
	return episode->ends[1].nid && episode->ends[1].node != episode->ends[0].node;
}

/* Whether a server answered, and had not the target or the client. */
static inline bool episode_is_of_failover(const struct episode *episode)
{
	return episode->first->clue.kind == CLUE_NO_TARGET ||
	       episode->first->clue.kind == CLUE_RPC_REFUSED ||
	       episode->first->clue.kind == CLUE_TARGET_RECOVERY;
}

/* Whether a clue tells why a net did not start. It then explains no silence. */
static inline bool clue_is_of_start(const struct clue *clue)
{
	return clue->kind >= CLUE_MODULE_MISMATCH && clue->kind <= CLUE_START_FAILED;
}

/* Whether a clue shows that the two ends can talk. */
static inline bool clue_is_contact(const struct clue *clue)
{
	return clue->kind == CLUE_DELIVERED || clue->kind == CLUE_OPENED ||
	       clue->kind == CLUE_TARGET_RESTORED || clue->kind == CLUE_ROUTE_UP;
}

#endif
