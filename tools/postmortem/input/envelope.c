// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "envelope.h"
#include "postmortem/collection.h"

#define DIGITS		"0123456789"
#define HEX		DIGITS "abcdef"

/* neterror, warning, error, emergency and console */
#define MASKS_ALWAYS_LOGGED	0x02060500UL

static const struct tag {
	const char *text;
	enum author author;
} tags[] = {
	{ "LNet:", AUTHOR_LUSTRE },
	{ "LNetError:", AUTHOR_LUSTRE },
	{ "Lustre:", AUTHOR_LUSTRE },
	{ "LustreError:", AUTHOR_LUSTRE },
	{ "ko2iblnd:", AUTHOR_DRIVER },
	{ "ko2iblnd_trace:", AUTHOR_DRIVER },
};

/* Steps over some of @characters and a colon. Passes NULL on. */
static const char *field(const char *text, const char *characters)
{
	size_t length = text ? strspn(text, characters) : 0;

	return length && text[length] == ':' ? text + length + 1 : NULL;
}

/* Reads "pid:extpid:(file:line:function()) ", if it is there. */
static const char *read_site(const char *text, struct envelope *envelope)
{
	const char *site = field(field(text, DIGITS), DIGITS);
	const char *end = site && *site == '(' ? strstr(site, "())") : NULL;

	if (!end)
		return text;
	envelope->pid = strtoul(text, NULL, 10);
	envelope->site = hash_bytes(0, site, end - site);
	if (!strncmp(site, "(o2iblnd", strlen("(o2iblnd")))
		envelope->author = AUTHOR_STOCK;
	return end + 3 + strspn(end + 3, " ");
}

static bool read_debug_log(const char *text, struct envelope *envelope)
{
	const char *mask = field(text, HEX), *cpu = field(mask, HEX);
	const char *time = field(cpu, DIGITS ".F"), *pid = field(field(time, DIGITS "."), DIGITS);
	struct stamp stamp;

	if (!pid || mask - text != 9 || cpu - mask != 9 || !stamp_read(time, NULL, &stamp))
		return false;
	envelope->author = AUTHOR_LUSTRE;
	envelope->message = read_site(pid, envelope);
	envelope->debugging = !(strtoul(mask, NULL, 16) & MASKS_ALWAYS_LOGGED);
	envelope->stamp = stamp;
	return true;
}

/* Whether the message, or the head that Lustre gives it, begins here. */
static bool read_message(const char *text, struct envelope *envelope)
{
	if (!strncmp(text, "Kernel panic - ", strlen("Kernel panic - "))) {
		envelope->author = AUTHOR_KERNEL;
		envelope->message = text;
		return true;
	}
	for (size_t i = 0; (*text == 'L' || *text == 'k') && i < ARRAY_SIZE(tags); i++) {
		size_t length = strlen(tags[i].text);

		if (!strncmp(text, tags[i].text, length)) {
			text += length + strspn(text + length, " ");
			envelope->author = tags[i].author;
			envelope->message = read_site(text, envelope);
			return true;
		}
	}
	return isxdigit((unsigned char)*text) && read_debug_log(text, envelope);
}

/* Returns what follows the time at @text, or NULL. A bare number is not one. */
static const char *read_time(const char *text, bool bracketed, struct calendar *calendar,
			     struct envelope *envelope)
{
	struct stamp stamp;
	const char *rest = stamp_read(text, calendar, &stamp);

	if (!rest || !strchr(" ]", *rest))
		return NULL;
	if (stamp.kind == STAMP_UPTIME && (!bracketed || stamp.coarse))
		return NULL;
	if (stamp.kind == STAMP_EPOCH && stamp.coarse)
		return NULL;
	/* Syslog keeps the kernel's uptime after a time of its own. */
	if (!stamp_is_of_day(envelope->stamp.kind))
		envelope->stamp = stamp;
	return rest;
}

/* Whether a word before the time is a host's name, as from pdsh, or a file's, as from grep. */
static bool is_label(const char *word, size_t length)
{
	static const char *const others[] = {
		"kernel:", "kern:", "emerg:",  "alert:", "crit:",
		"err:",	   "warn:", "notice:", "info:",	 "debug:",
	};

	if (word[length] != ':' || !length || strspn(word, DIGITS) == length)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strncmp(word, others[i], length + 1))
			return false;
	return true;
}

static bool precedes_kernel(const char *rest)
{
	rest += strspn(rest, " ");
	/* BusyBox and some relays put "kern.warn" between. */
	return !strncmp(rest, "kernel", strlen("kernel")) ||
	       !strncmp(rest, "kern.", strlen("kern."));
}

static const char *read_word(const char *word, struct envelope *envelope)
{
	size_t length = strcspn(word, " :]");
	bool timed = envelope->stamp.kind != STAMP_NONE;

	if (timed ? word[length] == ' ' && strncmp(word, "kern.", 5) &&
			    precedes_kernel(word + length) :
		    !envelope->host[0] && is_label(word, length))
		snprintf(envelope->host, sizeof(envelope->host), "%.*s", (int)length, word);
	return word + (length ?: 1);
}

bool envelope_open(const char *line, struct calendar *calendar, struct envelope *envelope)
{
	bool bracketed = false;

	*envelope = (struct envelope) { .stamp.kind = STAMP_NONE };
	while (*line) {
		if (strchr(" >|:[]\"", *line)) {
			bracketed = *line == '[' || (bracketed && *line == ' ');
			line++;
			continue;
		}
		if (read_message(line, envelope))
			return true;
		if (*line == '<' && isdigit((unsigned char)line[1]))
			line += 1 + strspn(line + 1, DIGITS);	/* a priority */
		else
			line = read_time(line, bracketed, calendar, envelope) ?:
				       read_word(line, envelope);
	}
	return false;
}
