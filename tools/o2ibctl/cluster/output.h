/* SPDX-License-Identifier: GPL-2.0 */
/* An answer that comes in pieces. @pending counts the bytes of all that are unfinished. */
#ifndef O2IBCTL_CLUSTER_OUTPUT_H
#define O2IBCTL_CLUSTER_OUTPUT_H

#include "lines.h"

struct output {
	char *bytes;			/* a string, or NULL */
	size_t size;
};

#define OUTPUT_TOO_LONG	"its answer is longer than " TEXT_OF(LINE_MIB_MAX) " MiB"

/* Returns NULL, or which limit refuses it. */
const char *output_add(struct output *output, const char *bytes, size_t size, size_t *pending);
void output_clear(struct output *output, size_t *pending);

#endif
