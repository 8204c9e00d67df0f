// SPDX-License-Identifier: GPL-2.0
#include "credits.h"

/* The mark was set for @wanted_depth, and scales to the depth agreed. */
void o2ib_credits_init(struct o2ib_credits *cr, const struct o2ib_terms *terms,
		       u32 wanted_depth, u32 wanted_mark)
{
	bool old = terms->version == O2IB_VERSION_OLD;
	u32 depth = terms->depth;
	u32 mark = wanted_mark * depth / wanted_depth;

	if (mark < depth / 2)
		mark = depth / 2;
	if (mark >= depth || old)
		mark = depth - 1;

	*cr = (struct o2ib_credits) {
		.depth = depth,
		.mark = mark,
		.send = depth,
		.reserved = depth,
		.old = old,
	};
}
