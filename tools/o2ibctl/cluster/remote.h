/* SPDX-License-Identifier: GPL-2.0 */
/* One command on many nodes at once, through ssh or whatever stands in for it. */
#ifndef O2IBCTL_CLUSTER_REMOTE_H
#define O2IBCTL_CLUSTER_REMOTE_H

#include "nodeset.h"

#define REMOTE_CALLS_MAX	1024
/* A node that is silent for this long no longer counts against the fanout. */
#define REMOTE_QUIET_SECONDS	2

struct remote {
	char **ssh;		/* its words, to which the node and @command are added */
	const char *command;	/* for the node's shell */
	unsigned int fanout;
	unsigned int timeout;	/* seconds, for each node */

	/* Gets a node's output as it comes. Returns why that node is given up, or NULL. */
	const char *(*take)(size_t node, const char *bytes, size_t size, void *data);
	/* Called once for every node. @problem is printable, or NULL if the command succeeded. */
	void (*end)(size_t node, const char *problem, void *data);
	void *data;
};

/* After SIGINT, SIGTERM or SIGHUP, the nodes that remain end with that as their problem. */
void remote_run(const struct remote *remote, const struct nodeset *nodes);

/* A new string: the last line of @said, without @node's name, so that like failures compare. */
char *remote_reason(const char *said, const char *node);

#endif
