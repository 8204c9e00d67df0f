/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the BPF programs and reads their maps. */
#ifndef O2IBTOP_PROBE_H
#define O2IBTOP_PROBE_H

#include "snapshot.h"

struct o2ibtop_bpf;

/* Complains and returns NULL if it cannot. */
struct o2ibtop_bpf *probe_start(void);
void probe_stop(struct o2ibtop_bpf *probe);

/* Returns 0 or a negative errno. Entries come in no particular order. */
int probe_read(struct o2ibtop_bpf *probe, struct snapshot *snapshot);

#endif
