/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices: their limits, their protection domain, and their removal. */
#ifndef O2IB_DEVICE_H
#define O2IB_DEVICE_H

#include <rdma/ib_verbs.h>

#include "lnd/proto/plan.h"
#include "quirks.h"

struct o2ib_conn;

struct o2ib_dev {
	/* Fixed when the device is added */
	struct ib_device *ib;
	struct ib_pd *pd;
	struct o2ib_limits limits;
	u32 max_depth;
	struct o2ib_region_limits regions;
	struct o2ib_quirks quirks;
	u32 vectors;

	struct ib_event_handler events;
	struct work_struct died;
	bool fatal;

	/* Under the lock of device.c */
	struct list_head node;
	struct list_head conns;
	struct list_head pools;		/* their histories */

	refcount_t users;		/* the RDMA core, and each of @conns */
	struct completion unused;

	int vector_cpus[];		/* that each last interrupted; negative before */
};

int o2ib_devices_start(void);
void o2ib_devices_stop(void);

u32 o2ib_dev_max_depth(struct ib_device *ib);
bool o2ib_dev_port_up(struct ib_device *ib, u32 port);

/* Calls @test for each device, under the lock, until it returns true. */
bool o2ib_devices_search(bool (*test)(const struct o2ib_dev *dev, void *data), void *data);

int o2ib_dev_attach(struct o2ib_conn *conn);
void o2ib_dev_detach(struct o2ib_conn *conn);

#endif
