// SPDX-License-Identifier: GPL-2.0
/* Each step of reading returns what follows, or NULL, and passes NULL on so that calls chain. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "collection.h"
#include "month.h"
#include "stamp.h"
#include "zone.h"

#define DAY		86400
#define CAPITALS	"ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A date that is being read. */
struct draft {
	struct tm date;
	struct stamp stamp;	/* its seconds are the fraction, until the date is added */
	const char *month;	/* its name, if that is not known */
	size_t month_length;
	bool zoned;
	int east;
};

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte)
{
	return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || (byte & 0x80);
}

static const char *number(const char *text, int digits_min, int digits_max, int *value)
{
	int digits = 0;

	for (*value = 0; text && digits < digits_max && is_digit(*text); digits++)
		*value = *value * 10 + *text++ - '0';
	return digits >= digits_min ? text : NULL;
}

static const char *one_of(const char *text, const char *set)
{
	for (; text && *set; set++)
		if (*text == *set)
			return text + 1;
	return NULL;
}

/* List archives turn an unbreakable space into a question mark. */
static const char *blanks(const char *text)
{
	while (text && (*text == ' ' || *text == '?'))
		text++;
	return text;
}

static const char *year(const char *text, struct tm *date)
{
	int value;

	text = number(text, 4, 4, &value);
	date->tm_year = value - 1900;
	return text && !is_digit(*text) && value >= 1970 && value <= 2200 ? text : NULL;
}

static const char *day(const char *text, struct tm *date)
{
	text = number(text, 1, 2, &date->tm_mday);
	return text && !is_digit(*text) && date->tm_mday >= 1 && date->tm_mday <= 31 ? text : NULL;
}

static const char *month_number(const char *text, struct tm *date)
{
	text = number(text, 1, 2, &date->tm_mon);
	return --date->tm_mon >= 0 && date->tm_mon < 12 ? text : NULL;
}

/* Any word will do, since most are ruled out by what follows them. */
static const char *month_name(const char *text, struct draft *draft)
{
	draft->month = text;
	while (text && is_letter(*text))
		text++;
	if (!text || text - draft->month < 2)
		return NULL;
	draft->month_length = text - draft->month;
	return text + (*text == '.');
}

static const char *fraction(const char *text, struct stamp *stamp)
{
	double value = 0, scale = 1;

	stamp->coarse = (*text != '.' && *text != ',') || !is_digit(text[1]);
	if (stamp->coarse)
		return text;
	for (text++; is_digit(*text); text++) {
		if (scale < 1e9) {
			value = value * 10 + *text - '0';
			scale *= 10;
		}
	}
	stamp->seconds += value / scale;
	return text;
}

static const char *half_of_day(const char *text, struct tm *date)
{
	const char *mark = text + (*text == ' ');
	char half = (char)(*mark | 0x20);

	if ((half != 'a' && half != 'p') || (mark[1] | 0x20) != 'm' || is_letter(mark[2]) ||
	    is_digit(mark[2]) || mark[2] == '-' || date->tm_hour > 12)
		return text;
	date->tm_hour = date->tm_hour % 12 + (half == 'p' ? 12 : 0);
	return mark + 2;
}

/* "14:20 +1.5" is so many seconds after some moment in that minute. */
static const char *within_minute(const char *text, struct draft *draft)
{
	int seconds;
	const char *rest = number(one_of(one_of(text, " "), "+"), 1, 6, &seconds);

	if (rest && *rest == '.') {
		draft->stamp.seconds = seconds;
		text = fraction(rest, &draft->stamp);
	}
	draft->stamp.coarse = 60;
	draft->stamp.doubt = DOUBT_SECONDS;
	return text;
}

static const char *time_of_day(const char *text, struct draft *draft)
{
	struct tm *date = &draft->date;
	const char *rest;

	text = number(one_of(number(text, 1, 2, &date->tm_hour), ":"), 2, 2, &date->tm_min);
	rest = number(one_of(text, ":"), 2, 2, &date->tm_sec);
	if (!text || date->tm_hour > 23 || date->tm_min > 59 || date->tm_sec > 60)
		return NULL;
	return half_of_day(rest ? fraction(rest, &draft->stamp) : within_minute(text, draft), date);
}

