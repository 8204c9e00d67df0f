/* SPDX-License-Identifier: GPL-2.0 */
/* The members of a bundle. Each writes what it can find, or why it could not. */
#ifndef O2IBCTL_GATHER_H
#define O2IBCTL_GATHER_H

#include <stdbool.h>
#include <stdio.h>

/* Each returns whether it succeeded. Its argument is a list that ends with NULL. */
bool gather_output(const char *const *argv, FILE *to);
bool gather_files(const char *const *patterns, FILE *to);
bool gather_versions(const char *const *patterns, FILE *to);
bool gather_kernel_log(const char *const *unused, FILE *to);

#endif
