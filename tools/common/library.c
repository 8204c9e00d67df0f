// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <stdlib.h>

#include "cli.h"
#include "library.h"

void *library_open(const char *const *sonames, const char *package)
{
	for (const char *const *soname = sonames; *soname; soname++) {
		void *library = dlopen(*soname, RTLD_LAZY);

		if (library)
			return library;
	}
	exit(cli_fail("this needs %s; install %s", *sonames, package));
}

void *library_find(void *library, const char *symbol)
{
	void *function = dlsym(library, symbol);

	if (!function)
		exit(cli_fail("a library is too old: %s", dlerror()));
	return function;
}
