// SPDX-License-Identifier: GPL-2.0
/* Whose a log is that names no host, by the name of its file and the files beside it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "hosts.h"

#define DIGITS		"0123456789"
#define SEPARATORS	"._-"
#define DATE_DIGITS	8

/* The logs of one folder. */
struct folder {
	const char *host;	/* the one that they name */
	bool several;
	struct list streams;	/* of that host */
	struct table events;	/* in those, once they are asked for */
};

struct census {
	const struct hosts *hosts;
	struct table names;	/* the hosts that logs name, by short name */
	struct table folders;
	struct list owned;
};

static bool is_common(const char *word, size_t length)
{
	static const char *const words[] = {
		"dmesg", "messages", "syslog", "kern", "kernel", "kmsg", "log", "logs", "journal",
		"journalctl", "console", "conman", "netconsole", "lustre", "lnet", "lctl", "dk",
		"debug", "vmcore", "txt", "text", "out", "json", "old", "bak", "gz", "xz", "zst",
		"bz2", "lz4", "zip", "tar", "tgz",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strlen(words[i]) == length && !strncasecmp(word, words[i], length))
			return true;
	/* As in "dmesg-T" */
	return length == 1 && (*word == 'T' || *word == 'H');
}

static size_t word_before(const char *name, size_t end)
{
	while (end && !strchr(SEPARATORS, name[end - 1]))
		end--;
	return end;
}

/* As in "messages.1", "messages-20261006" and "lustre-log.1791296400.4100" */
static bool is_rotation(const char *name, size_t start, size_t end)
{
	size_t before = start ? word_before(name, start - 1) : 0;

	if (!start || strspn(name + start, DIGITS) < end - start)
		return false;
	return end - start >= DATE_DIGITS ||
	       (name[start - 1] == '.' && (is_common(name + before, start - 1 - before) ||
					   strspn(name + before, DIGITS) >= DATE_DIGITS));
}

struct text name_in_file(const char *trail)
{
	const char *name = basename(trail);
	size_t end = strlen(name);

	while (end) {
		size_t start = word_before(name, end);

		if (end > 11 && strchr(SEPARATORS, name[end - 11]) &&
		    !strncmp(name + end - 10, "20", 2) && name[end - 6] == '-' &&
		    name[end - 3] == '-')
			start = end - 10;	/* 2026-10-06 */
		else if (start < end && !is_common(name + start, end - start) &&
			 !is_rotation(name, start, end))
			break;
		end = start - !!start;
	}
	return format_text("%.*s", (int)end, name);
}

/* As in "dmesg.cn011" */
static const char *without_common_start(const char *name)
{
	size_t length;

	while (length = strcspn(name, SEPARATORS), name[length] && is_common(name, length))
		name += length + 1;
	return name;
}

struct text short_name(const char *host)
{
	bool address = !host[strspn(host, DIGITS ".")];
	struct text name = format_text("%.*s", (int)strcspn(host, address ? "" : "."), host);

	for (char *c = name.s; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return name;
}

size_t site_length(const char *trail)
{
	static const char *const inner[] = {
		"sos_commands/", "sos_strings/", "var/log/", "var/crash/", "sys/fs/pstore/",
	};
	const char *name = basename(trail);

	for (size_t i = 0; i < ARRAY_SIZE(inner); i++)
		for (const char *at = trail; (at = strstr(at, inner[i])); at++)
			if (at == trail || at[-1] == '/')
				return at - trail;
	return name - trail;
}

size_t node_folder_length(const char *trail)
{
	size_t site = site_length(trail);
	const char *name = basename(trail), *inner = trail + site;

	/* A server of logs or of dumps has a folder there for each node. */
	if (!strncmp(inner, "var/", strlen("var/")))
		for (inner = strchr(inner + strlen("var/"), '/') + 1; inner < name;
		     inner = strchr(inner, '/') + 1)
			if (!is_common(inner, strcspn(inner, "/")))
				return name - trail;
	return site;
}

/* grep and tail put a file's name where pdsh puts a host's. */
static bool is_of_file(const struct stream *stream)
{
	return stream->labelled && (strchr(stream->host, '/') ||
				    strcmp(name_in_file(stream->host).s, stream->host) ||
				    (without_common_start(stream->host) != stream->host &&
				     strchr(stream->host, '.')));
}

static bool names_host(const struct stream *stream)
{
	return stream->host[0] && strncmp(stream->host, "localhost", strlen("localhost")) &&
	       !is_of_file(stream);
}

static struct folder *folder_of(struct census *census, const char *trail)
{
	void **slot = table_slot(&census->folders, hash_bytes(0, trail, node_folder_length(trail)));

