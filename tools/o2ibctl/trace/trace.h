/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of o2ibctl trace. */
#ifndef O2IBCTL_TRACE_H
#define O2IBCTL_TRACE_H

#include "common/recorder/event.h"

struct trace {
	bool kinds[O2IB_EVENT_COUNT];
	const char *pattern;	/* of peers, or NULL */
	__u64 least_ns;		/* 0 for any duration, or none */
	__u64 seconds;		/* 0 for no limit */
	__u64 left;		/* events yet to print */
	bool json;
};

/* Prints @event if it is of a peer that is wanted, and says whether it was. */
bool trace_show(struct trace *trace, struct json_object *event);

/* Follows the events until a limit or a signal. Returns an exit status. */
int trace_live(struct trace *trace);

#endif
