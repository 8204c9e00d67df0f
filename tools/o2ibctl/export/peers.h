/* SPDX-License-Identifier: GPL-2.0 */
/* Which peers get series: those in trouble, and then the busiest. */
#ifndef O2IBCTL_EXPORT_PEERS_H
#define O2IBCTL_EXPORT_PEERS_H

#include "common/driver.h"
#include "metrics.h"

/* Leaves @peers in another order, and with fewer rows. */
void peers_write(FILE *to, const struct driver_table *ifaces, struct driver_table *peers,
		 const struct metrics_choice *choice);

#endif
