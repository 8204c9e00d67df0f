// SPDX-License-Identifier: GPL-2.0
/* An interface's start and end. */
#include <linux/rhashtable.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>

#include "peer.h"
#include "lnd/engine/core/events.h"
#include "lnd/engine/core/iface.h"
#include "lnd/engine/core/upward.h"
#include "lnd/params.h"

#define PATIENCE_S	10
#define LEAVE_POLL	(2UL * HZ)

/* By id, for the operator. Its lock keeps an interface from being freed. */
static DEFINE_XARRAY_ALLOC1(ifaces);
static u32 next_id;

/* A reference to the first of @net's that has at least this id, even if it is stopping. */
struct o2ib_iface *o2ib_iface_next(struct net *net, unsigned long id)
{
	struct o2ib_iface *iface;
	unsigned long index;

	xa_lock(&ifaces);
	xa_for_each_start(&ifaces, index, iface, id)
		if (net_eq(iface->config.net, net) && percpu_ref_tryget(&iface->users))
			break;
	xa_unlock(&ifaces);
	return iface;
}

/* Fill in the tunables from the module's parameters. */
void o2ib_iface_defaults(struct o2ib_iface_config *config)
{
	config->depth = o2ib_params.peer_credits;
	config->credit_mark = o2ib_params.peer_credits_hiw;
	config->concurrent_sends = o2ib_params.concurrent_sends ?: o2ib_params.peer_credits;
	config->tos = o2ib_params.tos;
}
EXPORT_SYMBOL_GPL(o2ib_iface_defaults);

/* Peers compare stamps only for equality: each start needs one of its own. */
static u64 new_stamp(void)
{
	return div_u64(ktime_get_real_ns(), NSEC_PER_USEC) ?: 1;
}

static void configure(struct o2ib_iface *iface, const struct o2ib_iface_config *wanted)
{
	struct o2ib_iface_config *config = &iface->config;

	*config = *wanted;
	config->partitions = max(config->partitions, 1U);
	config->depth = clamp_t(u32, config->depth, O2IB_DEPTH_MIN, O2IB_DEPTH_MAX);
	config->credit_mark = min(config->credit_mark, config->depth);
	config->concurrent_sends = clamp(config->concurrent_sends, config->depth / 2,
					 config->depth * 2);
	iface->self = (struct o2ib_end) { .nid = config->nid, .stamp = new_stamp() };
}

static void o2ib_iface_release(struct percpu_ref *users)
{
	complete(&container_of(users, struct o2ib_iface, users)->unused);
}

/* Messages get one more period in which to end by themselves. A dead peer's would not. */
static void o2ib_iface_leave_work(struct work_struct *work)
{
	struct o2ib_iface *iface = container_of(work, struct o2ib_iface, leave.work);

	if (iface->leaving) {
		o2ib_peers_stop(iface);
		return;
	}
	iface->leaving = iface->config.ops->leaving(iface->config.owner);
	queue_delayed_work(o2ib_control_wq, &iface->leave, round_jiffies_relative(LEAVE_POLL));
}

static int start_scheds(struct o2ib_iface *iface)
{
	const struct o2ib_iface_config *config = &iface->config;
	u32 i;

	iface->scheds = kcalloc(config->partitions, sizeof(struct o2ib_sched *), GFP_KERNEL);
	if (!iface->scheds)
		return -ENOMEM;
	for (i = 0; i < config->partitions; i++) {
		const struct cpumask *cpus = config->ops->cpus ? config->ops->cpus(config->owner, i) :
								 cpu_possible_mask;

		if (!cpus)
			continue;
		iface->scheds[i] = o2ib_sched_get(i, cpus);
		if (!iface->scheds[i])
			return -ENOMEM;
	}
	return 0;
}

static void free_iface(struct o2ib_iface *iface)
{
	u32 i;

	for (i = 0; iface->scheds && i < iface->config.partitions; i++)
		if (iface->scheds[i])
			o2ib_sched_put(iface->scheds[i]);
	kfree(iface->scheds);
	if (iface->id)
		xa_erase(&ifaces, iface->id);
	percpu_ref_exit(&iface->users);
	free_percpu(iface->counters);
	kfree(iface);
}

/**
 * o2ib_iface_create() - start an interface, and listen on it
 * @config: copied
 *
 * Return: the interface; or -ENODEV if no usable RDMA device has the NID's
 * address, -EEXIST if the NID is taken, -EADDRINUSE if the port is.
 */
struct o2ib_iface *o2ib_iface_create(const struct o2ib_iface_config *config)
{
	struct o2ib_iface *iface = kzalloc(sizeof(*iface), GFP_KERNEL);
	int err = -ENOMEM;

	if (!iface)
		return ERR_PTR(-ENOMEM);
	configure(iface, config);
	iface->last_heard = jiffies - HZ;
	init_completion(&iface->unused);
	spin_lock_init(&iface->census_lock);
	spin_lock_init(&iface->turns.lock);
	INIT_LIST_HEAD(&iface->turns.callers);
	mutex_init(&iface->lock);
	INIT_LIST_HEAD(&iface->peers);
	INIT_DELAYED_WORK(&iface->leave, o2ib_iface_leave_work);

	iface->counters = alloc_percpu(struct o2ib_counters);
	if (!iface->counters || percpu_ref_init(&iface->users, o2ib_iface_release, 0, GFP_KERNEL))
		goto free;
	/* The id is only reserved until nothing more can fail. */
	if (xa_alloc_cyclic(&ifaces, &iface->id, NULL, xa_limit_31b, &next_id, GFP_KERNEL) < 0)
		goto free;
	err = start_scheds(iface) ?: o2ib_peers_init(iface);
	if (err)
		goto free;
	err = o2ib_listener_join(iface);
	if (err)
		goto free_table;
	xa_store(&ifaces, iface->id, iface, GFP_KERNEL);
	if (config->ops->leaving)
		queue_delayed_work(o2ib_control_wq, &iface->leave, LEAVE_POLL);
	return iface;

free_table:
	rhashtable_destroy(&iface->table);
free:
	free_iface(iface);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(o2ib_iface_create);

struct device *o2ib_iface_device(struct o2ib_iface *iface)
{
	return rcu_dereference(iface->dma_device);
}

/**
 * o2ib_iface_destroy() - fail every message, close everything, and free
 * @iface: the interface
 *
 * From now on the user may send only from within a callback. It must give back
 * the receives that it holds. No callback runs once this has returned.
 */
void o2ib_iface_destroy(struct o2ib_iface *iface)
{
	cancel_delayed_work_sync(&iface->leave);
	o2ib_listener_leave(iface);
	o2ib_peers_stop(iface);

	percpu_ref_kill(&iface->users);
	while (!wait_for_completion_timeout(&iface->unused, PATIENCE_S * HZ))
		pr_warn("%s: stopping waits for a connection to drain, or for a received message to be taken; \"o2ibctl conns\" shows which\n",
			O2IB_NID_TEXT(iface->self.nid));

	rhashtable_destroy(&iface->table);
	free_iface(iface);
}
EXPORT_SYMBOL_GPL(o2ib_iface_destroy);

void o2ib_count_service(struct o2ib_iface *iface, enum o2ib_service service, bool sent, bool get,
			u32 bytes)
{
	struct o2ib_flow __percpu *flows = iface->counters->services[service];

	this_cpu_inc(flows[sent].messages);
	this_cpu_add(flows[sent != get].bytes, bytes);
}
