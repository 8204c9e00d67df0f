/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Included by Kbuild ahead of each file of lnd/engine, in the lab's debug build
 * only. It makes a fault point of each call that can fail, and sends DMA and
 * verbs through strict mode. A macro's own name in its body is the real call.
 */
#ifndef O2IB_STRICT_ENGINE_CALLS_H
#define O2IB_STRICT_ENGINE_CALLS_H

/* All that declares a name below must be read before that name is a macro. */
#include <linux/highmem.h>
#include <linux/inetdevice.h>
#include <linux/kthread.h>
#include <linux/percpu-refcount.h>
#include <linux/rhashtable.h>
#include <linux/sched/mm.h>
#include <net/genetlink.h>

#include "hooks.h"

/* The tests find every fault point by searching the module for these strings. */
#define STRICT_HERE		__FILE_NAME__ ":" __stringify(__LINE__)
#define STRICT_FAILS(what)	strict_fails(THIS_MODULE, "fault:" STRICT_HERE ":" what)
#define STRICT_OR(what, failure, call)	(STRICT_FAILS(what) ? (failure) : (call))

#define STRICT_NEEDS_MEMORY(what, failure, call) \
	(strict_lacks_memory() ? (failure) : STRICT_OR(what, failure, call))

/* For a call that allocates with GFP_KERNEL inside. */
#define STRICT_ALLOCATING(what, failure, call) \
	(strict_allocates(STRICT_HERE), STRICT_NEEDS_MEMORY(what, failure, call))

/* Memory. Each of the kernel's allocators is a macro around alloc_hooks(). */
#undef alloc_hooks
#define alloc_hooks(call)	STRICT_NEEDS_MEMORY("alloc", NULL, call)
#undef GFP_KERNEL
#define GFP_KERNEL		(strict_allocates(STRICT_HERE), GFP_NOFS | __GFP_FS)
#undef alloc_page
#define alloc_page(gfp)		strict_count_page(alloc_pages(gfp, 0), 1)
#undef __free_page
#define __free_page(page)	__free_pages(strict_count_page(page, -1), 0)
#undef rhashtable_init
#define rhashtable_init(...)	STRICT_OR("table", -ENOMEM, rhashtable_init_noprof(__VA_ARGS__))

#define rhashtable_insert_fast(...) \
	STRICT_OR("insert", -ENOMEM, rhashtable_insert_fast(__VA_ARGS__))
#define xa_insert(...)		STRICT_NEEDS_MEMORY("insert", -ENOMEM, xa_insert(__VA_ARGS__))
#define xa_alloc_cyclic(...)	STRICT_OR("insert", -ENOMEM, xa_alloc_cyclic(__VA_ARGS__))
#define kthread_create_on_node(...) \
	STRICT_OR("thread", ERR_PTR(-ENOMEM), kthread_create_on_node(__VA_ARGS__))
#define percpu_ref_init(...)	STRICT_OR("count", -ENOMEM, percpu_ref_init(__VA_ARGS__))
#define alloc_workqueue(name, flags, ...) STRICT_OR("workqueue", NULL, \
	strict_workqueue_made(alloc_workqueue(name, flags, __VA_ARGS__), flags))
#define destroy_workqueue	strict_destroy_workqueue

/* Loading */
#define ib_register_client(...)	STRICT_OR("register", -ENOMEM, ib_register_client(__VA_ARGS__))
#define genl_register_family(...) \
	STRICT_OR("register", -ENOMEM, genl_register_family(__VA_ARGS__))
#define register_netdevice_notifier(...) \
	STRICT_OR("register", -ENOMEM, register_netdevice_notifier(__VA_ARGS__))
#define register_inetaddr_notifier(...) \
	STRICT_OR("register", -ENOMEM, register_inetaddr_notifier(__VA_ARGS__))

/* DMA. In strict mode a software device is not known as one. */
#define ib_uses_virt_dma(ib)	(!strict_on && ib_uses_virt_dma(ib))
#define ib_dma_map_single(...)	STRICT_OR("map", DMA_MAPPING_ERROR, strict_map_single(__VA_ARGS__))
#define dma_need_sync(...)	(strict_on || dma_need_sync(__VA_ARGS__))
#define ib_dma_mapping_error(ib, addr)	((addr) == DMA_MAPPING_ERROR)
#define dma_unmap_single_attrs(dev, ...) \
	(strict_on ? strict_unmap_single(__VA_ARGS__) : dma_unmap_single_attrs(dev, __VA_ARGS__))
#define ib_dma_unmap_single(ib, ...) \
	(strict_on ? strict_unmap_single(__VA_ARGS__, 0) : ib_dma_unmap_single(ib, __VA_ARGS__))
#define ib_dma_sync_single_for_cpu(ib, ...) \
	(strict_on ? strict_sync_for_cpu(__VA_ARGS__) : ib_dma_sync_single_for_cpu(ib, __VA_ARGS__))
