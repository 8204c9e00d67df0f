/* SPDX-License-Identifier: GPL-2.0 */
/* Verdicts on a path that works, but badly: by its pace, and by its MTU. */
#ifndef DIAGNOSIS_SLOW_H
#define DIAGNOSIS_SLOW_H

#include "pace.h"

/* What large packets that are dropped look like, from one end or the other. */
#define LIKE_MTU	(FITS(LARGE_FRAMES) | FITS(PACKET_LOSS) | FITS(PEER_ERROR) |	\
			 FITS(UNRECORDED) | FITS(LOCAL_ERROR) | FITS(REMOTE_ERROR) |	\
			 FITS(PEER_STALLED) | FITS(TRANSFER))

struct pace pace_of_event(struct json_object *event);
/* Sets the kind of @clue, and what a verdict needs of @pace. */
void clue_set_pace(struct clue *clue, const struct pace *pace);

/* The index of the pace that explains the others, or NOT_FOUND. */
size_t slow_first(const struct story *story);
/* The end that was slow while the other's further peers were well; 0 if none, or both. */
__u64 slow_suspect(const struct story *story);
/* Whether @clue shows that the trouble of a @pace is over. */
bool slow_is_over(const struct clue *pace, const struct clue *clue);
/* Makes it a verdict of CAUSE_MTU, if the story shows that. */
void slow_weigh_mtu(const struct story *story, struct verdict *verdict);

#endif
