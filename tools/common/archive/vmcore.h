/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder in a crash dump. */
#ifndef TOOLS_ARCHIVE_VMCORE_H
#define TOOLS_ARCHIVE_VMCORE_H

#include "common/recorder/recording.h"

/* Whether a file that starts with these bytes is an ELF core or a kdump file. */
bool vmcore_is_one(const void *start, size_t length);

/* Returns false with the @problem, and no recording. */
bool vmcore_read(struct recording *recording, const char *path, struct text *problem);
/* The same in a process of its own, since libkdumpfile crashes on some damaged files. */
bool vmcore_read_apart(struct recording *recording, const char *path, struct text *problem);

#endif