#define ib_dma_sync_single_for_device(ib, ...) \
	(strict_on ? strict_sync_for_device(__VA_ARGS__) : \
		     ib_dma_sync_single_for_device(ib, __VA_ARGS__))
#define ib_dma_map_sg(...)	STRICT_OR("map", 0, strict_map_sg(__VA_ARGS__))
#define ib_dma_unmap_sg		strict_unmap_sg
#define rdma_rw_ctx_init(...)	STRICT_ALLOCATING("rw", -ENOMEM, strict_rw_init(__VA_ARGS__))
#define rdma_rw_ctx_destroy	strict_rw_destroy

/* Verbs */
#define ib_query_port(...)	STRICT_OR("query", -EIO, ib_query_port(__VA_ARGS__))
#define __ib_alloc_pd(...)	STRICT_OR("pd", ERR_PTR(-ENOMEM), __ib_alloc_pd(__VA_ARGS__))
#define ib_alloc_cq(ib, context, size, ...) STRICT_ALLOCATING("cq", ERR_PTR(-ENOMEM), \
	strict_cq_made(ib_alloc_cq(ib, context, size, __VA_ARGS__), size))
#define rdma_create_qp(...)	STRICT_ALLOCATING("qp", -ENOMEM, strict_create_qp(__VA_ARGS__))
#define ib_modify_qp(...)	STRICT_ALLOCATING("modify", -EIO, ib_modify_qp(__VA_ARGS__))
#define rdma_destroy_qp		strict_destroy_qp
#define ib_create_srq(...)	STRICT_ALLOCATING("srq", ERR_PTR(-ENOMEM), strict_create_srq(__VA_ARGS__))
#define ib_modify_srq(...)	STRICT_ALLOCATING("modify", -EIO, ib_modify_srq(__VA_ARGS__))
#define ib_destroy_srq		strict_destroy_srq
#define ib_post_srq_recv(...)	STRICT_OR("post_shared", -ENOMEM, ib_post_srq_recv(__VA_ARGS__))
#define ib_alloc_mr(...)	STRICT_ALLOCATING("mr", ERR_PTR(-ENOMEM), strict_alloc_mr(__VA_ARGS__))
#define ib_dereg_mr(mr)		(strict_allocates(STRICT_HERE), strict_dereg_mr(mr))
#define ib_map_mr_sg(mr, sgl, count, ...) STRICT_ALLOCATING("fill", -EINVAL, \
	strict_map_mr_sg(mr, sgl, (count) - ((count) > 1 && STRICT_FAILS("fill_short")), __VA_ARGS__))
#define ib_post_recv(...)	STRICT_OR("post", -ENOMEM, ib_post_recv(__VA_ARGS__))

/* A post that fails may have posted nothing, some or all. One that succeeds may fail later. */
#define ib_post_send(qp, wr, bad) (							\
	STRICT_FAILS("post") ? -ENOMEM :						\
	STRICT_FAILS("post_in_part") ? strict_post_in_part(qp, wr) :			\
	STRICT_FAILS("flush") ? strict_post_flushed(qp, wr) :				\
	(wr)->opcode == IB_WR_REG_MR && STRICT_FAILS("bad_key") ? strict_post_bad_key(qp, wr) : \
	ib_post_send(qp, wr, bad))

/* The connection manager */
#define __rdma_create_kernel_id(...) \
	STRICT_NEEDS_MEMORY("id", ERR_PTR(-ENOMEM), __rdma_create_kernel_id(__VA_ARGS__))
#define rdma_destroy_id		strict_destroy_id
#define rdma_set_reuseaddr(...)	STRICT_OR("reuse", -EINVAL, rdma_set_reuseaddr(__VA_ARGS__))
#define rdma_bind_addr(...)	STRICT_OR("bind", -ENOMEM, rdma_bind_addr(__VA_ARGS__))
#define rdma_listen(...)	STRICT_OR("listen", -ENOMEM, rdma_listen(__VA_ARGS__))
#define rdma_accept(...)	STRICT_ALLOCATING("accept", -ENOMEM, strict_accept(__VA_ARGS__))
#define rdma_reject(...)	STRICT_OR("reject", -ENOMEM, rdma_reject(__VA_ARGS__))
#define rdma_notify(...)	STRICT_OR("notify", -ENOMEM, rdma_notify(__VA_ARGS__))

#define STRICT_STEP(state, call, id, ...) (strict_reached(id, state), \
	STRICT_ALLOCATING(#call, -ENOMEM, call(id, ##__VA_ARGS__)))
#define rdma_resolve_addr(...)	STRICT_STEP(STRICT_ADDRESS, rdma_resolve_addr, __VA_ARGS__)
#define rdma_resolve_route(...)	STRICT_STEP(STRICT_ROUTE, rdma_resolve_route, __VA_ARGS__)
#define rdma_connect(...)	STRICT_STEP(STRICT_HANDSHAKE, rdma_connect, __VA_ARGS__)
#define rdma_disconnect(id)	STRICT_STEP(STRICT_CLOSING, rdma_disconnect, id)

#endif