/* Capitals before "kernel" are a host's name. */
static const char *zone_name(const char *text, struct draft *draft)
{
	size_t length = *text >= 'A' && *text <= 'Z' ? strspn(text, CAPITALS) : 0;

	if (length < 3 || length > 5 || !strchr(" ]\",", text[length]) ||
	    !strncmp(text + length, " kernel", strlen(" kernel")))
		return NULL;
	if (zone_abbreviation(text, length, &draft->east))
		draft->zoned = true;
	else if (text[length - 1] != 'T')
		return NULL;
	else if (!zone_is_local(text, length))
		draft->stamp.doubt = DOUBT_ZONE;
	return text + length;
}

static const char *zone(const char *text, struct draft *draft)
{
	const char *rest;

	if (!text)
		return NULL;
	rest = zone_read_offset(text + (*text == ' ' && text[1] != 'Z'), &draft->east);
	draft->zoned = rest;
	return rest ?: (*text == ' ' ? zone_name(text + 1, draft) : NULL) ?: text;
}

/* What stands between a date and its time. */
static const char *then_time(const char *text, struct draft *draft)
{
	text = one_of(text, "T_") ?: blanks(one_of(one_of(text, ",") ?: text, " ?"));
	if (text && (*text == '@' || *text == '-' || (*text == 'a' && text[1] == 't')))
		text = blanks(text + 1 + (*text == 'a'));
	return time_of_day(text, draft);
}

static double local_seconds(struct tm date)
{
	bool twice;

	return zone_seconds(date, 0, &twice);
}

static void guess_year(struct tm *date, struct calendar *calendar)
{
	if (calendar->year) {
		/* Hosts in one file cross into the new year at slightly different lines. */
		if (calendar->month && abs(date->tm_mon + 1 - calendar->month) == 11)
			calendar->year += date->tm_mon ? -1 : 1;
		else if (date->tm_mon + 1 < calendar->month - 1)
			calendar->year++;
		calendar->month = date->tm_mon + 1;
		date->tm_year = calendar->year - 1900;
	} else {
		date->tm_year = stamp_year(calendar->latest + DAY) - 1900;
		date->tm_year -= local_seconds(*date) > calendar->latest + DAY;
	}
}

static struct tm local_date(double seconds)
{
	time_t whole = (time_t)seconds;
	struct tm date = {};

	localtime_r(&whole, &date);
	return date;
}

/* The first is the last month that had such a day, and each new name the month after. */
static void guess_month(struct draft *draft, struct calendar *calendar)
{
	__u64 name = hash_bytes(0, draft->month, draft->month_length);

	if (!calendar->strangers[0]) {
		double when = calendar->last.seconds ?: calendar->latest;

		for (int steps = 0;
		     steps < 2 * 62 && local_date(when).tm_mday != draft->date.tm_mday; steps++)
			when += calendar->last.seconds ? DAY / 2 : -DAY / 2;
		calendar->stranger_month = local_date(when).tm_mon;
		calendar->year = calendar->year ?: stamp_year(when);
		calendar->strangers[0] = name;
	} else if (name != calendar->strangers[0] && name != calendar->strangers[1]) {
		calendar->strangers[1] = calendar->strangers[0];
		calendar->strangers[0] = name;
		calendar->stranger_month++;
	}
	draft->date.tm_mon = (calendar->stranger_month - (name != calendar->strangers[0])) % 12;
	draft->stamp.doubt = DOUBT_MONTH;
}

static bool knows_month(struct draft *draft)
{
	if (!draft->month)
		return true;
	draft->date.tm_mon = month_named(draft->month, draft->month_length);
	if (month_is_disputed(draft->month, draft->month_length))
		draft->stamp.doubt = DOUBT_LANGUAGE;
	return draft->date.tm_mon >= 0;
}

/* "Oct 6 14:20:00", with a year before the time or after it; or "10月 6 14:20:00" */
static const char *read_month_first(const char *text, struct draft *draft,
				    struct calendar *calendar)
{
	const char *dated, *rest;

