// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/nid.h"
#include "timeline.h"

/* LNet allows no more on one node. It bounds the work on a damaged input. */
#define NIDS_MAX	256

struct search {
	struct evidence *evidence;
	size_t *sets;		/* of streams, by rank */
	struct table claims;	/* the first stream to have each name, NID or file */
	struct table hosts;	/* of each input: its one host, or @several */
};

static char several;

static bool is_host(const char *host)
{
	return *host && strncmp(host, "localhost", strlen("localhost")) && strcmp(host, "(none)");
}

/* A name in lower case, and without the endings that files of one node differ in. */
static struct text stem(const char *name)
{
	static const char *const endings[] = {
		".gz", ".txt", ".log", ".out", ".dk", ".dmesg", ".syslog", ".messages", ".journal",
	};
	struct text text;
	size_t length = strlen(name);

	text = format_text("%s",
			   length < sizeof(text.s) ? name : name + length - sizeof(text.s) + 1);
	for (char *c = text.s; *c; c++)
		*c = (char)tolower(*c);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		char *dot = strrchr(text.s, '.');

		if (dot && dot > text.s && !strcmp(dot, endings[i]))
			*dot = '\0';
	}
	return text;
}

static __u64 nid_named(const char *name)
{
	return nid_of_any_net(name, strlen(name));
}

static __u64 name_key(const char *name)
{
	return hash_string('n', stem(name).s);
}

static __u64 file_key(const struct stream *stream)
{
	const struct input *input = stream->input->bundle ?: stream->input;

	return hash_string('f', input->stem ?: input->path);
}

static bool join_claimant(struct search *search, const struct stream *stream, __u64 key)
{
	const struct stream *first = table_get(&search->claims, key);

	if (first)
		sets_join(search->sets, first->rank, stream->rank);
	return first;
}

static void claim(struct search *search, struct stream *stream, __u64 key)
{
	if (!join_claimant(search, stream, key))
		*table_slot(&search->claims, key) = stream;
}

/* A request that is refused may have asked for any NID. */
static __u64 own_nid(const struct entry *entry)
{
	return entry->clue.sent ? 0 : entry->clue.local;
}

static void note_host(struct search *search, const struct stream *stream)
{
	void **host = table_slot(&search->hosts, (size_t)stream->input);

	if (is_host(stream->host))
		*host = !*host || !strcmp(*host, stream->host) ? (char *)stream->host : &several;
}

/* A name from the user cannot be meant for all the hosts of a central log. */
static const char *given_name(const struct search *search, const struct stream *stream)
{
	if (is_host(stream->host) && table_get(&search->hosts, (size_t)stream->input) == &several)
		return NULL;
	return stream->input->name;
}

/* Returns whether anything in @stream says whose it is. */
static bool claim_all(struct search *search, struct stream *stream)
{
	const char *name = given_name(search, stream);
	bool known = name || is_host(stream->host);
	const struct entry *entry;

	if (name)
		claim(search, stream, nid_named(name) ?: name_key(name));
	if (is_host(stream->host))
		claim(search, stream, name_key(stream->host));
	for (const __u64 *nid = stream->given; nid && *nid; nid++)
		claim(search, stream, *nid);
	for_each(entry, &stream->entries) {
		if (own_nid(entry)) {
			claim(search, stream, own_nid(entry));
			known = true;
		}
	}
	if (stream->input->bundle)
		claim(search, stream, file_key(stream));
	else if (known && !is_host(stream->host) && !table_get(&search->claims, file_key(stream)))
		*table_slot(&search->claims, file_key(stream)) = stream;
	return known;
}

static void join_streams(struct search *search)
{
	struct list nameless = {};
	struct stream *stream;

	for_each(stream, &search->evidence->streams)
		note_host(search, stream);
	for_each(stream, &search->evidence->streams)
		if (!claim_all(search, stream))
			list_add(&nameless, stream);
	/* A host's full name, and the same without its domain. */
	for_each(stream, &search->evidence->streams)
		if (is_host(stream->host))
			join_claimant(search, stream,
				      name_key(format_text("%.*s", (int)strcspn(stream->host, "."),
							   stream->host).s));
	for_each(stream, &nameless)
		if (!join_claimant(search, stream, name_key(basename(stream->input->path))))
			claim(search, stream, file_key(stream));
	list_clear(&nameless);
}

