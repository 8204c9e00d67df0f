/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the protocol files may include. They take values and return values,
 * and know nothing of RDMA, LNet or the host's page size. The tools have them too.
 */
#ifndef O2IB_PROTO_BASE_H
#define O2IB_PROTO_BASE_H

#include <linux/swab.h>
#include <linux/types.h>
#include <asm/byteorder.h>

#ifdef __KERNEL__
#include <linux/kernel.h>
#include <linux/string.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;

#define swab16		__swab16
#define swab32		__swab32
#define swab64		__swab64
#define le32_to_cpu	__le32_to_cpu

#define ATTRIBUTE(attribute)	__attribute__((attribute))
#define __packed		ATTRIBUTE(packed)

#undef static_assert
#define static_assert(claim)		_Static_assert(claim, #claim)
#define ARRAY_SIZE(array)		(sizeof(array) / sizeof(*(array)))
#define offsetofend(type, member)	(offsetof(type, member) + sizeof(((type *)0)->member))
#define DIV_ROUND_UP(n, d)		(((n) + (d) - 1) / (d))
#define min(a, b)			((a) < (b) ? (a) : (b))
#define min3(a, b, c)			min(min(a, b), c)
#define min_t(type, a, b)		min((type)(a), (type)(b))
#define max_t(type, a, b)		((type)(a) > (type)(b) ? (type)(a) : (type)(b))
#endif

#include "trace/o2ib_names.h"

#endif
