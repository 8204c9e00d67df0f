/* SPDX-License-Identifier: GPL-2.0 */
/* From clues to causes. "o2ibctl why" and "o2ibctl postmortem" both reason here. */
#ifndef DIAGNOSIS_VERDICT_H
#define DIAGNOSIS_VERDICT_H

#include "clue.h"

#define VERDICT_CAUSES_MAX 4

/* There is one of each, so pointers compare. */
struct cause {
	const char *name;	/* released, as "peer_unreachable" */
	const char *meaning;	/* a sentence */
	const char *next_step;
	bool harmless;		/* it fails nothing by itself */
};

struct verdict {
	/* One if the evidence decides, several if it does not, none if nothing is wrong */
	const struct cause *causes[VERDICT_CAUSES_MAX];
	size_t count;
	const struct clue *first;	/* the first cause, as against its consequences */
	__u64 suspect;			/* the NID to look at; 0 for the fabric, or not known */
	bool recovered;			/* the clues show the two talking again */
};

/*
 * Judges one stretch of trouble between @local and @peer; either may be 0 if it
 * is not known. @clues are in order of time. They are what either end saw of
 * the other, and what either saw of itself, from before the trouble to after.
 */
struct verdict verdict_judge(const struct clue *const *clues, size_t count, __u64 local, __u64 peer);

/* Whether such a clue can begin or prolong an incident. */
bool clue_is_trouble(const struct clue *clue);

#endif