	if (is_digit(*text)) {
		text = month_number(text, &draft->date);
		text = text && (!strncmp(text, "月", 3) || !strncmp(text, "월", 3)) ? text + 3 :
										      NULL;
	} else {
		text = month_name(text, draft);
	}
	text = day(blanks(text), &draft->date);
	if (!text)
		return NULL;
	dated = year(blanks(one_of(text, ",") ?: text), &draft->date);
	rest = then_time(dated ?: text, draft);
	if (!rest)
		return NULL;
	if (!knows_month(draft)) {
		/* As in "line 6 14:20" */
		if (draft->stamp.coarse > 1 && *rest != ']')
			return NULL;
		guess_month(draft, calendar);
	}
	draft->stamp.kind = STAMP_ZONELESS;
	if (dated)
		return zone(rest, draft);
	text = zone(rest, draft);
	dated = year(one_of(text, " "), &draft->date);
	if (dated && strchr("] ", *dated)) {
		draft->stamp.kind = STAMP_CTIME;
		return dated;
	}
	draft->stamp.kind = STAMP_YEARLESS;
	guess_year(&draft->date, calendar);
	return text;
}

/* "2026-10-06T14:20:00", "2026/10/06 14:20:00" or "2026 Oct 6 14:20:00" */
static const char *read_year_first(const char *text, struct draft *draft)
{
	text = one_of(year(text, &draft->date), "-/. ");
	text = text && is_digit(*text) ? month_number(text, &draft->date) : month_name(text, draft);
	text = then_time(day(blanks(one_of(text, "-/. ")), &draft->date), draft);
	return text && knows_month(draft) ? zone(text, draft) : NULL;
}

/* "6 Oct 2026 14:20:00", "6 Oct 14:20:00" or "06/Oct/2026:14:20:00" */
static const char *read_day_first(const char *text, struct draft *draft, struct calendar *calendar)
{
	const char *dated;

	text = month_name(blanks(one_of(day(text, &draft->date), "-/. ")), draft);
	dated = year(one_of(text, "-/ "), &draft->date);
	text = one_of(dated, ":") ? time_of_day(dated + 1, draft) : then_time(dated ?: text, draft);
	if (!text || !knows_month(draft))
		return NULL;
	if (!dated) {
		draft->stamp.kind = STAMP_YEARLESS;
		guess_year(&draft->date, calendar);
	}
	return zone(text, draft);
}

/* "20261006 14:20:00" or "20261006T142000" */
static const char *read_compact(const char *text, struct draft *draft)
{
	struct tm *date = &draft->date;
	struct text spaced = format_text("%.4s-%.2s-%.2s", text, text + 4, text + 6);

	if (!day(one_of(month_number(one_of(year(spaced.s, date), "-"), date), "-"), date))
		return NULL;
	if (text[8] != 'T' || strspn(text + 9, "0123456789") != 6)
		return zone(then_time(text + 8, draft), draft);
	spaced = format_text("%.2s:%.2s:%.2s", text + 9, text + 11, text + 13);
	return time_of_day(spaced.s, draft) ? zone(fraction(text + 15, &draft->stamp), draft) : NULL;
}

/* "10/06/2026 14:20:00" or "06.10.26 14:20:00". With dots, the day is always first. */
static const char *read_numbers(const char *text, struct draft *draft, struct calendar *calendar)
{
	const char *mark, *rest;
	int one, other;

	mark = number(text, 1, 2, &one);
	text = one_of(number(one_of(mark, "/.-"), 1, 2, &other), "/.-");
	rest = year(text, &draft->date);
	if (!rest) {
		rest = number(text, 2, 2, &draft->date.tm_year);
		draft->date.tm_year += 100;
	}
	rest = zone(then_time(rest, draft), draft);
	if (!rest || !one || !other || one > 31 || other > 31 || (one > 12 && other > 12))
		return NULL;
	if (one > 12 || other > 12 || *mark == '.')
		calendar->order = other > 12 ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
	if (calendar->order == ORDER_OPEN && one != other)
		draft->stamp.doubt = DOUBT_ORDER;
	draft->date.tm_mon = (calendar->order == ORDER_DAY_FIRST ? other : one) - 1;
	draft->date.tm_mday = calendar->order == ORDER_DAY_FIRST ? one : other;
	return rest;
}

/* "14:20:00" is on the day of the last date, or the next; or else on that of the file. */
static const char *read_time_alone(const char *text, struct draft *draft,
				   const struct calendar *calendar)
{
	const struct stamp *last = &calendar->last;
	double from = last->seconds ? last->seconds - 3600 : calendar->latest - DAY;

	text = text[1] != ':' ? time_of_day(text, draft) : NULL;
	if (!text || draft->stamp.coarse > 1)
		return NULL;
	for (int days = 0; days < 2; days++) {
		struct tm date = local_date(from + days * DAY);

		draft->date.tm_year = date.tm_year;
		draft->date.tm_mon = date.tm_mon;
		draft->date.tm_mday = date.tm_mday;
		if (local_seconds(draft->date) >= from)
			break;
	}
	draft->stamp.kind = last->seconds ? last->kind : STAMP_ZONELESS;
	draft->stamp.doubt = DOUBT_DATE;
	return text;
}

