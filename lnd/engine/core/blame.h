/* SPDX-License-Identifier: GPL-2.0 */
/* Whose fault a failure is. */
#ifndef O2IB_BLAME_H
#define O2IB_BLAME_H

#include <linux/types.h>

#include "trace/o2ib_names.h"

struct o2ib_iface;

bool o2ib_cause_is_local(const struct o2ib_iface *iface, enum o2ib_cause cause);
enum o2ib_blame o2ib_blame_undelivered(const struct o2ib_iface *iface, enum o2ib_cause cause,
				       unsigned long since);

#endif
