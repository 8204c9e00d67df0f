/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes that are read once, from a file or out of what packs them. */
#ifndef TOOLS_ARCHIVE_SOURCE_H
#define TOOLS_ARCHIVE_SOURCE_H

#include "common/format.h"

#define SOURCE_HEAD	4096

/* What may be unpacked: this much, and so many times what was read. */
#define UNPACKED_FREELY	(1ULL << 30)
#define UNPACKED_RATIO	2000

/* Shared by all that comes out of one file. */
struct allowance {
	__u64 read, unpacked;
	bool spent;
};

struct source {
	/* Returns 0 at the end, with @problem set if that came early. */
	size_t (*fill)(struct source *source, char *to, size_t room);
	struct allowance *allowance;
	struct text problem;

	const char *file;	/* the path of a plain file, if it is one as it stands */
	bool unpacked;

	char head[SOURCE_HEAD + 1];	/* how it begins, then a NUL */
	size_t head_length, head_at;
	bool ended;
};

/* Reads the head, once the fields above it are set. */
void source_begin(struct source *source);
size_t source_read(struct source *source, char *to, size_t room);
bool source_has(const struct source *source, size_t at, const char *magic, size_t length);

#define SOURCE_HAS(source, at, magic)	source_has(source, at, magic, sizeof(magic) - 1)

/* What a folder or an archive holds. */
struct packed_file {
	const char *path;	/* within it */
	const char *link;	/* where it points, if it is a symbolic link */
	double modified;
	struct source *source;	/* of an archive's file; else NULL */
};

/*
 * If @packed is compressed, calls @visit with what it holds, and returns true.
 * Damage is left in the problem of @packed.
 */
bool source_decompress(struct source *packed, void (*visit)(struct source *source, void *data),
		       void *data);

#endif
