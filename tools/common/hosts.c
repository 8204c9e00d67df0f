// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "format.h"
#include "hosts.h"
#include "pattern.h"

#define FILE_MIB_MAX	32
#define GROUPS_MAX	16384
#define SEPARATORS	" \t,;\"'"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

/* Strings point into the text of their file. */
struct name {
	__u64 key;		/* a NID, or an address on any network */
	size_t order;
	const char *text;
};

struct group {
	const char *pattern;
	size_t literal;		/* how much of its start is plain text */
	const char *text;
};

struct source {
	const char *path;
	/* Returns what is wrong with the line, or NULL. */
	const char *(*take)(char *line);
	bool required;
	bool shared;		/* with other programs, so its odd lines are not our business */
	struct stat seen;
	char *text;
};

static struct {
	bool loaded;
	struct source sources[3];
	struct name *names;
	struct group *groups;
	size_t name_count, group_count;
} site;

static __u64 key_of(const char *word)
{
	struct in_addr address;

	return inet_pton(AF_INET, word, &address) == 1 ? ntohl(address.s_addr) : parse_nid(word);
}

static bool is_name(const char *word)
{
	if (!isalnum((unsigned char)*word) || strlen(word) > HOST_NAME_LENGTH ||
	    !word[strspn(word, "0123456789.")])
		return false;
	while (isalnum((unsigned char)*word) || (*word && strchr("-_.", *word)))
		word++;
	return !*word;
}

