/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of a list of nodes, or of their saved answers. */
#ifndef O2IBCTL_CLUSTER_LINES_H
#define O2IBCTL_CLUSTER_LINES_H

#include "common/base.h"

#define LINE_MIB_MAX	16

/*
 * Calls @take with each line of @path, where "-" is stdin. Of a longer line it gets the start,
 * which is not @whole. It returns what is wrong, which ends the reading, or NULL.
 * Returns an exit status, having complained.
 */
int lines_of_file(const char *path, const char *(*take)(char *line, bool whole, void *data),
		  void *data);

#endif
