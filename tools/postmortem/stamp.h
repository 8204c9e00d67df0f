/* SPDX-License-Identifier: GPL-2.0 */
/* Times as logs and people write them. One without a zone is in that of $TZ. */
#ifndef POSTMORTEM_STAMP_H
#define POSTMORTEM_STAMP_H

#include "common/format.h"

/* Numbers of seconds from here on are times of day. Those below count from a boot. */
#define STAMP_EPOCH_MIN	9e8

/* From the most trusted to the least. */
enum stamp_kind {
	STAMP_RECORDER,
	STAMP_EPOCH,		/* lctl dk */
	STAMP_ZONED,		/* ISO 8601 */
	STAMP_ZONELESS,
	STAMP_YEARLESS,		/* syslog */
	STAMP_CTIME,		/* dmesg -T, which drifts */
	STAMP_UPTIME,
	STAMP_NONE,
};

struct stamp {
	enum stamp_kind kind;
	double seconds;
	bool coarse;		/* it has no fraction */
};

/* How the dates of one file get a year. */
struct calendar {
	int year;		/* of the date last read; if 0, the last up to @latest */
	int month;
	double latest;
};

static inline bool stamp_is_of_day(enum stamp_kind kind)
{
	return kind < STAMP_UPTIME;
}

/* Reads the time that @text starts with. Returns what follows it, or NULL. */
const char *stamp_read(const char *text, struct calendar *calendar, struct stamp *stamp);

/* Makes @zone, a name or an offset such as +02:00, the local one. */
bool stamp_set_zone(const char *zone);

int stamp_year(double seconds);
double stamp_add_years(double seconds, int years);

/* "2026-01-31 23:59:59.123456", or if not @of_day, "[98.934022]". */
struct text stamp_text(double seconds, bool of_day);

#endif
