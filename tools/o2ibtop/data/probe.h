/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the BPF programs and reads their maps. */
#ifndef O2IBTOP_PROBE_H
#define O2IBTOP_PROBE_H

#include "common/format.h"
#include "snapshot.h"

struct o2ibtop_bpf;

/*
 * With @room for that many peers. Returns 0; -ENOENT if the driver's tracepoints
 * are missing; or another negative errno, which @why explains.
 */
int probe_start(struct o2ibtop_bpf **probe, size_t room, struct text *why);
void probe_stop(struct o2ibtop_bpf *probe);

/* Brings an earlier snapshot up to date. Returns 0 or a negative errno. */
int probe_read(struct o2ibtop_bpf *probe, struct snapshot *snapshot);

/* From now on the histograms are those of @nid. They are never cleared. */
void probe_watch(struct o2ibtop_bpf *probe, __u64 nid);
const struct top_stages *probe_stages(const struct o2ibtop_bpf *probe);

#endif
