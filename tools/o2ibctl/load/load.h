/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of o2ibctl load. */
#ifndef O2IBCTL_LOAD_H
#define O2IBCTL_LOAD_H

#include "common/base.h"
#include "o2ib_load.h"

struct load_options {
	const char *listen;	/* the interface, with --listen */
	bool stop;
	bool json;
	struct o2ib_load_run run;
};

/* Exits on a usage error, and after --help. */
void load_parse_options(int argc, char **argv, struct load_options *options);

/* Prints the results of a run. Returns the exit status that they deserve. */
int load_report(const struct o2ib_load_run *run, bool json);

/* Explains why the module would not use @local. Returns EXIT_FAILURE. */
int load_explain_refusal(const struct o2ib_load_local *local, int error);

#endif
