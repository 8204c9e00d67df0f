/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of o2ibtop's main loop. */
#ifndef O2IBTOP_TOP_H
#define O2IBTOP_TOP_H

#include "common/base.h"
#include "o2ibtop/data/report.h"
#include "o2ibtop/data/snapshot.h"
#include "o2ibtop/views/choice.h"

#define MOST_PEERS	1048576

/* The command line. */
struct options {
	bool json;
	bool no_bpf;
	__u64 interval_ns;
	__u64 count;		/* 0 for no limit */
	size_t max_peers;	/* 0 if it was not given */
	struct choice choice;
};

/* Exits on a usage error, and after --help. */
void options_parse(int argc, char **argv, struct options *options);

/* Keeps a report up to date, from BPF if it can and from the driver's counters if not. */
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

/* The three ways to show a report. */
void json_show(const struct report *report, const struct choice *choice);
void plain_show(const struct report *report, const struct choice *choice);

/* Returns false if stdout is not a terminal that can hold a full screen. */
bool screen_open(void);
void screen_close(void);
void screen_show(const struct report *report, struct choice *choice);
/* The descriptor that keys come from, or -1. */
int screen_input(void);
/* Takes note of a resize. Returns the next key that is waiting, or -1. */
int screen_key(void);

/* What each key does. */
enum action {
	ACTION_DRAW,
	ACTION_ZERO,		/* the detail's histograms */
	ACTION_QUIT,
};

/* @key is as curses gives it. The screen is to be drawn before the next. */
enum action keys_press(struct choice *choice, int key);

/* Waiting for the next update, a key or a signal. */

enum wakeup {
	WAKE_DEADLINE,
	WAKE_INPUT,		/* perhaps a key, or a resize */
	WAKE_QUIT,
};

/* From here on, signals to quit or resize are taken only in timer_wait(). */
void timer_catch_signals(void);

/* @deadline is in nanoseconds of CLOCK_MONOTONIC. @input is a descriptor to watch, or -1. */
enum wakeup timer_wait(__u64 deadline, int input);

#endif
