/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Libraries that one subcommand needs are loaded when it runs. So the others
 * start quickly, and work on a node that lacks them.
 */
#ifndef TOOLS_LIBRARY_H
#define TOOLS_LIBRARY_H

/* The first of @sonames, which end with NULL, that loads; or exits, naming @package. */
void *library_open(const char *const *sonames, const char *package);
void *library_find(void *library, const char *symbol);

/* A function of the library, with the type that its header gives it. */
#define LIBRARY_CALL(library, function)	((typeof(&function))library_find(library, #function))

#endif
