// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "stamp.h"

#define DAY		86400
#define SECONDS_MAX	1e10

/* strptime(), but it skips no blank at the start, and passes NULL on so that calls chain. */
static const char *scan(const char *text, const char *format, struct tm *date)
{
	return text && *text != ' ' ? strptime(text, format, date) : NULL;
}

static const char *blanks(const char *text)
{
	return text ? text + strspn(text, " ") : NULL;
}

/* Every word of a line comes here, and strptime() is slow to rule out a name. */
static const char *name(const char *text, const char *names, int *index)
{
	for (*index = 0; *names; names += 3, ++*index)
		if (!strncasecmp(text, names, 3) && text[3] == ' ')
			return blanks(text + 3);
	return NULL;
}

static bool has_likely_year(const struct tm *date)
{
	return date->tm_year + 1900 >= 1970 && date->tm_year + 1900 <= 2200;
}

static const char *fraction(const char *text, struct stamp *stamp)
{
	double value = 0, scale = 1;

	stamp->coarse = (*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]);
	if (stamp->coarse)
		return text;
	for (text++; isdigit((unsigned char)*text); text++) {
		if (scale < 1e9) {
			value = value * 10 + *text - '0';
			scale *= 10;
		}
	}
	stamp->seconds += value / scale;
	return text;
}

static const char *time_of_day(const char *text, struct tm *date, struct stamp *stamp)
{
	text = scan(text, "%H:%M", date);
	if (text && *text == ':')
		text = scan(text + 1, "%S", date);
	return text ? fraction(text, stamp) : NULL;
}

static const char *zone_offset(const char *text, int *seconds)
{
	struct tm zone = {};

	text = strncmp(text, " UTC", 4) ? scan(text, "%z", &zone) : text + 4;
	*seconds = (int)zone.tm_gmtoff;
	return abs(*seconds) < 15 * 3600 ? text : NULL;
}

/* mktime() is slow, and neighbouring lines share their hour. */
static double local_seconds(struct tm date)
{
	static struct { int hour; time_t start; } seen[2];
	int hour = ((date.tm_year * 12 + date.tm_mon) * 32 + date.tm_mday) * 24 + date.tm_hour;
	int within = date.tm_min * 60 + date.tm_sec, slot = date.tm_year & 1;

	if (seen[slot].hour != hour) {
		date.tm_min = 0;
		date.tm_sec = 0;
		date.tm_isdst = -1;
		seen[slot].hour = hour;
		seen[slot].start = mktime(&date);
	}
	return (double)seen[slot].start + within;
}

static const char *read_iso(const char *text, struct stamp *stamp)
{
	struct tm date = {};
	const char *zoned;
	int offset;

	text = scan(text, "%Y-%m-%d", &date) ?: scan(text, "%Y/%m/%d", &date);
	if (!text || !has_likely_year(&date) || (*text != 'T' && *text != ' '))
		return NULL;
	text = time_of_day(text + 1, &date, stamp);
	if (!text)
		return NULL;
	zoned = zone_offset(text, &offset);
	stamp->kind = zoned ? STAMP_ZONED : STAMP_ZONELESS;
	stamp->seconds += zoned ? (double)(timegm(&date) - offset) : local_seconds(date);
	return zoned ?: text;
}

static double guess_year(struct tm date, struct calendar *calendar)
{
	if (calendar->year) {
		/* Hosts in one file cross into the new year at slightly different lines. */
		if (calendar->month && abs(date.tm_mon + 1 - calendar->month) == 11)
			calendar->year += date.tm_mon ? -1 : 1;
		else if (date.tm_mon + 1 < calendar->month - 1)
			calendar->year++;
		calendar->month = date.tm_mon + 1;
		date.tm_year = calendar->year - 1900;
	} else {
		date.tm_year = stamp_year(calendar->latest + DAY) - 1900;
		date.tm_year -= local_seconds(date) > calendar->latest + DAY;
	}
	return local_seconds(date);
}

static const char *read_month_first(const char *text, struct calendar *calendar,
				    struct stamp *stamp)
{
	struct tm date = {};
	const char *dated;

	text = name(text, "JanFebMarAprMayJunJulAugSepOctNovDec", &date.tm_mon);
	text = time_of_day(blanks(scan(text, "%d", &date)), &date, stamp);
	if (!text)
		return NULL;
	dated = *text == ' ' ? scan(text + 1, "%Y", &date) : NULL;
	if (dated && strchr("] ", *dated) && has_likely_year(&date)) {
		stamp->kind = STAMP_CTIME;
		stamp->seconds += local_seconds(date);
		return dated;
	}
	stamp->kind = STAMP_YEARLESS;
	stamp->seconds += guess_year(date, calendar);
	return text;
}

static const char *read_seconds(const char *text, struct stamp *stamp)
{
	if (!isdigit((unsigned char)*text))
		return NULL;
	while (isdigit((unsigned char)*text))
		stamp->seconds = stamp->seconds * 10 + *text++ - '0';
	text = fraction(text, stamp);
	stamp->kind = stamp->seconds < STAMP_EPOCH_MIN ? STAMP_UPTIME : STAMP_EPOCH;
	return stamp->seconds < SECONDS_MAX ? text : NULL;
}

const char *stamp_read(const char *text, struct calendar *calendar, struct stamp *stamp)
{
	const char *rest;
	int weekday;

	*stamp = (struct stamp) {};
	if (isalpha((unsigned char)*text))
		text = name(text, "SunMonTueWedThuFriSat", &weekday) ?: text;
	if (isalpha((unsigned char)*text))
		return read_month_first(text, calendar, stamp);
	rest = read_iso(text, stamp);
	if (rest)
		return rest;
	*stamp = (struct stamp) {};
	return read_seconds(text, stamp);
}

bool stamp_set_zone(const char *zone)
{
	struct text file = format_text("%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", zone);
	int east;
	const char *rest = zone_offset(zone, &east);

	if (rest && !*rest) {
		int hours = abs(east) / 3600, minutes = abs(east) / 60 % 60;

		/* POSIX counts westwards. */
		setenv("TZ",
		       format_text("<%c%02d%02d>%c%d:%02d", east < 0 ? '-' : '+', hours, minutes,
				   east < 0 ? '+' : '-', hours, minutes).s,
		       1);
	} else if (!strcmp(zone, "UTC") ||
		   (!access(file.s, R_OK) && access(format_text("%s/.", file.s).s, F_OK))) {
		setenv("TZ", zone, 1);
	} else {
		return false;
	}
	tzset();
	return true;
}

int stamp_year(double seconds)
{
	static struct { time_t seconds; struct tm date; } last = { .seconds = -1 };

	if (last.seconds != (time_t)seconds) {
		last.seconds = (time_t)seconds;
		localtime_r(&last.seconds, &last.date);
	}
	return last.date.tm_year + 1900;
}

double stamp_add_years(double seconds, int years)
{
	time_t whole = (time_t)seconds;
	struct tm date = {};

	localtime_r(&whole, &date);
	date.tm_year += years;
	return local_seconds(date) + (seconds - (double)whole);
}

struct text stamp_text(double seconds, bool of_day)
{
	if (!of_day)
		return format_text("[%.6f]", seconds);
	return format_time((__u64)llround(fmax(seconds, 0) * 1e6) * 1000);
}
