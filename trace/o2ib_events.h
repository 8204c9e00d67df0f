/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tracefs view of the records, made from the lists in o2ib_fields.h. Fields
 * are integers and plain strings, which any perf, trace-cmd or bpftrace can read.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM o2iblnd

#if !defined(O2IB_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define O2IB_EVENTS_H

#include <linux/tracepoint.h>

#include "o2ib_fields.h"
#include "o2ib_tracefs.h"

O2IB_EVENTS(O2IB_TRACE_EVENT)

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH trace
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE o2ib_events
#include <trace/define_trace.h>
