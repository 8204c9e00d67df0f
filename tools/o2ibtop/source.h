/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a report up to date, from BPF if it can and from the driver's counters if not. */
#ifndef O2IBTOP_SOURCE_H
#define O2IBTOP_SOURCE_H

#include "o2ibtop/data/counters.h"
#include "o2ibtop/data/probe.h"
#include "o2ibtop/data/report.h"
#include "options.h"

struct source {
	struct o2ibtop_bpf *probe;	/* NULL when running on the counters */
	struct counters counters;
	__u64 start_ns;
	struct snapshot *now, *before;
	struct snapshot snapshots[2];
	struct report report;
};

/* Returns an exit status, having complained. */
int source_start(struct source *source, const struct options *options);
void source_stop(struct source *source);

/* Ends an interval. Returns 0, or a negative errno if the BPF maps cannot be read. */
int source_update(struct source *source, const struct choice *choice);
/* Between updates: reads whatever @choice shows and the report lacks. */
void source_follow(struct source *source, const struct choice *choice);
/* Starts the chosen peer's histograms again. */
void source_clear_detail(struct source *source);

#endif
