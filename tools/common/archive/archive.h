/* SPDX-License-Identifier: GPL-2.0 */
/* Archives: any that a site may send, and those that "o2ibctl bundle" writes. */
#ifndef TOOLS_ARCHIVE_H
#define TOOLS_ARCHIVE_H

#include <stdio.h>

#include "source.h"

struct archive;

#define BUNDLE_FOLDER		"o2ib-bundle/"
/* The members that have events. Both are of one node. */
#define BUNDLE_RECORDING	"recording.jsonl"
#define BUNDLE_DEBUG_LOG	"lustre-debug.log"
#define BUNDLE_LOG		"kernel.log"	/* as syslog, with ISO times and the host's name */

/* Whether it is a tar, zip, cpio, 7z or rar archive, and not compressed as a whole. */
bool archive_is_one(const struct source *source);

/*
 * Calls @visit for each file and link in it, until that returns false.
 * Damage is left in the problem of @packed.
 */
void archive_read(struct source *packed,
		  bool (*visit)(const struct packed_file *member, void *data), void *data);

/* As source_decompress(), for the forms that it leaves to libarchive. */
bool archive_decompress(struct source *packed, void (*visit)(struct source *source, void *data),
			void *data);

/* Writing a tar archive, with gzip. The last two return whether all is well so far. */
struct archive *archive_begin(FILE *to);
bool archive_add(struct archive *tar, const char *path, const void *bytes, size_t size);
bool archive_end(struct archive *tar);

#endif
