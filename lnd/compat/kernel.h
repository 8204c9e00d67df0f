/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Today's names, on the kernels and RDMA stacks that lack them. Only macros
 * belong here, since it comes before every header.
 */
#ifndef O2IB_COMPAT_KERNEL_H
#define O2IB_COMPAT_KERNEL_H

#ifndef O2IB_HAVE_KERNEL_CAP_FLAGS
#define kernel_cap_flags	device_cap_flags
#define IBK_SG_GAPS_REG		IB_DEVICE_SG_GAPS_REG
#endif

/* There, ib_dma_map_sg() cannot map another PCI device's memory. */
#ifndef O2IB_HAVE_P2P_DMA
#define ib_dma_pci_p2p_dma_supported(device)	false
#endif

#ifndef O2IB_HAVE_DMA_NEED_SYNC
#define dma_need_sync(device, addr)	true
#endif

/* There, no receives are shared, so nothing calls it. */
#ifndef O2IB_HAVE_RNR_TIMER
#define rdma_set_min_rnr_timer(id, timer)	do {} while (0)
#endif

/* MOFED's and DOCA's rdma_accept() overwrites that timer with a parameter of their own. */
#ifdef O2IB_HAVE_PARAM_RNR_TIMER
#define o2ib_param_set_rnr_timer(param, timer)	((param)->min_rnr_timer = (timer))
#else
#define o2ib_param_set_rnr_timer(param, timer)	do {} while (0)
#endif

#ifndef O2IB_HAVE_TASK_IS_RUNNING
#define task_is_running(task)	(READ_ONCE((task)->state) == TASK_RUNNING)
#endif

#ifndef O2IB_HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync	del_timer_sync
#endif

/* There, a workqueue is bound unless it asks not to be. */
#ifndef O2IB_HAVE_WQ_PERCPU
#define WQ_PERCPU	0
#endif

#endif
