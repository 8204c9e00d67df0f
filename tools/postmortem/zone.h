/* SPDX-License-Identifier: GPL-2.0 */
/* Time zones. The local one is that of $TZ. */
#ifndef POSTMORTEM_ZONE_H
#define POSTMORTEM_ZONE_H

#include "common/format.h"

/* Makes @zone, a name or an offset such as +02:00, the local one. */
bool zone_set(const char *zone);
/* The same with any value of $TZ, or NULL for none. */
void zone_set_rule(const char *rule);

/* Reads Z, +02, +0200 or +02:00. Returns what follows it, or NULL. */
const char *zone_read_offset(const char *text, int *east);
/* Whether these letters, such as CEST, stand for one offset only. */
bool zone_abbreviation(const char *name, size_t length, int *east);
bool zone_is_local(const char *name, size_t length);

/*
 * The time at which the local clocks showed @date. Where they did so @twice,
 * it is the first that does not lie well before @previous.
 */
double zone_seconds(struct tm date, double previous, bool *twice);

#endif
