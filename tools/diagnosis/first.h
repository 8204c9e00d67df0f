/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the clue that a story begins with, as against its consequences. */
#ifndef DIAGNOSIS_FIRST_H
#define DIAGNOSIS_FIRST_H

#include "silence.h"

#define NOT_FOUND	((size_t)-1)

/* A watchdog finds a stuck CPU or a dead firmware so many seconds late. */
#define WATCHDOG	30.0

/* The causes that a first clue leaves open, where nothing else has to be weighed. */
extern const __u64 plain_causes[CLUE_KIND_COUNT];

/* Each returns an index, or NOT_FOUND. The story is not empty. */
size_t story_first(const struct story *story);
size_t story_anywhere(const struct story *story, enum clue_kind kind);
/* Of @kind, at the time of @clue */
size_t story_near(const struct story *story, enum clue_kind kind, const struct clue *clue);

#endif
