/* SPDX-License-Identifier: GPL-2.0 */
/* The binary form of Lustre's debug log, as the text that "lctl dk" prints. */
#ifndef ARCHIVE_DEBUG_RECORDS_H
#define ARCHIVE_DEBUG_RECORDS_H

#include <stdbool.h>
#include <stdio.h>

/* Whether a whole record comes first. */
bool debug_records_begin(const char *bytes, size_t size);

/* Prints every record, in order of time. Returns how many stretches were none. */
size_t debug_records_convert(const char *bytes, size_t size, FILE *to);

/* Merges files into at most @most bytes of text, and a last line that counts. */
bool debug_records_print(const char *const *paths, size_t most, FILE *to);

#endif
