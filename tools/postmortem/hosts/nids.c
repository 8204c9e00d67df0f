// SPDX-License-Identifier: GPL-2.0
/* The NIDs of hosts, from /etc/hosts, "clush -a lctl list_nids" and the like. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/nid.h"
#include "hosts.h"
#include "postmortem/forms/forms.h"

#define DIGITS		"0123456789"
#define WORDS_MAX	64
/* LNet allows no more on one node. */
#define NIDS_MAX	256

struct host {
	char *name;
	struct input *input;	/* which lists it, or NULL */
	__u64 *listed;		/* NIDs, and addresses that have no network yet */
	size_t count;
	__u64 *nids;		/* what is believed of those, then 0 */
};

/* The words of one line. */
struct row {
	const char *names[WORDS_MAX];
	__u64 nids[WORDS_MAX];
	size_t name_count, nid_count;
	bool malformed;
};

static bool is_address(__u64 listed)
{
	return !(listed >> 32);
}

/* "cn011-ib0" is an interface of cn011. */
static struct text without_interface(const char *name)
{
	static const char *const kinds[] = {
		"ib", "ipoib", "o2ib", "opa", "hfi", "hsn", "roce", "rdma", "lnet",
	};
	struct text text = short_name(name);
	char *end = strrchr(text.s, '-') ?: strrchr(text.s, '_');

	for (size_t i = 0; end && i < ARRAY_SIZE(kinds); i++) {
		size_t length = strlen(kinds[i]);

		if (!strncmp(end + 1, kinds[i], length) &&
		    !end[1 + length + strspn(end + 1 + length, DIGITS)]) {
			*end = '\0';
			break;
		}
	}
	return text;
}

static struct host *find(const struct hosts *hosts, const char *name)
{
	return table_get(&hosts->named, hash_string(0, without_interface(name).s));
}

const char *nids_host(const struct hosts *hosts, const char *name)
{
	const struct host *host = find(hosts, name);

	return host ? host->name : NULL;
}

static void add(struct hosts *hosts, const char *name, __u64 listed, struct input *input)
{
	struct text key = without_interface(name);
	void **slot = table_slot(&hosts->named, hash_string(0, key.s));
	struct host *host = *slot ?: cli_need(calloc(1, sizeof(*host)));

	*slot = host;
	host->name = host->name ?: string_of("%s", key.s);
	host->input = host->input ?: input;
	for (size_t i = 0; i < host->count; i++)
		if (host->listed[i] == listed)
			return;
	if (host->count == NIDS_MAX)
		return;
	host->listed = cli_need(reallocarray(host->listed, host->count + 1, sizeof(listed)));
	host->listed[host->count++] = listed;
}

static void take_word(struct row *row, char *word)
{
	size_t length = strlen(word);
	struct in_addr address;
	__u64 nid;

	if (word[length - 1] == ':')
		word[length - 1] = '\0';
	nid = strstr(word, "@o2ib") ? nid_of_any_net(word, strlen(word)) : 0;
	if (!nid && inet_pton(AF_INET, word, &address) == 1 && ntohl(address.s_addr) >> 24 != 127)
		nid = ntohl(address.s_addr);
	if (nid && row->nid_count < WORDS_MAX)
		row->nids[row->nid_count++] = nid;
	else if (strstr(word, "@o2ib"))
		row->malformed = true;
	else if (isalnum((unsigned char)*word) && !strpbrk(word, "@:") && strcmp(word, "nid") &&
		 strncmp(word, "o2ib", 4) && word[strspn(word, DIGITS ".")] &&
		 row->name_count < WORDS_MAX)
		row->names[row->name_count++] = word;
}

static void split(struct row *row, char *line)
{
	char *label = line + strcspn(line, ": \t"), *rest;

	*row = (struct row) {};
	line[strcspn(line, "#")] = '\0';
	/* "cn011:192.0.2.11@o2ib" */
	if (*label == ':' && !strchr(label + 1, ':'))
		*label = ' ';
	for (char *word = strtok_r(line, " \t\r,;=\"'", &rest); word;
	     word = strtok_r(NULL, " \t\r,;=\"'", &rest))
		take_word(row, word);
}