/* A line of /etc/hosts, or a name and its NIDs as clush and pdsh print them. */
static const char *take_name(char *line)
{
	size_t first = site.name_count;
	const char *name = NULL;
	bool foreign = false, wrong = false;
	char *rest;

	for (char *word = strtok_r(line, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		char *colon = strchr(word, ':');
		__u64 key = key_of(word);

		if (colon && !colon[1])
			*colon = '\0';
		if (key) {
			site.names = with_room(site.names, site.name_count, sizeof(*site.names));
			site.names[site.name_count++].key = key;
		} else if (is_name(word)) {
			name = name ?: word;
		} else if (strchr(word, ':') || (strchr(word, '@') && !strstr(word, "@o2ib"))) {
			foreign = true;
		} else {
			wrong |= !name || first == site.name_count;
		}
	}
	if (wrong || !name || first == site.name_count) {
		site.name_count = first;
		return foreign && !wrong ? NULL : "expected an address or a NID, and a host's name";
	}
	for (size_t i = first; i < site.name_count; i++) {
		site.names[i].text = name;
		site.names[i].order = i;
	}
	return NULL;
}

/* A comma within brackets is the pattern's own. */
static char *end_of_pattern(char *text)
{
	for (bool inside = false; *text && (inside || !strchr(SEPARATORS ":=", *text)); text++)
		inside = *text == '[' || (inside && *text != ']');
	return text;
}

/* A pattern, and the rest of the line is its group. */
static const char *take_group(char *line)
{
	char *end = end_of_pattern(line), *text = end + strspn(end, SEPARATORS ":=");
	size_t length = strlen(text);

	while (length && strchr(SEPARATORS, text[length - 1]))
		text[--length] = '\0';
	*end = '\0';
	if (!pattern_is_sound(line))
		return "expected a pattern such as 192.0.[2-5].*@o2ib, and then a group's name";
	for (size_t i = 0; i < length; i++)
		if (text[i] < ' ' || text[i] > '~' || strchr("@,;", text[i]))
			length = 0;
	if (!length || length > HOST_GROUP_LENGTH)
		return "expected one group's name, of 1 to " TEXT_OF(HOST_GROUP_LENGTH) " ASCII characters, with no , ; or @";
	if (site.group_count == GROUPS_MAX)
		return "there are more than " TEXT_OF(GROUPS_MAX) " patterns";
	site.groups = with_room(site.groups, site.group_count, sizeof(*site.groups));
	site.groups[site.group_count++] = (struct group) { line, strcspn(line, "[*@"), text };
	return NULL;
}

static void take_lines(const struct source *source)
{
	size_t skipped = 0, first = 0;
	const char *reason = NULL;
	char *next = source->text;

	if (!strncmp(next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		next += strlen(BYTE_ORDER_MARK);
	for (size_t number = 1; *next; number++) {
		char *line = next, *end = line + strcspn(line, "\r\n");
		const char *problem;

		next = end + (*end == '\r' && end[1] == '\n' ? 2 : !!*end);
		*end = '\0';
		line[strcspn(line, "#")] = '\0';
		line += strspn(line, SEPARATORS);
		problem = *line ? source->take(line) : NULL;
		if (problem && !skipped++) {
			reason = problem;
			first = number;
		}
	}
	if (skipped && !source->shared)
		cli_fail("%s: skipped line %zu%s: %s", source->path, first,
			 skipped > 1 ? format_text(" and %zu more", skipped - 1).s : "", reason);
}

/* Returns why it cannot, or NULL. */
static const char *read_text(struct source *source, int fd)
{
	ssize_t length;

	if (!S_ISREG(source->seen.st_mode))
		return "it is not a regular file";
	if (source->seen.st_size > FILE_MIB_MAX << 20)
		return "it is larger than " TEXT_OF(FILE_MIB_MAX) " MiB";
	source->text = cli_need(calloc(1, source->seen.st_size + 1));
	length = read(fd, source->text, source->seen.st_size);
	if (length < 0)
		return strerror(errno);
	return memchr(source->text, 0, length) ? "it is not plain text; save it as UTF-8" : NULL;
}

static void read_source(struct source *source)
{
	const char *problem;
	int fd;

	if (!*source->path)
		return;
	/* A pipe in its place must not make us wait. */
	fd = stat(source->path, &source->seen) ? -1 :
	     open(source->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && !source->required)
		return;
	problem = fd < 0 ? strerror(errno) : read_text(source, fd);
	if (fd >= 0)
		close(fd);
	if (!problem)
		take_lines(source);
	else if (!source->shared)
		cli_fail("%s is not used: %s", source->path, problem);
}

static int by_key(const void *left, const void *right)
{
	return COMPARE(((const struct name *)left)->key, ((const struct name *)right)->key);
}

static int by_key_and_order(const void *left, const void *right)
{
	return by_key(left, right) ?:
	       COMPARE(((const struct name *)left)->order, ((const struct name *)right)->order);
}

/* As for the resolver, an address's first line counts. */
static void index_names(void)
{
	size_t kept = 1;

	if (!site.name_count)
		return;
	qsort(site.names, site.name_count, sizeof(*site.names), by_key_and_order);
	for (size_t i = 1; i < site.name_count; i++)
		if (site.names[i].key != site.names[kept - 1].key)
			site.names[kept++] = site.names[i];
	site.name_count = kept;
}

static void load(void)
{
	const char *names = getenv("O2IB_HOSTS"), *groups = getenv("O2IB_GROUPS");

	if (site.loaded)
		return;
	site.loaded = true;
	site.sources[0] = (struct source) {
		.path = names ?: "/etc/o2ib/hosts", .take = take_name, .required = names
	};
	site.sources[1] = (struct source) {
		.path = names ? "" : "/etc/hosts", .take = take_name, .shared = true
	};
	site.sources[2] = (struct source) {
		.path = groups ?: "/etc/o2ib/groups", .take = take_group, .required = groups
	};
	for (size_t i = 0; i < ARRAY_SIZE(site.sources); i++)
		read_source(&site.sources[i]);
	index_names();
}

static const struct name *find_name(__u64 key)
{
	return bsearch(&(struct name) { .key = key }, site.names, site.name_count,
		       sizeof(*site.names), by_key);
}

const char *host_name(uint64_t nid)
{
	const struct name *name;

	load();
	if (!site.name_count || o2ib_nid_type(nid) != O2IB_NID_TYPE)
		return NULL;
	name = find_name(nid) ?: find_name(o2ib_nid_addr(nid));
	return name ? name->text : NULL;
}

const char *host_group(uint64_t nid)
{
	struct text text;

	load();
	if (!site.group_count || o2ib_nid_type(nid) != O2IB_NID_TYPE)
		return NULL;
	text = format_nid(nid);
	for (const struct group *each = site.groups; each < site.groups + site.group_count; each++)
		if (!memcmp(each->pattern, text.s, each->literal) &&
		    pattern_matches(each->pattern, nid))
			return each->text;
	return NULL;
}

static bool has_changed(const struct source *source)
{
	struct stat now = {};

	if (source->path && *source->path)
		stat(source->path, &now);
	return now.st_ino != source->seen.st_ino || now.st_size != source->seen.st_size ||
	       memcmp(&now.st_ctim, &source->seen.st_ctim, sizeof(now.st_ctim));
}

void hosts_refresh(void)
{
	bool changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(site.sources); i++)
		changed |= has_changed(&site.sources[i]);
	if (!changed)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(site.sources); i++)
		free(site.sources[i].text);
	free(site.names);
	free(site.groups);
	memset(&site, 0, sizeof(site));
}
