/* SPDX-License-Identifier: GPL-2.0 */
/* Hiding addresses and this host's name in text, the same way wherever one key is used. */
#ifndef O2IBCTL_MASK_H
#define O2IBCTL_MASK_H

#include <stdio.h>

/* The key is the contents of @key_path, or is random if that is NULL. Returns an exit status. */
int mask_begin(const char *key_path);

/* @text has a NUL after its @size bytes. */
void mask_copy(const char *text, size_t size, FILE *to);

#endif
