/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the protocol files may include. They take values and return values,
 * and know nothing of RDMA, LNet or the host's page size.
 */
#ifndef O2IB_PROTO_BASE_H
#define O2IB_PROTO_BASE_H

#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/swab.h>
#include <linux/types.h>
#include <asm/byteorder.h>

#include "trace/o2ib_names.h"

#endif
