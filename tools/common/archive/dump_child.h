/* SPDX-License-Identifier: GPL-2.0 */
/* libkdumpfile crashes on some damaged files, so a dump is read in a process of its own. */
#ifndef POSTMORTEM_DUMP_CHILD_H
#define POSTMORTEM_DUMP_CHILD_H

#include "common/recorder/recording.h"

/* As vmcore_read(). */
bool dump_child_read(struct recording *recording, const char *path, struct text *problem);

#endif
