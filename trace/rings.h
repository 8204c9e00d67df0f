/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder's memory: rings of blocks, each overwritten oldest first. */
#ifndef O2IB_RINGS_H
#define O2IB_RINGS_H

#include "o2ib_recorder.h"

int o2ib_rings_create(size_t bytes);
void o2ib_rings_destroy(void);

/* For any context but an NMI, with preemption off. */
void o2ib_rings_write(enum o2ib_ring ring, u16 event, const void *record, u16 size);

#endif