static void add_nid(struct evidence *evidence, struct node *node, __u64 nid)
{
	size_t at;

	if (!nid || node->nid_count == NIDS_MAX || table_get(&evidence->owners, nid))
		return;
	*table_slot(&evidence->owners, nid) = node;
	node->nids = cli_need(reallocarray(node->nids, node->nid_count + 1, sizeof(nid)));
	for (at = node->nid_count++; at && node->nids[at - 1] > nid; at--)
		node->nids[at] = node->nids[at - 1];
	node->nids[at] = nid;
}

static void describe(const struct search *search, struct node *node)
{
	const struct stream *stream;
	const struct entry *entry;
	const char *host = NULL;

	for_each(stream, &node->streams) {
		const char *name = given_name(search, stream);

		if (name && nid_named(name))
			add_nid(search->evidence, node, nid_named(name));
		else if (!node->name)
			node->name = name;
		if (stream->input->bundle) {
			const __u64 *nid;

			node->bundle = stream->input->bundle;
			for_each(nid, &node->bundle->nids)
				add_nid(search->evidence, node, *nid);
		}
		if (!host && is_host(stream->host))
			host = stream->host;
		for (const __u64 *nid = stream->given; nid && *nid; nid++)
			add_nid(search->evidence, node, *nid);
		for_each(entry, &stream->entries) {
			add_nid(search->evidence, node, own_nid(entry));
			node->stock |= entry->clue.stock && entry->clue.peer &&
				       entry->clue.kind < CLUE_DELIVERED;
		}
	}
	stream = node->streams.items[0];
	if (!node->name && !host && node->nid_count)
		node->name = string_of("%s", format_nid(node->nids[0]).s);
	node->name = node->name ?: host ?: stream->input->path;
}

__u64 node_nid_towards(const struct node *node, __u64 other)
{
	for (size_t i = 0; i < node->nid_count; i++)
		if (other && o2ib_nid_net(node->nids[i]) == o2ib_nid_net(other))
			return node->nids[i];
	return node->nid_count ? node->nids[0] : 0;
}

static void complete(const struct node *node, struct clue *clue)
{
	size_t candidates = 0;

	/* Of an unprivileged port, stock gives the address and no network. */
	if (clue->stock && clue->kind == CLUE_REJECT_PORT && clue->peer)
		clue->peer |= (__u64)o2ib_nid_net(node_nid_towards(node, clue->peer)) << 32;
	for (size_t i = 0; i < node->nid_count; i++)
		candidates += clue->peer &&
			      o2ib_nid_net(node->nids[i]) == o2ib_nid_net(clue->peer);
	if (!clue->local && (candidates == 1 || node->nid_count == 1))
		clue->local = node_nid_towards(node, clue->peer);
}

static int by_name(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return strverscmp(a->name, b->name) ?: COMPARE(a->index, b->index);
}

void nodes_find(struct evidence *evidence)
{
	struct search search = { .evidence = evidence, .sets = sets_new(evidence->streams.count) };
	struct stream *stream;
	struct entry *entry;
	struct node *node;

	join_streams(&search);
	for_each(stream, &evidence->streams) {
		size_t set = sets_find(search.sets, stream->rank);
		struct stream *first = evidence->streams.items[set];

		stream->node = first->node ?: list_new(&evidence->nodes, sizeof(*node));
		list_add(&stream->node->streams, stream);
	}
	for_each(node, &evidence->nodes) {
		node->index = node_at;
		describe(&search, node);
	}
	list_sort(&evidence->nodes, by_name);
	for_each(node, &evidence->nodes)
		node->index = node_at;
	for_each(stream, &evidence->streams)
		for_each(entry, &stream->entries)
			complete(stream->node, &entry->clue);
	free(search.sets);
	table_clear(&search.claims);
	table_clear(&search.hosts);
}
