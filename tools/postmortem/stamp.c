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

/* These pass NULL on, so that they chain. */
static const char *number(const char *text, int least, int most, int *value)
{
	int digits = 0;

	for (*value = 0; text && digits < most && isdigit((unsigned char)*text); digits++)
		*value = *value * 10 + *text++ - '0';
	return digits >= least ? text : NULL;
}

static const char *one_of(const char *text, const char *characters)
{
	return text && *text && strchr(characters, *text) ? text + 1 : NULL;
}

static const char *blanks(const char *text)
{
	return text ? text + strspn(text, " ") : NULL;
}

static const char *name(const char *text, const char *names, int *index)
{
	for (*index = 0; text && *names; names += 3, ++*index)
		if (!strncasecmp(text, names, 3) && text[3] == ' ')
			return blanks(text + 3);
	return NULL;
}

static const char *fraction(const char *text, struct stamp *stamp)
{
	double value = 0, scale = 1;

	stamp->coarse = !one_of(text, ".,") || !isdigit((unsigned char)text[1]);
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
	text = number(one_of(number(text, 1, 2, &date->tm_hour), ":"), 2, 2, &date->tm_min);
	if (one_of(text, ":"))
		text = number(text + 1, 2, 2, &date->tm_sec);
	if (date->tm_hour > 23 || date->tm_min > 59 || date->tm_sec > 60 || date->tm_mday < 1 ||
	    date->tm_mday > 31)
		return NULL;
	return fraction(text, stamp);
}

static const char *zone_offset(const char *text, int *seconds)
{
	int hours, minutes = 0;
	const char *rest = number(one_of(text, "+-"), 2, 2, &hours);

	*seconds = 0;
	if (*text == 'Z' || !strncmp(text, " UTC", 4))
		return text + (*text == 'Z' ? 1 : 4);
	if (!rest || hours > 14)
		return NULL;
	rest = number(one_of(rest, ":") ?: rest, 2, 2, &minutes) ?: rest;
	*seconds = (*text == '-' ? -60 : 60) * (hours * 60 + minutes);
	return rest;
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

	text = one_of(number(text, 4, 4, &date.tm_year), "-/");
	text = number(one_of(number(text, 2, 2, &date.tm_mon), "-/"), 2, 2, &date.tm_mday);
	text = time_of_day(one_of(text, "T "), &date, stamp);
	if (!text || date.tm_mon < 1 || date.tm_mon > 12 || date.tm_year < 1970 ||
	    date.tm_year > 2200)
		return NULL;
	date.tm_year -= 1900;
	date.tm_mon--;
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
	text = time_of_day(blanks(number(text, 1, 2, &date.tm_mday)), &date, stamp);
	if (!text)
		return NULL;
	dated = number(one_of(text, " "), 4, 4, &date.tm_year);
	if (dated && strchr("] ", *dated) && date.tm_year >= 1970 && date.tm_year <= 2200) {
		date.tm_year -= 1900;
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
