// SPDX-License-Identifier: GPL-2.0
/* o2ibctl cluster bundle: each node's bundle, into one folder. Only whole ones get their name. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster.h"
#include "common/cli.h"
#include "common/jsonout.h"

#define BUNDLE_MIB_MAX	1024
#define GZIP_MAGIC	"\x1f\x8b"

struct download {
	int fd;			/* open once there is a @size */
	size_t size;
	bool saved;
};

struct gathering {
	const struct request *request;
	int folder;
	struct download *downloads;
	size_t saved;
	__u64 bytes;
	struct remarks missing;
	struct text problem;
};

/* A masked bundle must not have its host's name on the outside. */
static struct text file_name(const struct request *request, size_t node, const char *suffix)
{
	return request->mask_key ? format_text("node%zu.tar.gz%s", node + 1, suffix) :
				   format_text("%s.tar.gz%s", request->nodes.names[node], suffix);
}

static const char *cannot_write(struct gathering *gathering)
{
	gathering->problem = format_text("cannot write its file here: %m");
	return gathering->problem.s;
}

static const char *take_bytes(size_t node, const char *bytes, size_t size, void *data)
{
	struct gathering *gathering = data;
	struct download *download = &gathering->downloads[node];

	for (size_t i = download->size; i < strlen(GZIP_MAGIC) && i - download->size < size; i++)
		if (bytes[i - download->size] != GZIP_MAGIC[i])
			return "what it sent is no bundle; its shell may print something first";
	if (download->size + size > (size_t)BUNDLE_MIB_MAX << 20)
		return "its bundle is larger than " TEXT_OF(BUNDLE_MIB_MAX) " MiB";
	if (!download->size)
		download->fd = openat(gathering->folder, file_name(gathering->request, node, ".partial").s,
				      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (download->fd < 0)
		return cannot_write(gathering);
	download->size += size;
	for (ssize_t written; size; bytes += written, size -= written) {
		written = write(download->fd, bytes, size);
		if (written < 0)
			return cannot_write(gathering);
	}
	return NULL;
}

static void end_bytes(size_t node, const char *problem, void *data)
{
	struct gathering *gathering = data;
	struct download *download = &gathering->downloads[node];
	struct text partial = file_name(gathering->request, node, ".partial");

	if (!problem && download->size <= strlen(GZIP_MAGIC))
		problem = "it sent no bundle";
	if (download->size && close(download->fd) && !problem)
		problem = cannot_write(gathering);
	if (!problem && renameat(gathering->folder, partial.s, gathering->folder,
				 file_name(gathering->request, node, "").s))
		problem = cannot_write(gathering);
	if (problem && download->size)
		unlinkat(gathering->folder, partial.s, 0);
	if (problem) {
		remarks_add(&gathering->missing, problem, gathering->request->nodes.names[node]);
		return;
	}
	download->saved = true;
	gathering->saved++;
	gathering->bytes += download->size;
}

/* An old bundle must neither be lost, nor pass for that of a node which is now down. */
static int open_folder(struct gathering *gathering)
{
	const struct request *request = gathering->request;

	if (mkdir(request->folder, 0700) && errno != EEXIST)
		return cli_fail("cannot make %s: %m", request->folder);
	gathering->folder = open(request->folder, O_DIRECTORY | O_CLOEXEC);
	if (gathering->folder < 0 || faccessat(gathering->folder, ".", W_OK, AT_EACCESS))
		return cli_fail("cannot write to %s: %m", request->folder);
	for (size_t i = 0; i < request->nodes.count; i++) {
		struct text name = file_name(request, i, "");

		if (!faccessat(gathering->folder, name.s, F_OK, 0))
			return cli_fail("%s already has %s; give another folder", request->folder, name.s);
	}
	return EXIT_SUCCESS;
}

static char *make_command(const struct request *request)
{
	struct memory command;

	fprintf(memory_open(&command), "%s bundle -", request->program);
	if (request->mask_key) {
		fputs(" --mask-key '", command.to);
		for (const char *c = request->mask_key; *c; c++)
			fprintf(command.to, *c == '\'' ? "'\\%c'" : "%c", *c);
		fputc('\'', command.to);
	}
	return memory_close(&command);
}

static void print_json(struct gathering *gathering)
{
	const struct request *request = gathering->request;
	struct json_object *root = jsonout_new(), *array = jsonout_array(root, "saved");

	for (size_t i = 0; i < request->nodes.count; i++) {
		struct json_object *item;

		if (!gathering->downloads[i].saved)
			continue;
		item = jsonout_append(array);
		jsonout_string(item, "node", request->nodes.names[i]);
		jsonout_string(item, "file", file_name(request, i, "").s);
		jsonout_uint(item, "bytes", gathering->downloads[i].size);
	}
	remarks_json(root, "missing", &gathering->missing);
	jsonout_print(root);
}

static void print_text(struct gathering *gathering)
{
	const struct request *request = gathering->request;
	char *folder = string_of("%s", request->folder);

	printf("Saved %zu of %zu bundles, %s, in %s\n", gathering->saved, request->nodes.count,
	       format_bytes((double)gathering->bytes).s, folder);
	remarks_print(stdout, &gathering->missing, "Missing:", request->all ? SIZE_MAX : 20);
	free(folder);
}

int cluster_bundles(struct request *request)
{
	struct gathering gathering = { .request = request };
	struct remote remote = request->remote;
	char *command;

	if (open_folder(&gathering))
		return EXIT_FAILURE;
	signal(SIGXFSZ, SIG_IGN);
	gathering.downloads = cli_need(calloc(request->nodes.count, sizeof(*gathering.downloads)));
	command = make_command(request);
	remote.command = command;
	remote.take = take_bytes;
	remote.end = end_bytes;
	remote.data = &gathering;
	remote_run(&remote, &request->nodes);
	if (request->json)
		print_json(&gathering);
	else
		print_text(&gathering);
	free(command);
	free(gathering.downloads);
	return cli_flush() ?: gathering.missing.count ? EXIT_FAILURE : EXIT_SUCCESS;
}
