// SPDX-License-Identifier: GPL-2.0
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "archive.h"
#include "common/cli.h"
#include "common/library.h"

#define TAR_MAGIC_AT	257
#define FAILURES_MAX	1000
#define CHUNK		(64 << 10)

#define CALL(function)	LIBRARY_CALL(library(), function)

static void *library(void)
{
	static const char *const sonames[] = { "libarchive.so.13", NULL };
	static void *opened;

	opened = opened ?: library_open(sonames, "libarchive");
	return opened;
}

/* An archive that is being read. Its source is that of the member at hand. */
struct reader {
	struct source source;
	struct source *packed;
	struct archive *archive;
	const char *block;
	size_t left;
	bool broken;
	char in[CHUNK];
};

bool archive_is_one(const struct source *source)
{
	return SOURCE_HAS(source, TAR_MAGIC_AT, "ustar") || SOURCE_HAS(source, 0, "PK\3\4") ||
	       SOURCE_HAS(source, 0, "7z\xbc\xaf") || SOURCE_HAS(source, 0, "Rar!\x1a") ||
	       SOURCE_HAS(source, 0, "070701") || SOURCE_HAS(source, 0, "070702") ||
	       SOURCE_HAS(source, 0, "070707") || SOURCE_HAS(source, 0, "\xc7\x71");
}

static la_ssize_t read_packed(struct archive *archive, void *data, const void **bytes)
{
	struct reader *reader = data;

	(void)archive;
	*bytes = reader->in;
	return (la_ssize_t)source_read(reader->packed, reader->in, CHUNK);
}

static struct text complaint(const struct reader *reader, const char *what)
{
	struct text text = format_text("%s (%.60s)", what,
				       CALL(archive_error_string)(reader->archive) ?:
					       "no cause given");

	make_printable(text.s);
	return text;
}

/* By blocks, since archive_read_data() withholds all of a read that ends in damage. */
static size_t fill_member(struct source *source, char *to, size_t room)
{
	struct reader *reader = (struct reader *)source;

	while (!reader->left && !source->problem.s[0]) {
		const void *block = NULL;
		la_int64_t offset;
		int status = CALL(archive_read_data_block)(reader->archive, &block, &reader->left,
							   &offset);

		reader->block = block;
		reader->broken = status == ARCHIVE_FATAL;
		if (status == ARCHIVE_EOF || reader->broken || !block)
			reader->left = 0;
		if (status == ARCHIVE_EOF)
			break;
		if (status != ARCHIVE_OK)
			source->problem = complaint(reader, "it is damaged or cut short; read up to there");
	}
	room = room < reader->left ? room : reader->left;
	if (room) {
		memcpy(to, reader->block, room);
		reader->block += room;
		reader->left -= room;
	}
	return room;
}

static struct reader *reader_new(struct source *packed)
{
	struct reader *reader = cli_need(calloc(1, sizeof(*reader)));

	reader->packed = packed;
	reader->archive = cli_need(CALL(archive_read_new)());
	return reader;
}

static void begin_member(struct reader *reader)
{
	reader->left = 0;
	reader->source = (struct source) {
		.fill = fill_member, .allowance = reader->packed->allowance, .unpacked = true,
	};
	source_begin(&reader->source);
}

/* Damage further out is the cause of what follows from it. */
static void reader_end(struct reader *reader, const struct text *problem)
{
	if (!reader->packed->problem.s[0])
		reader->packed->problem = *problem;
	CALL(archive_read_free)(reader->archive);
	free(reader);
}

static const char *filter_for(const struct source *source)
{
	if (SOURCE_HAS(source, 0, "\x28\xb5\x2f\xfd") || SOURCE_HAS(source, 0, "\x50\x2a\x4d\x18"))
		return "archive_read_support_filter_zstd";
	if (SOURCE_HAS(source, 0, "BZh") &&
	    (SOURCE_HAS(source, 4, "1AY") || SOURCE_HAS(source, 4, "\x17rE")))
		return "archive_read_support_filter_bzip2";
	if (SOURCE_HAS(source, 0, "\x04\x22\x4d\x18") || SOURCE_HAS(source, 0, "\x02\x21\x4c\x18"))
		return "archive_read_support_filter_lz4";
	if (SOURCE_HAS(source, 0, "LZIP"))
		return "archive_read_support_filter_lzip";
	if (SOURCE_HAS(source, 0, "\x5d\0\0"))
		return "archive_read_support_filter_lzma";
	return SOURCE_HAS(source, 0, "\x1f\x9d") ? "archive_read_support_filter_compress" : NULL;
}

bool archive_decompress(struct source *packed, void (*visit)(struct source *source, void *data),
			void *data)
{
	const char *filter = filter_for(packed);
	int (*support)(struct archive *archive);
	struct archive_entry *entry;
	struct text problem = {};
	struct reader *reader;
	int status;

	if (!filter)
		return false;
	reader = reader_new(packed);
	support = library_find(library(), filter);
	support(reader->archive);
	CALL(archive_read_support_format_empty)(reader->archive);
	CALL(archive_read_support_format_raw)(reader->archive);
	status = CALL(archive_read_open)(reader->archive, reader, NULL, read_packed, NULL);
	if (status == ARCHIVE_OK)
		status = CALL(archive_read_next_header)(reader->archive, &entry);
	if (status == ARCHIVE_OK && CALL(archive_filter_count)(reader->archive) > 1) {
		begin_member(reader);
		visit(&reader->source, data);
		problem = reader->source.problem;
	} else if (status != ARCHIVE_EOF) {
		problem = complaint(reader, "its compressed data is damaged or cut short");
	}
	reader_end(reader, &problem);
	return true;
}

static bool visit_entry(struct reader *reader, struct archive_entry *entry,
			bool (*visit)(const struct packed_file *member, void *data), void *data)
{
	struct packed_file member = {
		.path = CALL(archive_entry_pathname)(entry) ?: "?",
		.link = CALL(archive_entry_symlink)(entry),
		.modified = (double)CALL(archive_entry_mtime)(entry),
	};

	if (CALL(archive_entry_filetype)(entry) == AE_IFREG) {
		begin_member(reader);
		member.source = &reader->source;
	}
	return (!member.source && !member.link) || visit(&member, data);
}

void archive_read(struct source *packed,
		  bool (*visit)(const struct packed_file *member, void *data), void *data)
{
	struct reader *reader = reader_new(packed);
	struct archive *archive = reader->archive;
	struct archive_entry *entry;
	struct text problem = {};
	int status, failures = 0;

	CALL(archive_read_support_format_all)(archive);
	/* Some forms have their index at the end. */
	status = packed->file && SOURCE_HAS(packed, 0, "7z") ?
			 CALL(archive_read_open_filename)(archive, packed->file, CHUNK) :
			 CALL(archive_read_open)(archive, reader, NULL, read_packed, NULL);
	while (status != ARCHIVE_EOF && status != ARCHIVE_FATAL && !packed->allowance->spent &&
	       failures < FAILURES_MAX) {
		status = CALL(archive_read_next_header)(archive, &entry);
		failures += status == ARCHIVE_FAILED;
		/* After a bad header, it looks for the next good one. */
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)
			problem = problem.s[0] ? problem :
						 complaint(reader, "the archive is damaged or cut short");
		else if (status != ARCHIVE_EOF && !visit_entry(reader, entry, visit, data))
			break;
		if (reader->broken) {
			problem = complaint(reader, "the archive is damaged or cut short");
			break;
		}
	}
	/* A checksum comes last. */
	while (status == ARCHIVE_EOF && source_read(packed, reader->in, CHUNK))
		;
	reader_end(reader, &problem);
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
