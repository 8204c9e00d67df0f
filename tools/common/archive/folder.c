// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "folder.h"

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* The files of /proc have no size, and a read of some never returns. */
static bool has_content(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size;
}

static enum folder_find follow(const char *link, const char *root)
{
	size_t length = strlen(root);
	char target[PATH_MAX];
	struct stat status;

	if (!realpath(link, target) || stat(target, &status) ||
	    (!strncmp(target, root, length) && (!target[length] || target[length] == '/')))
		return FOLDER_LINK;
	if (S_ISDIR(status.st_mode))
		return FOLDER_WAY_OUT;
	return has_content(&status) ? FOLDER_FILE : FOLDER_LINK;
}

bool folder_read(const char *path,
		 bool (*visit)(enum folder_find find, const struct packed_file *member,
			       const char *file, void *data),
		 void *data)
{
	char root[PATH_MAX], *roots[] = { root, NULL };
	const FTSENT *entry;
	bool more = true;
	FTS *tree;

	if (!realpath(path, root) || access(root, R_OK | X_OK))
		return false;
	tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
	if (!tree)
		return false;
	while (more && (entry = fts_read(tree))) {
		const char *within = entry->fts_path + strlen(root);
		struct packed_file member = { .path = within + strspn(within, "/") };
		enum folder_find find = FOLDER_FILE;
		char link[PATH_MAX] = "";

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
		    entry->fts_info == FTS_NS) {
			find = FOLDER_UNREADABLE;
			errno = entry->fts_errno;
		} else if (entry->fts_info == FTS_SL &&
			   readlink(entry->fts_path, link, sizeof(link) - 1) > 0) {
			find = follow(entry->fts_path, root);
			member.link = link;
		} else if (entry->fts_info != FTS_F || !has_content(entry->fts_statp)) {
			continue;
		}
		more = visit(find, &member, entry->fts_path, data);
	}
	fts_close(tree);
	return true;
}
