// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/cli.h"
#include "hosts.h"
#include "postmortem/zone.h"

#define ROOT	"sosreport-"
#define NAME	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* The ways to know a zone, from the best. An offset holds only until summer time changes. */
enum zone_source { ZONE_NAME, ZONE_RULE, ZONE_OFFSET, ZONE_SOURCES };

struct site {
	char *host;
	char *zones[ZONE_SOURCES];
	struct buffer nids;
	bool applied;
};

enum fact { FACT_HOST, FACT_LOCALTIME, FACT_TIMEZONE, FACT_TIMEDATECTL, FACT_DATE, FACT_NIDS };

/* A star stands for the rest of a name. */
static const struct file {
	const char *path;
	enum fact fact;
} files[] = {
	{ "sos_commands/host/hostname", FACT_HOST },
	{ "sos_commands/general/hostname", FACT_HOST },
	{ "proc/sys/kernel/hostname", FACT_HOST },
	{ "etc/hostname", FACT_HOST },
	{ "hostname", FACT_HOST },
	{ "etc/localtime", FACT_LOCALTIME },
	{ "etc/timezone", FACT_TIMEZONE },
	{ "sos_commands/systemd/timedatectl", FACT_TIMEDATECTL },
	{ "sos_commands/date/timedatectl", FACT_TIMEDATECTL },
	{ "sos_commands/date/date", FACT_DATE },
	{ "sos_commands/general/date", FACT_DATE },
	{ "date", FACT_DATE },
	{ "sos_commands/lustre/lctl_list_nids*", FACT_NIDS },
	{ "sos_commands/lustre/lnetctl_net_show*", FACT_NIDS },
	{ "sos_commands/lnet/lnetctl_net_show*", FACT_NIDS },
};

static bool starts(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The last part of @trail that begins as a sosreport's name does, or NULL. */
static const char *find_root(const char *trail)
{
	const char *root = NULL;

	for (const char *at = trail; (at = strstr(at, ROOT)); at++)
		if ((at == trail || at[-1] == '/') && strchr(at, '/'))
			root = at;
	return root;
}

bool sos_is_no_log(const char *trail)
{
	static const char *const logs[] = {
		"sos_commands/kernel/dmesg", "sos_commands/logs/", "sos_commands/lustre/",
		"sos_commands/lnet/", "sys/fs/pstore/",
	};
	static const char *const others[] = {
		"sos_commands/", "sos_logs/", "sos_reports/", "proc/", "sys/", "etc/", "usr/",
		"lib/", "lib64/", "boot/", "run/", "dev/", "var/lib/", "var/spool/",
	};
	const char *root = find_root(trail);
	const char *within = strstr(trail, "sos_commands/") ?: root ? strchr(root, '/') + 1 : "";

	for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
		if (starts(within, logs[i]))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (starts(within, others[i]))
			return true;
	return false;
}

double sos_date(const char *trail)
{
	const char *root = find_root(trail);

	for (const char *at = root; at && *at != '/'; at++) {
		struct tm date = {};
		const char *rest = starts(at, "-20") ? strptime(at, "-%Y-%m-%d", &date) : NULL;

		if (rest == at + strlen("-2026-10-06"))
			return (double)timegm(&date) + 86400;
	}
	return 0;
}

/* Sets @site to the length of what is before the file's path. */
static const struct file *find_file(const char *trail, size_t *site)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *path = files[i].path;
		size_t length = strcspn(path, "*");

		for (const char *at = trail; at; at = strchr(at, '/'), at += !!at) {
			if (!strncmp(at, path, length) &&
			    (path[length] ? !strchr(at + length, '/') : !at[length])) {
				*site = at - trail;
				return &files[i];
			}
		}
	}
	return NULL;
}

bool sos_is_fact(const char *trail)
{
	size_t site;

	return find_file(trail, &site);
}

static void keep_word(char **to, const char *text, const char *set)
{
	size_t length = text ? strspn(text, set) : 0;

	if (!*to && length && length < 100)
		*to = string_of("%.*s", (int)length, text);
}

static const char *after(const char *text, const char *words)
{
	const char *at = strstr(text, words);

	return at ? at + strlen(words) : NULL;
}

/* A zone's file ends in a line with the rule of the present. */
static void read_localtime(struct site *site, const char *text, size_t size, bool link)
{
	const char *last = size > 1 ? memrchr(text, '\n', size - 1) : NULL;

	if (link)
		keep_word(&site->zones[ZONE_NAME], after(text, "zoneinfo/"), NAME "/+");
	else if (starts(text, "TZif") && last &&
		 (isalpha((unsigned char)last[1]) || last[1] == '<'))
		keep_word(&site->zones[ZONE_RULE], last + 1, NAME "/+,:<>");
}

