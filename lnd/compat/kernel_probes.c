// SPDX-License-Identifier: GPL-2.0
/* Compiled once for each PROBE_X. If that works, probes.h defines O2IB_HAVE_X. */
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

bool probe(struct ib_device *device);

bool probe(struct ib_device *device)
{
#ifdef PROBE_RDMA
	return ib_uses_virt_dma(device);
#endif
#ifdef PROBE_KERNEL_CAP_FLAGS
	return device->attrs.kernel_cap_flags & IBK_SG_GAPS_REG;
#endif
#ifdef PROBE_P2P_DMA
	return ib_dma_pci_p2p_dma_supported(device);
#endif
#ifdef PROBE_DMA_NEED_SYNC
	return dma_need_sync(device->dma_device, 0);
#endif
#ifdef PROBE_RNR_TIMER
	return rdma_set_min_rnr_timer(NULL, 0);
#endif
#ifdef PROBE_PARAM_RNR_TIMER
	return offsetof(struct rdma_conn_param, min_rnr_timer);
#endif
#ifdef PROBE_TASK_IS_RUNNING
	return task_is_running(current);
#endif
#ifdef PROBE_TIMER_DELETE_SYNC
	return timer_delete_sync(NULL);
#endif
#ifdef PROBE_WQ_PERCPU
	return WQ_PERCPU;
#endif
}
