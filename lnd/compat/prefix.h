/* SPDX-License-Identifier: GPL-2.0 */
/* Included by Kbuild ahead of every file of the driver, and after a vendor's own prefix. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "probes.h"

#include "kernel.h"