/* "Tue Oct  6 16:20:00 CEST 2026", or the lines of timedatectl, which newer ones have there. */
static void read_date(struct site *site, const char *text)
{
	const char *named = after(text, "Time zone: ") ?: after(text, "Timezone: ");
	int east;

	keep_word(&site->zones[ZONE_NAME], named, NAME "/+");
	if (named)
		keep_word(&site->zones[ZONE_OFFSET], after(named, ", "), "+-0123456789");
	for (const char *at = text; !named && *at && *at != '\n'; at += strspn(at, " ")) {
		size_t length = strcspn(at, "\n ");

		if (!site->zones[ZONE_OFFSET] && (zone_abbreviation(at, length, &east) ||
						  zone_read_offset(at, &east) == at + length))
			site->zones[ZONE_OFFSET] = string_of("%c%02d%02d", east < 0 ? '-' : '+',
							     abs(east) / 3600, abs(east) / 60 % 60);
		at += length;
	}
}

void sos_add_fact(struct hosts *hosts, const char *trail, const char *text, size_t size, bool link)
{
	size_t length = 0;
	const struct file *file = find_file(trail, &length);
	struct site *site;
	void **slot;

	if (!file || (link && file->fact != FACT_LOCALTIME))
		return;
	slot = table_slot(&hosts->sites, hash_bytes(0, trail, length));
	*slot = *slot ?: cli_need(calloc(1, sizeof(*site)));
	site = *slot;
	if (file->fact == FACT_HOST && !starts(text, "localhost"))
		keep_word(&site->host, text, NAME);
	else if (file->fact == FACT_LOCALTIME)
		read_localtime(site, text, size, link);
	else if (file->fact == FACT_TIMEZONE)
		keep_word(&site->zones[ZONE_NAME], text, NAME "/+");
	else if (file->fact == FACT_TIMEDATECTL || file->fact == FACT_DATE)
		read_date(site, text);
	else if (file->fact == FACT_NIDS)
		buffer_add_string(&site->nids, text);
}

static bool enter_zone(const struct site *site)
{
	if (site->zones[ZONE_NAME] && zone_set(site->zones[ZONE_NAME]))
		return true;
	if (site->zones[ZONE_RULE])
		zone_set_rule(site->zones[ZONE_RULE]);
	return site->zones[ZONE_RULE] ||
	       (site->zones[ZONE_OFFSET] && zone_set(site->zones[ZONE_OFFSET]));
}

/* Its times were read in the report's zone, since the files come in any order. */
static void move_to_zone(const struct site *site, struct stream *stream, bool dated)
{
	char *own = getenv("TZ") ? cli_need(strdup(getenv("TZ"))) : NULL;
	struct tm *dates = cli_need(calloc(stream->entries.count + 1, sizeof(*dates)));
	double previous = 0;
	struct entry *entry;
	bool twice;

	for_each(entry, &stream->entries)
		localtime_r(&(time_t) { (time_t)entry->logged }, &dates[entry_at]);
	if (enter_zone(site)) {
		for_each(entry, &stream->entries) {
			previous = zone_seconds(dates[entry_at], previous, &twice);
			entry->logged = previous + (entry->logged - trunc(entry->logged));
		}
		if (stream->kind == STAMP_ZONELESS || (stream->kind == STAMP_YEARLESS && dated))
			stream->kind = STAMP_ZONED;
		zone_set_rule(own);
	}
	free(dates);
	free(own);
}

/* A console server keeps other nodes' logs in var/log, under their names. */
static bool is_own_log(const char *trail)
{
	const char *within = trail + site_length(trail);

	if (strchr(within, '/') && !starts(within, "var/log/"))
		return true;
	return !name_in_file(trail).s[0] && node_folder_length(trail) == site_length(trail);
}

static const char *host_of(struct site *site, const char *trail)
{
	const char *root = find_root(trail), *date = root ? strstr(root, "-20") : NULL;

	if (!site->host && date && date < strchr(root, '/') && date > root + strlen(ROOT))
		site->host = string_of("%.*s", (int)(date - root - strlen(ROOT)),
				       root + strlen(ROOT));
	return site->host;
}

void sos_apply(struct hosts *hosts, struct evidence *evidence)
{
	struct stream *stream;

	for_each(stream, &evidence->streams) {
		const char *trail = stream->input->trail, *host;
		struct site *site = table_get(&hosts->sites,
					      hash_bytes(0, trail, site_length(trail)));

		if (!site)
			continue;
		host = host_of(site, trail);
		if (host && site->nids.length && !site->applied)
			nids_read(hosts, site->nids.s, host, NULL);
		site->applied = true;
		if (host && is_own_log(trail) &&
		    (!stream->host[0] || starts(stream->host, "localhost")))
			stream->host = host;
		if (stream->kind >= STAMP_ZONELESS && stream->kind <= STAMP_CTIME)
			move_to_zone(site, stream, sos_date(trail));
	}
}
