/* SPDX-License-Identifier: GPL-2.0 */
/* A file or a pipe as a source, which shows its progress on a terminal. */
#ifndef TOOLS_ARCHIVE_FILE_H
#define TOOLS_ARCHIVE_FILE_H

#include "source.h"

struct file {
	struct source source;
	const char *name;
	int fd;
	__u64 size, done;	/* the first is 0 if it is not known */
	double modified;	/* or 0 */
	double shown;		/* when it was opened, or its progress last shown */
	bool on_terminal, showing;
};

/* "-" is standard input. @name is printable. Returns false with the problem of its source. */
bool file_open(struct file *file, const char *path, const char *name, struct allowance *allowance);
void file_close(struct file *file);

#endif