	*slot = *slot ?: list_new(&census->owned, sizeof(struct folder));
	return *slot;
}

static void count(struct census *census, struct stream *stream)
{
	struct folder *folder = folder_of(census, stream->input->trail);
	struct text name = short_name(stream->host);
	void **slot = table_slot(&census->names, hash_string(0, name.s));

	*slot = *slot ?: (char *)stream->host;
	folder->several |= folder->host && strcmp(short_name(folder->host).s, name.s);
	folder->host = stream->host;
	if (!folder->several)
		list_add(&folder->streams, stream);
}

static const char *host_named(const struct census *census, const char *name)
{
	if (!*name)
		return NULL;
	return table_get(&census->names, hash_string(0, short_name(name).s)) ?:
		       nids_host(census->hosts, name);
}

static bool shares_event(struct folder *folder, const struct stream *stream)
{
	const struct stream *other;
	const struct entry *entry;

	for_each(other, &folder->streams)
		for_each(entry, &other->entries)
			table_add(&folder->events, entry->likeness);
	list_clear(&folder->streams);
	for_each(entry, &stream->entries)
		if (table_get(&folder->events, entry->likeness))
			return true;
	return false;
}

static const char *find_host(struct census *census, const struct stream *stream, const char *trail)
{
	struct text name = name_in_file(trail);
	size_t end = node_folder_length(trail), start = end - !!end;
	struct folder *folder;
	const char *host;

	if (name.s[0])
		return host_named(census, name.s) ?:
		       host_named(census, without_common_start(name.s));
	while (start && trail[start - 1] != '/')
		start--;
	host = end ? host_named(census, name_in_file(format_text("%.*s", (int)(end - 1 - start),
								 trail + start).s).s) :
		     NULL;
	/* A server's syslog may lie beside a client's dmesg. */
	folder = folder_of(census, stream->input->trail);
	return host ?: (folder->host && !folder->several && shares_event(folder, stream) ?
				folder->host : NULL);
}

static void name_streams(const struct hosts *hosts, struct evidence *evidence)
{
	struct census census = { .hosts = hosts };
	struct folder *folder;
	struct stream *stream;

	for_each(stream, &evidence->streams)
		if (names_host(stream))
			count(&census, stream);
	for_each(stream, &evidence->streams) {
		const struct input *input = stream->input;
		const char *trail = is_of_file(stream) ? stream->host : input->trail;

		if (!names_host(stream) && !input->name && !input->bundle)
			stream->host = find_host(&census, stream, trail) ?: stream->host;
	}
	for_each(folder, &census.owned) {
		list_clear(&folder->streams);
		table_clear(&folder->events);
		free(folder);
	}
	list_clear(&census.owned);
	table_clear(&census.folders);
	table_clear(&census.names);
}

void hosts_apply(struct hosts *hosts, struct evidence *evidence)
{
	struct input *input;

	for_each(input, &evidence->inputs) {
		struct text name = name_in_file(input->trail);
		size_t folder = name.s[0] ? strlen(input->trail) - strlen(basename(input->trail)) :
					    node_folder_length(input->trail);

		/* Two bundles are two nodes, unless they say otherwise. */
		if (!input->kind || strcmp(input->kind, "bundle"))
			input->stem = string_of("%.*s%s", (int)folder, input->trail,
						without_common_start(name.s));
	}
	sos_apply(hosts, evidence);
	name_streams(hosts, evidence);
	nids_apply(hosts, evidence);
}
