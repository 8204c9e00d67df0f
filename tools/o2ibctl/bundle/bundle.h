/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of o2ibctl bundle. */
#ifndef O2IBCTL_BUNDLE_H
#define O2IBCTL_BUNDLE_H

#include <stdbool.h>
#include <stdio.h>

/*
 * The members of a bundle. Each writes what it can find, or why it could not, and
 * returns whether it succeeded. Its argument is a list that ends with NULL.
 */
bool gather_output(const char *const *argv, FILE *to);
bool gather_files(const char *const *patterns, FILE *to);
bool gather_versions(const char *const *patterns, FILE *to);
bool gather_kernel_log(const char *const *unused, FILE *to);
bool gather_debug_log(const char *const *unused, FILE *to);

#define DEBUG_LOG_FOLDER	"/var/tmp/o2ib-lustre-log"

/* Hiding addresses and names, the same way wherever one key is used. */

/* The key is the contents of @key_path, or is random if that is NULL. Returns an exit status. */
int mask_begin(const char *key_path);

/*
 * Masks the member called @name. @text has a NUL after its @size bytes. With no @to it
 * only notes the names in it, which are then hidden in all members, wherever they stand.
 */
void mask_copy(const char *name, const char *text, size_t size, FILE *to);

#endif
