// SPDX-License-Identifier: GPL-2.0
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "archive.h"
#include "common/cli.h"
#include "common/library.h"

#define TAR_MAGIC	"ustar"
#define TAR_MAGIC_AT	257

#define CALL(function)	LIBRARY_CALL(library(), function)

static void *library(void)
{
	static const char *const sonames[] = { "libarchive.so.13", NULL };
	static void *opened;

	opened = opened ?: library_open(sonames, "libarchive");
	return opened;
}

bool archive_is_one(const void *start, size_t length)
{
	return length >= TAR_MAGIC_AT + strlen(TAR_MAGIC) &&
	       !memcmp((const char *)start + TAR_MAGIC_AT, TAR_MAGIC, strlen(TAR_MAGIC));
}

/* The members together cannot be larger than the archive, whatever their headers claim. */
static bool read_member(struct archive *tar, struct archive_entry *entry, size_t *room,
			void (*visit)(const char *name, const void *bytes, size_t size, void *data),
			void *data)
{
	const char *path = CALL(archive_entry_pathname)(entry) ?: "";
	size_t size = CALL(archive_entry_size)(entry);
	char *bytes;
	bool whole;

	if (CALL(archive_entry_filetype)(entry) != AE_IFREG)
		return true;
	if (size > *room)
		return false;
	*room -= size;
	bytes = cli_need(calloc(1, size + 1));
	whole = CALL(archive_read_data)(tar, bytes, size) == (la_ssize_t)size;
	if (whole)
		visit(basename(path), bytes, size, data);
	free(bytes);
	return whole;
}

bool archive_read(const void *bytes, size_t size,
		  void (*visit)(const char *name, const void *bytes, size_t size, void *data),
		  void *data, struct text *problem)
{
	struct archive *tar = cli_need(CALL(archive_read_new)());
	struct archive_entry *entry;
	int status;

	CALL(archive_read_support_format_tar)(tar);
	status = CALL(archive_read_open_memory)(tar, bytes, size);
	while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
		status = CALL(archive_read_next_header)(tar, &entry);
		if ((status == ARCHIVE_OK || status == ARCHIVE_WARN) &&
		    !read_member(tar, entry, &size, visit, data))
			status = ARCHIVE_FATAL;
	}
	if (status != ARCHIVE_EOF)
		*problem = format_text("the archive is damaged or cut short");
	CALL(archive_read_free)(tar);
	return status == ARCHIVE_EOF;
}

struct archive *archive_begin(FILE *to)
{
	struct archive *tar = cli_need(CALL(archive_write_new)());

	CALL(archive_write_add_filter_gzip)(tar);
	CALL(archive_write_set_format_ustar)(tar);
	CALL(archive_write_set_bytes_in_last_block)(tar, 1);
	CALL(archive_write_open_FILE)(tar, to);
	return tar;
}

bool archive_add(struct archive *tar, const char *path, const void *bytes, size_t size)
{
	struct archive_entry *entry = cli_need(CALL(archive_entry_new)());
	bool added;

	CALL(archive_entry_set_pathname)(entry, path);
	CALL(archive_entry_set_mode)(entry, AE_IFREG | 0644);
	CALL(archive_entry_set_mtime)(entry, time(NULL), 0);
	CALL(archive_entry_set_size)(entry, (la_int64_t)size);
	added = CALL(archive_write_header)(tar, entry) == ARCHIVE_OK &&
		CALL(archive_write_data)(tar, bytes, size) == (la_ssize_t)size;
	CALL(archive_entry_free)(entry);
	return added;
}

bool archive_end(struct archive *tar)
{
	bool closed = CALL(archive_write_close)(tar) == ARCHIVE_OK;

	CALL(archive_write_free)(tar);
	return closed;
}
