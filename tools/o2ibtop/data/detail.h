/* SPDX-License-Identifier: GPL-2.0 */
/* One peer's time by stage, and the verdict on where its messages wait. */
#ifndef O2IBTOP_DATA_DETAIL_H
#define O2IBTOP_DATA_DETAIL_H

#include "common/format.h"
#include "stages.h"

struct report;

struct detail {
	__u64 nid;			/* 0 if no peer is chosen */
	__u64 start_ns;
	struct top_stages start;
	double window;			/* seconds since then */
	__u64 failed;
	struct histogram times[TOP_TIMES];
	struct split split;		/* of the messages that have ended */
	double oldest_age;		/* of those that have not; NAN if there is none */
	enum o2ib_stage oldest_stage;
	enum place place;
	struct text verdict;
	const char *advice;		/* NULL if there is none */
};

/* Counts from now on. In both, @stages are the BPF programs' running totals. */
void detail_start(struct detail *detail, __u64 nid, const struct top_stages *stages);
/* Needs the report's peers and connections. */
void detail_update(struct report *report, const struct top_stages *stages);

const char *detail_time_name(int time);
/* A stage's part of the whole time, from 0 to 1; NAN if nothing was timed. */
double detail_share(const struct detail *detail, int time);

#endif
