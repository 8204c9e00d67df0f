/* SPDX-License-Identifier: GPL-2.0 */
/* Times as logs and people write them. One without a zone is in that of $TZ. */
#ifndef POSTMORTEM_STAMP_H
#define POSTMORTEM_STAMP_H

#include "common/format.h"

/* Numbers of seconds from here on are times of day. Those below count from a boot. */
#define STAMP_EPOCH_MIN		9e8
#define STAMP_SECONDS_MAX	1e10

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

/* What had to be guessed. */
enum doubt {
	DOUBT_NONE,
	DOUBT_MONTH,		/* its name is not known */
	DOUBT_LANGUAGE,		/* its name is another month's in another language */
	DOUBT_ORDER,		/* of day and month */
	DOUBT_DATE,		/* there is none */
	DOUBT_SECONDS,		/* there are none */
	DOUBT_ZONE,
	DOUBT_HOUR,		/* it came twice, as summer time ended */
};

struct stamp {
	enum stamp_kind kind;
	double seconds;
	__u8 coarse;		/* the seconds that it may be early by: 0 if it has a fraction */
	enum doubt doubt;
};

/* What the earlier dates of one file tell of the next. */
struct calendar {
	int year;		/* of the date last read; if 0, the last up to @latest */
	int month;
	double latest;

	struct stamp last;	/* of a time of day; 0 seconds if there was none */
	enum { ORDER_OPEN, ORDER_MONTH_FIRST, ORDER_DAY_FIRST } order;
	__u64 strangers[2];	/* the last two names of months that were not known, hashed */
	int stranger_month;	/* what the last of them was taken for, from 0 */
};

static inline bool stamp_is_of_day(enum stamp_kind kind)
{
	return kind < STAMP_UPTIME;
}

/* Reads the time that @text starts with. Returns what follows it, or NULL. */
const char *stamp_read(const char *text, struct calendar *calendar, struct stamp *stamp);

int stamp_year(double seconds);
double stamp_add_years(double seconds, int years);
double stamp_swap_day_and_month(double seconds);

/* "2026-01-31 23:59:59.123456", or if not @of_day, "[98.934022]". */
struct text stamp_text(double seconds, bool of_day);

#endif
