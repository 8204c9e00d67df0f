/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder in a crash dump. */
#ifndef POSTMORTEM_VMCORE_H
#define POSTMORTEM_VMCORE_H

#include "common/recorder/recording.h"

/* Whether a file that starts with these bytes is an ELF core or a kdump file. */
bool vmcore_is_one(const void *start, size_t length);

/* Returns false with the @problem, and no recording. */
bool vmcore_read(struct recording *recording, const char *path, struct text *problem);

#endif
