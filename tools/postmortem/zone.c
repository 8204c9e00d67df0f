// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "zone.h"

#define HOUR		3600
/* The hosts of one log are not quite in step. */
#define DISORDER	60

/* CST and IST are left out: each is the time of several countries. */
static const struct abbreviation {
	char name[5];
	short minutes;
} abbreviations[] = {
	{ "UTC", 0 },	  { "GMT", 0 },	    { "WET", 0 },     { "WEST", 60 },	{ "BST", 60 },
	{ "CET", 60 },	  { "CEST", 120 },  { "MET", 60 },    { "MEST", 120 },	{ "MEZ", 60 },
	{ "MESZ", 120 },  { "EET", 120 },   { "EEST", 180 },  { "MSK", 180 },	{ "WAT", 60 },
	{ "CAT", 120 },	  { "SAST", 120 },  { "EAT", 180 },   { "IDT", 180 },	{ "PKT", 300 },
	{ "WIB", 420 },	  { "WITA", 480 },  { "HKT", 480 },   { "SGT", 480 },	{ "AWST", 480 },
	{ "JST", 540 },	  { "KST", 540 },   { "ACST", 570 },  { "ACDT", 630 },	{ "AEST", 600 },
	{ "AEDT", 660 },  { "NZST", 720 },  { "NZDT", 780 },  { "NST", -210 },	{ "NDT", -150 },
	{ "AST", -240 },  { "ADT", -180 },  { "EST", -300 },  { "EDT", -240 },	{ "CDT", -300 },
	{ "MST", -420 },  { "MDT", -360 },  { "PST", -480 },  { "PDT", -420 },	{ "AKST", -540 },
	{ "AKDT", -480 }, { "HST", -600 },
};

/* mktime() is slow, and neighbouring lines share their hour. */
static struct hour {
	int number;
	time_t start;
	bool twice;
} hours[64];	/* by year, since a line is also tried with a made-up one */

static int two_digits(const char *text)
{
	if (!isdigit((unsigned char)text[0]) || !isdigit((unsigned char)text[1]))
		return -1;
	return (text[0] - '0') * 10 + text[1] - '0';
}

const char *zone_read_offset(const char *text, int *east)
{
	int sign = *text == '-' ? -1 : 1, whole, minutes;
	const char *rest;

	*east = 0;
	if (*text == 'Z')
		return isalpha((unsigned char)text[1]) ? NULL : text + 1;
	whole = *text == '+' || *text == '-' ? two_digits(text + 1) : -1;
	if (whole < 0 || whole > 14)
		return NULL;
	rest = text + 3 + (text[3] == ':');
	minutes = two_digits(rest);
	if (minutes >= 60)
		return NULL;
	*east = sign * (whole * HOUR + (minutes < 0 ? 0 : minutes * 60));
	return minutes < 0 ? text + 3 : rest + 2;
}

static bool is_named(const char *whole, const char *name, size_t length)
{
	return !strncmp(whole, name, length) && !whole[length];
}

bool zone_abbreviation(const char *name, size_t length, int *east)
{
	for (size_t i = 0; i < ARRAY_SIZE(abbreviations); i++) {
		if (is_named(abbreviations[i].name, name, length)) {
			*east = abbreviations[i].minutes * 60;
			return true;
		}
	}
	return false;
}

bool zone_is_local(const char *name, size_t length)
{
	static bool known;

	if (!known)
		tzset();
	known = true;
	return is_named(tzname[0], name, length) || is_named(tzname[1], name, length);
}

static bool shows_hour(time_t when, int hour)
{
	struct tm date;

	return localtime_r(&when, &date) && date.tm_hour == hour;
}

double zone_seconds(struct tm date, double previous, bool *twice)
{
	int number = ((date.tm_year * 12 + date.tm_mon) * 32 + date.tm_mday) * 24 + date.tm_hour;
	int within = date.tm_min * 60 + date.tm_sec;
	struct hour *hour = &hours[date.tm_year % ARRAY_SIZE(hours)];
	double seconds;

	if (hour->number != number) {
		date.tm_min = 0;
		date.tm_sec = 0;
		date.tm_isdst = -1;
		hour->number = number;
		hour->start = mktime(&date);
		if (shows_hour(hour->start - HOUR, date.tm_hour))
			hour->start -= HOUR;
		hour->twice = shows_hour(hour->start + HOUR, date.tm_hour);
	}
	seconds = (double)hour->start + within;
	*twice = hour->twice;
	if (*twice && (seconds < previous - DISORDER || previous >= (double)hour->start + HOUR))
		seconds += HOUR;
	return seconds;
}

void zone_set_rule(const char *rule)
{
	if (rule)
		setenv("TZ", rule, 1);
	else
		unsetenv("TZ");
	tzset();
	memset(hours, 0, sizeof(hours));
}

bool zone_set(const char *zone)
{
	struct text file = format_text("%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", zone);
	int east;
	const char *rest = zone_read_offset(zone, &east);

	if (rest && !*rest) {
		int whole = abs(east) / HOUR, minutes = abs(east) / 60 % 60;

		/* POSIX counts westwards. */
		zone_set_rule(format_text("<%c%02d%02d>%c%d:%02d", east < 0 ? '-' : '+', whole,
					  minutes, east < 0 ? '+' : '-', whole, minutes).s);
		return true;
	}
	if (strcmp(zone, "UTC") && (strstr(zone, "..") || access(file.s, R_OK) ||
				    !access(format_text("%s/.", file.s).s, F_OK)))
		return false;
	zone_set_rule(zone);
	return true;
}
