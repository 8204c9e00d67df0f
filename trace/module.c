// SPDX-License-Identifier: GPL-2.0
/*
 * An attached tracer pins the module that defines its tracepoints. They are
 * defined here so that the driver can unload and reload under a tracer.
 */
#include <linux/module.h>

#define CREATE_TRACE_POINTS
#include "o2ib_events.h"

EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_cq_completion);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_mr_pool_grow);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_mr_pool_shrink);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_mr_pool_use);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_fastreg_fail);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_sink_copy);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_conn_reject);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_conn_open);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_conn_close);
EXPORT_TRACEPOINT_SYMBOL_GPL(o2ib_bad_message);

MODULE_DESCRIPTION("Tracepoints of ko2iblnd");
MODULE_LICENSE("GPL");