static const char *read_seconds(const char *text, struct stamp *stamp)
{
	while (is_digit(*text))
		stamp->seconds = stamp->seconds * 10 + *text++ - '0';
	text = fraction(text, stamp);
	stamp->kind = stamp->seconds < STAMP_EPOCH_MIN ? STAMP_UPTIME : STAMP_EPOCH;
	return stamp->seconds < STAMP_SECONDS_MAX ? text : NULL;
}

static const char *skip_weekday(const char *text)
{
	if (!text[1] || !text[2] || (text[3] != ' ' && text[3] != ','))
		return text;
	for (const char *name = "sunmontuewedthufrisat"; *name; name += 3)
		if ((*text | 0x20) == *name && !strncasecmp(text, name, 3))
			return blanks(text + 4);
	return text;
}

static const char *read_date(const char *text, struct draft *draft, struct calendar *calendar)
{
	size_t digits = 0;

	while (is_digit(text[digits]))
		digits++;
	if (digits == 4)
		return read_year_first(text, draft);
	if (digits == 8 && one_of(text + 8, "T _"))
		return read_compact(text, draft);
	if (digits > 2)
		return NULL;
	if (!digits || (text[digits] & 0x80))
		return read_month_first(text, draft, calendar);
	if (text[digits] == ':')
		return read_time_alone(text, draft, calendar);
	if (!text[digits])
		return NULL;
	return is_digit(text[digits + 1]) ? read_numbers(text, draft, calendar) :
					    read_day_first(text, draft, calendar);
}

/* timegm() is slow too. */
static double utc_seconds(const struct tm *date)
{
	static struct { int number; time_t start; } last;
	int number = (date->tm_year * 12 + date->tm_mon) * 32 + date->tm_mday;

	if (last.number != number) {
		struct tm midnight = {
			.tm_year = date->tm_year, .tm_mon = date->tm_mon, .tm_mday = date->tm_mday,
		};

		last.number = number;
		last.start = timegm(&midnight);
	}
	return (double)last.start + date->tm_hour * 3600 + date->tm_min * 60 + date->tm_sec;
}

const char *stamp_read(const char *text, struct calendar *calendar, struct stamp *stamp)
{
	struct draft draft = { .stamp.kind = STAMP_ZONELESS };
	const char *rest = NULL;
	bool twice = false;

	*stamp = (struct stamp) {};
	if (calendar && (is_digit(*text) || is_letter(*text)))
		rest = read_date(skip_weekday(text), &draft, calendar);
	if (!rest)
		return is_digit(*text) ? read_seconds(text, stamp) : NULL;
	*stamp = draft.stamp;
	stamp->seconds += draft.zoned ? utc_seconds(&draft.date) - draft.east :
					zone_seconds(draft.date, calendar->last.seconds, &twice);
	if (draft.zoned && stamp->kind != STAMP_YEARLESS)
		stamp->kind = STAMP_ZONED;
	if (twice && !stamp->doubt)
		stamp->doubt = DOUBT_HOUR;
	calendar->last = *stamp;
	return rest;
}

int stamp_year(double seconds)
{
	static struct { double seconds; int year; } last = { .seconds = -1 };

	if (last.seconds != seconds) {
		last.seconds = seconds;
		last.year = local_date(seconds).tm_year + 1900;
	}
	return last.year;
}

double stamp_add_years(double seconds, int years)
{
	struct tm date = local_date(seconds);

	date.tm_year += years;
	return local_seconds(date) + (seconds - trunc(seconds));
}

double stamp_swap_day_and_month(double seconds)
{
	struct tm date = local_date(seconds);
	int month = date.tm_mday - 1;

	if (month >= 12)
		return seconds;
	date.tm_mday = date.tm_mon + 1;
	date.tm_mon = month;
	return local_seconds(date) + (seconds - trunc(seconds));
}

struct text stamp_text(double seconds, bool of_day)
{
	if (!of_day)
		return format_text("[%.6f]", seconds);
	return format_time((__u64)llround(fmax(seconds, 0) * 1e6) * 1000);
}
