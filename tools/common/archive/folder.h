/* SPDX-License-Identifier: GPL-2.0 */
/* The files in a folder, and in those below it. */
#ifndef TOOLS_ARCHIVE_FOLDER_H
#define TOOLS_ARCHIVE_FOLDER_H

#include "source.h"

enum folder_find {
	FOLDER_FILE,		/* a regular one that is not empty, or a link to one outside */
	FOLDER_LINK,		/* to nothing, or to what is in the folder anyway */
	FOLDER_WAY_OUT,		/* a link to a folder outside, which is not followed */
	FOLDER_UNREADABLE,	/* errno says why */
};

/*
 * Calls @visit in the order of the names, until it returns false. @file is the path to open.
 * Returns false, with errno, if the folder itself cannot be read.
 */
bool folder_read(const char *path,
		 bool (*visit)(enum folder_find find, const struct packed_file *member,
			       const char *file, void *data),
		 void *data);

#endif
