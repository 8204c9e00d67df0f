// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "sysfs.h"

struct text sysfs_read(const char *format, ...)
{
	struct text text = {};
	char path[PATH_MAX];
	FILE *file;

	FORMAT_ARGUMENTS(path, format);
	file = fopen(path, "re");
	if (!file)
		return text;
	if (!fgets(text.s, sizeof(text.s), file))
		text.s[0] = '\0';
	fclose(file);
	text.s[strcspn(text.s, "\n")] = '\0';
	make_printable(text.s);
	return text;
}
