/* SPDX-License-Identifier: GPL-2.0 */
/* Counters from sysfs that show what the driver cannot see: its ports', and Lustre's evictions. */
#ifndef O2IBCTL_EXPORT_SYSTEM_H
#define O2IBCTL_EXPORT_SYSTEM_H

#include "common/driver.h"

void system_write(FILE *to, const struct driver_table *ifaces);

#endif
