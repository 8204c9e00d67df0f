/* SPDX-License-Identifier: GPL-2.0 */
/* What "o2ibctl bundle" writes: a tar archive, which gzip has compressed. */
#ifndef TOOLS_ARCHIVE_H
#define TOOLS_ARCHIVE_H

#include <stdio.h>

#include "common/format.h"

struct archive;

/* The members that have events. Both are of one node. */
#define BUNDLE_RECORDING	"recording.jsonl"
#define BUNDLE_LOG		"kernel.log"	/* as syslog, with ISO times and the host's name */

/* Whether these bytes, already decompressed, begin a tar archive. Give it 512. */
bool archive_is_one(const void *start, size_t length);

/* Calls @visit for each file in it, by its last name. Returns false with the @problem. */
bool archive_read(const void *tar, size_t size,
		  void (*visit)(const char *name, const void *bytes, size_t size, void *data),
		  void *data, struct text *problem);

/* Writing one. The last two return whether all is well so far. */
struct archive *archive_begin(FILE *to);
bool archive_add(struct archive *tar, const char *path, const void *bytes, size_t size);
bool archive_end(struct archive *tar);

#endif
