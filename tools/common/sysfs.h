/* SPDX-License-Identifier: GPL-2.0 */
/* The one-line files of /sys and /proc/sys. */
#ifndef TOOLS_SYSFS_H
#define TOOLS_SYSFS_H

#include "format.h"

/* Its first line, made printable; empty if it cannot be read. */
struct text sysfs_read(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
