/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The benchmark's floor: the driver's exchanges on bare verbs, answered from
 * the completion handler, with no protocol, no LNet and buffers mapped once.
 * That is in softirq, so it wakes no thread. It never syncs, so it is for a
 * device that reaches memory directly.
 */
#ifndef O2IB_FLOOR_H
#define O2IB_FLOOR_H

#include <rdma/ib_verbs.h>

/* All but floor_begin() run while the QP has no completion to give. */
int floor_size_qp(struct ib_qp_init_attr *attr);
int floor_prepare(struct ib_qp *qp, bool server);
void floor_begin(void);
void floor_release(void);

#endif
