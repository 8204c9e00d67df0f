/* SPDX-License-Identifier: GPL-2.0 */
/* An incident's course in brief: each kind of event once, in the order of first appearance. */
#ifndef POSTMORTEM_STEPS_H
#define POSTMORTEM_STEPS_H

#include "incidents.h"

struct step {
	const struct entry *first;
	__u64 count;
};

/* Returns how many there are. */
size_t steps_of(const struct incident *incident, struct step steps[CLUE_KIND_COUNT]);

#endif
