/* SPDX-License-Identifier: GPL-2.0 */
/* Putting the streams on as few timelines as the evidence allows. */
#ifndef POSTMORTEM_CLOCKS_H
#define POSTMORTEM_CLOCKS_H

#include "marks.h"

/* Gives each stream its timeline, offset and fit. */
void clocks_set(struct evidence *evidence, struct marks *marks);

#endif
