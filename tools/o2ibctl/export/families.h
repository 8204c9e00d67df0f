/* SPDX-License-Identifier: GPL-2.0 */
/* The families that each show one field of the driver's rows. */
#ifndef EXPORT_FAMILIES_H
#define EXPORT_FAMILIES_H

#include "page.h"

extern const struct column iface_values[], iface_counters[];
extern const struct column peer_values[], peer_counters[];
extern const struct column pool_values[], device_values[];

#endif
