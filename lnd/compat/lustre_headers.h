/* SPDX-License-Identifier: GPL-2.0 */
/* Finds LNet's headers, wherever this version keeps them. */
#ifndef O2IB_LUSTRE_HEADERS_H
#define O2IB_LUSTRE_HEADERS_H

#define DEBUG_SUBSYSTEM S_LND

#ifdef O2IB_LIBCFS_UNDER_LINUX
#include <linux/libcfs/libcfs.h>
#else
#include <libcfs/libcfs.h>
#endif

#ifdef O2IB_LNET_UNDER_LINUX
#include <linux/lnet/lib-lnet.h>
#include <linux/lnet/lnet_rdma.h>
#else
#include <lnet/lib-lnet.h>
#include <lnet/lnet_rdma.h>
#endif

#endif
