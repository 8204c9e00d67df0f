/* SPDX-License-Identifier: GPL-2.0 */
/* What a line of a kernel log says. */
#ifndef POSTMORTEM_SHAPES_H
#define POSTMORTEM_SHAPES_H

#include "match.h"

struct reading {
	struct clue clues[2 * CLUES_PER_EVENT];		/* without time or text */
	size_t count;
	enum role role;
	__u64 target;		/* a hash of its name */
	__u32 skipped;		/* of "Skipped n previous similar messages", which has no clue */
	bool may_be_longer;	/* it ends in a number that may have lost a digit */
};

/* Each returns whether it knows the @message. */
bool shapes_read_stock(const struct message *message, struct reading *reading);
bool shapes_read_driver(const struct message *message, struct reading *reading);

#endif
