// SPDX-License-Identifier: GPL-2.0
/* With $SYSFS set, that folder stands for /sys. It is linked with --wrap=fopen,--wrap=opendir. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typeof(fopen) __real_fopen;
typeof(opendir) __real_opendir;

static const char *moved(const char *path)
{
	static char other[PATH_MAX];
	const char *root = getenv("SYSFS");

	if (!root || strncmp(path, "/sys/", 5))
		return path;
	snprintf(other, sizeof(other), "%s/%s", root, path + 5);
	return other;
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	return __real_fopen(moved(path), mode);
}

DIR *__wrap_opendir(const char *path)
{
	return __real_opendir(moved(path));
}
