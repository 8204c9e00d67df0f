/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's rows in Prometheus's text format. See docs/monitoring.md. */
#ifndef O2IBCTL_EXPORT_METRICS_H
#define O2IBCTL_EXPORT_METRICS_H

#include <stdio.h>

#include "common/base.h"

#define METRICS_PEERS_MAX	250000

/* Which peers get series of their own. */
struct metrics_choice {
	size_t peers;
	const char *pattern;
};

/* Writes a whole page in any case. Returns 0, or the error of driver_read(). */
int metrics_write(FILE *to, const struct metrics_choice *choice);

#endif
