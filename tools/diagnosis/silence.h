/* SPDX-License-Identifier: GPL-2.0 */
/* Why a peer did not answer. The clue itself never says; what comes after it may. */
#ifndef DIAGNOSIS_SILENCE_H
#define DIAGNOSIS_SILENCE_H

#include "verdict.h"

/* A set of causes is a __u64 of these. */
#define FITS(cause)	(1ULL << CAUSE_##cause)

/* How far two nodes' clocks, or a fault and its report, may be apart, in seconds. */
#define SLACK		2.0

struct story {
	const struct clue *const *clues;
	size_t count;
	size_t first;		/* the index of the clue to be explained */
};

/* The causes that fit: if an adapter did not answer, and if the software above it did not. */
__u64 judge_unacknowledged(const struct story *story);
__u64 judge_unanswered(const struct story *story);

/* Whether both are known to come from different nodes. */
bool clue_other_end(const struct clue *a, const struct clue *b);

#endif
