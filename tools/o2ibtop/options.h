/* SPDX-License-Identifier: GPL-2.0 */
/* The command line of o2ibtop. */
#ifndef O2IBTOP_OPTIONS_H
#define O2IBTOP_OPTIONS_H

#include "o2ibtop/views/choice.h"

struct options {
	bool json;
	bool no_bpf;
	__u64 interval_ns;
	__u64 count;		/* 0 for no limit */
	size_t max_peers;
	struct choice choice;
};

/* Exits on a usage error, and after --help. */
void options_parse(int argc, char **argv, struct options *options);

#endif
