/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of nodes as ClusterShell, pdsh and Slurm write them: cn[001-100,200],oss[1-7/2]. */
#ifndef O2IBCTL_CLUSTER_NODESET_H
#define O2IBCTL_CLUSTER_NODESET_H

#include "common/format.h"

#define NODES_MAX	100000
#define NODE_LENGTH	100

struct nodeset {
	const char **names;
	size_t count;
};

/* Whether it is safe as an argument of ssh, and as a file's name. */
bool nodeset_is_name(const char *name);

/* Keeps the pointer. */
void nodeset_add(struct nodeset *set, const char *name);
/* Adds new strings. Returns what is wrong with @text, or NULL. */
const char *nodeset_expand(struct nodeset *set, const char *text);
/* The same for each line of a file, where "-" is stdin. Returns an exit status. */
int nodeset_read(struct nodeset *set, const char *path);

/* Puts cn9 before cn10, and drops repeats. */
void nodeset_sort(struct nodeset *set);
/* Sorts it, and returns a new string. That ends in "..." if it would be longer than @width. */
char *nodeset_fold(struct nodeset *set, size_t width);

#endif