size_t nids_read(struct hosts *hosts, const char *text, const char *host, struct input *input)
{
	struct headings headings = {};
	size_t found = 0, unused = 0, first_unused = 0;
	struct buffer line = {};
	struct row row;

	for (size_t number = 1; *text; number++) {
		size_t length = strcspn(text, "\n");
		bool headed;

		buffer_set(&line, text, length - (length && text[length - 1] == '\r'));
		text += length + !!text[length];
		headed = heading_read(&headings, line.s, number) != HEADING_NONE;
		/* "ansible -o" has all on one line. */
		for (char *at = line.s; (at = strstr(at, "\\n"));)
			memset(at, ' ', 2);
		split(&row, line.s);
		if (host || (headings.name.length && (!row.name_count || headed))) {
			row.names[0] = host ?: headings.name.s;
			row.name_count = 1;
		}
		if (headed && !headings.name.length)
			continue;
		if ((row.malformed || (row.nid_count && !row.name_count)) && !unused++)
			first_unused = number;
		for (size_t i = 0; i < row.name_count; i++)
			for (size_t j = 0; j < row.nid_count; j++, found++)
				add(hosts, row.names[i], row.nids[j], input);
	}
	if (unused && input)
		input_warn(input, false, "line %zu%s: there is no host's name, or a NID is malformed",
			   first_unused, unused > 1 ? format_text(" and %zu more", unused - 1).s : "");
	buffer_clear(&line);
	headings_clear(&headings);
	return found;
}

/* What the logs know of networks and of owners. */
struct survey {
	struct table near;	/* an entry's NID for each address, /24 and /16 */
	struct table owners;	/* a host's name for each NID */
};

static __u64 near_key(__u64 nid, int bits)
{
	return hash_number(bits, (__u32)nid >> bits);
}

static void note_nid(struct survey *survey, const __u64 *nid)
{
	if (!*nid || o2ib_nid_type(*nid) != O2IB_NID_TYPE || table_get(&survey->near, near_key(*nid, 0)))
		return;
	for (int bits = 0; bits <= 16; bits += 8) {
		void **slot = table_slot(&survey->near, near_key(*nid, bits));

		*slot = *slot ?: (void *)nid;
	}
}

static void take_survey(struct survey *survey, const struct evidence *evidence)
{
	const struct stream *stream;
	const struct entry *entry;

	for_each(stream, &evidence->streams) {
		for_each(entry, &stream->entries) {
			note_nid(survey, &entry->clue.peer);
			note_nid(survey, &entry->clue.local);
			if (entry->clue.local && !entry->clue.sent && stream->host[0] && !stream->labelled)
				*table_slot(&survey->owners, entry->clue.local) = (char *)stream->host;
		}
	}
}

/* An address is on the network of the NIDs near it. One that has none is Ethernet's. */
static __u64 place_address(const struct survey *survey, __u64 address, int bits_max)
{
	for (int bits = 0; bits <= bits_max; bits += 8) {
		const __u64 *near = table_get(&survey->near, near_key(address, bits));

		if (near)
			return (*near >> 32 << 32) | address;
	}
	return 0;
}

static void believe(struct survey *survey, struct host *host, struct input *log)
{
	size_t count = 0;

	host->nids = cli_need(calloc(host->count + 1, sizeof(*host->nids)));
	for (int bits = 8; bits <= 16 && !count; bits += 8) {
		for (size_t i = 0; i < host->count; i++) {
			__u64 nid = is_address(host->listed[i]) ?
					    place_address(survey, host->listed[i], bits) : host->listed[i];
			const char *owner = nid ? table_get(&survey->owners, nid) : NULL;

			if (owner && strcmp(without_interface(owner).s, host->name)) {
				input_warn(host->input ?: log, false,
					   "%s is not given to %s, since %s has it", format_nid(nid).s,
					   host->name, owner);
				bits = 16;
			} else if (nid) {
				*table_slot(&survey->owners, nid) = host->name;
				host->nids[count++] = nid;
			}
		}
	}
}

void nids_apply(const struct hosts *hosts, struct evidence *evidence)
{
	struct survey survey = {};
	struct stream *stream;

	if (!hosts->named.count)
		return;
	take_survey(&survey, evidence);
	for_each(stream, &evidence->streams) {
		const char *name = stream->host[0] ? stream->host : stream->input->name;
		struct host *host = name ? find(hosts, name) : NULL;

		if (host && !host->nids)
			believe(&survey, host, stream->input);
		stream->given = host ? host->nids : NULL;
	}
	table_clear(&survey.near);
	table_clear(&survey.owners);
}
