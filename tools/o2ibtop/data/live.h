/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver says of itself. Reading it is dear, so only what is on show is read. */
#ifndef O2IBTOP_DATA_LIVE_H
#define O2IBTOP_DATA_LIVE_H

#include "common/driver.h"
#include "common/recorder/recording.h"

enum live_part {
	LIVE_PEERS	= 1,
	LIVE_CONNS	= 2,
	LIVE_POOLS	= 4,
	LIVE_ERRORS	= 8,
};

/* Since the previous reading, or over the connection's life if it was not in that. */
struct conn {
	const struct driver_row *row;
	double messages;	/* per second, both ways */
	double bytes;
	double wakeups;
	double completions;
	double batch;		/* means for a wakeup; NAN if there was none */
	double delay;
};

struct error_entry {
	struct json_object *event;
	__u64 unix_ns;
	__u64 peer;		/* 0 if it concerns none */
	__u64 repeats;		/* earlier ones like it, that it stands for */
};

struct live {
	unsigned int parts;	/* those that have been read */
	bool folds;		/* of like errors, only the latest is listed */
	int driver_error;	/* of driver_read() */
	int recorder_error;	/* of recording_take() */
	struct driver_table peers;
	struct driver_table pools;
	struct driver_table conn_rows;
	__u64 conns_read_ns;
	struct conn *conns;	/* one for each row */
	struct recording recording;
	struct error_entry *errors;
	size_t error_count;
};

/* Drops all but @parts. Reads those that it lacks, or all of them if @afresh. */
void live_read(struct live *live, unsigned int parts, bool afresh);

/* One of a row's values, or NAN if the driver does not know it. */
double live_number(const struct driver_row *row, int value);
double live_seconds(const struct driver_row *row, int value);

#endif
