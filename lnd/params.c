// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/module.h>

#include "engine/engine.h"
#include "lnet/binding.h"
#include "params.h"
#include "proto/negotiate.h"

#define DAY	(24 * 3600)

struct o2ib_params o2ib_params __read_mostly = {
	.service = O2IB_DEFAULT_SERVICE,
	.timeout = O2IB_LNET_SETS_TIMEOUT ? 0 : O2IB_DEFAULT_TIMEOUT,
	.conns_per_peer = 1,
	.ntx = 512,
	.credits = O2IB_DEFAULT_CREDITS,
	.peer_credits = O2IB_DEFAULT_PEER_CREDITS,
	.peer_timeout = 180,
	.ipif_name = "ib0",
	.retry_count = O2IB_DEFAULT_RETRY_COUNT,
	.rnr_retry_count = O2IB_DEFAULT_RNR_RETRY_COUNT,
	.keepalive = 100,
	.map_on_demand = 1,
	.fmr_pool_size = 512,
	.fmr_flush_trigger = 384,
	.fmr_cache = 1,
	.require_privileged_port = -1,
	.use_privileged_port = 1,
	.wrq_sge = 2,
	.tos = -1,
	.pool_idle = 60,
	.slow_path_ms = 20,
	.remote_invalidate = 1,
	.shared_receives = 1,
	.writer = O2IB_WRITER_DIRECT,
};

u32 o2ib_timeout(void)
{
	return READ_ONCE(o2ib_params.timeout) ?: o2ib_lnet_timeout();
}
EXPORT_SYMBOL_GPL(o2ib_timeout);

/*
 * A value that stock would run with must not stop a node from booting: it is
 * moved into range. One that cannot work, or that stock refuses, is refused.
 */
enum policy { CLAMP, REFUSE };

struct bounds {
	int *value;
	int min;
	int max;
	enum policy policy;
};

static int set_ranged(const char *text, const struct kernel_param *param)
{
	const struct bounds *range = param->arg;
	long long given;
	int value;

	if (kstrtoll(text, 0, &given)) {
		pr_err("%s must be a number from %d to %d\n", param->name, range->min, range->max);
		return -EINVAL;
	}
	value = clamp_t(long long, given, range->min, range->max);
	if (value != given && range->policy == REFUSE) {
		pr_err("%s=%lld is outside its range, %d to %d\n",
		       param->name, given, range->min, range->max);
		return -ERANGE;
	}
	if (value != given)
		pr_warn("%s=%lld is outside its range, %d to %d; using %d\n",
			param->name, given, range->min, range->max, value);
	WRITE_ONCE(*range->value, value);
	return 0;
}

static int get_ranged(char *text, const struct kernel_param *param)
{
	const struct bounds *range = param->arg;

	return scnprintf(text, PAGE_SIZE, "%d\n", READ_ONCE(*range->value));
}

static int set_mtu(const char *text, const struct kernel_param *param)
{
	int mtu;

	if (kstrtoint(text, 0, &mtu) ||
	    (mtu && (mtu < O2IB_MTU_MIN || mtu > O2IB_MTU_MAX || !is_power_of_2(mtu)))) {
		pr_err("ib_mtu is outside its range: 256, 512, 1024, 2048, 4096, or 0 for the path's\n");
		return -ERANGE;
	}
	return param_set_int(text, param);
}

struct choices {
	int *value;
	const char *hint;
	const char *const *names;	/* ends with NULL */
};

static int set_choice(const char *text, const struct kernel_param *param)
{
	const struct choices *choices = param->arg;
	int choice = __sysfs_match_string(choices->names, SIZE_MAX, text);

	if (choice < 0) {
		pr_err("%s must be %s\n", param->name, choices->hint);
		return -EINVAL;
	}
	WRITE_ONCE(*choices->value, choice);
	return 0;
}

static int get_choice(char *text, const struct kernel_param *param)
{
	const struct choices *choices = param->arg;

	return scnprintf(text, PAGE_SIZE, "%s\n", choices->names[READ_ONCE(*choices->value)]);
}

static const struct kernel_param_ops choice_ops = { .set = set_choice, .get = get_choice };
static const struct kernel_param_ops ranged_ops = { .set = set_ranged, .get = get_ranged };
static const struct kernel_param_ops mtu_ops = { .set = set_mtu, .get = param_get_int };

#define RANGED_PARAM(name, type, mode, min, max, policy, text)			\
	static struct bounds name##_range = {					\
		(int *)&o2ib_params.name, min, max, policy			\
	};									\
	module_param_cb(name, &ranged_ops, &name##_range, mode);		\
	__MODULE_PARM_TYPE(name, #type);					\
	MODULE_PARM_DESC(name, text)

#define CHOICE_PARAM(name, hint, text)						\
	static struct choices name##_choices = {				\
		&o2ib_params.name, hint, name##_names				\
	};									\
	module_param_cb(name, &choice_ops, &name##_choices, 0644);		\
	__MODULE_PARM_TYPE(name, "string");					\
	MODULE_PARM_DESC(name, text)

#define PLAIN(name, type, mode, text)						\
	module_param_named(name, o2ib_params.name, type, mode);			\
	MODULE_PARM_DESC(name, text)

RANGED_PARAM(service, int, 0444, 1, 65535, REFUSE, "Port to listen on and to connect to");
PLAIN(cksum, int, 0644, "Non-zero to checksum outgoing messages");
RANGED_PARAM(timeout, int, 0644, 0, DAY, CLAMP, "Seconds that a message is given; 0 for LNet's figure");
RANGED_PARAM(conns_per_peer, uint, 0444, 1, O2IB_CONNS_PER_PEER_MAX, CLAMP,
	     "Connections opened to each peer");
RANGED_PARAM(credits, int, 0444, 1, INT_MAX, REFUSE, "Concurrent sends on an interface");
RANGED_PARAM(peer_credits, int, 0444, O2IB_PEER_CREDITS_MIN, O2IB_DEPTH_MAX, CLAMP,
	     "Concurrent sends to a peer, and the queue depth");
RANGED_PARAM(peer_credits_hiw, int, 0444, 0, O2IB_DEPTH_MAX - 1, CLAMP,
	     "Owed credits that prompt a NOOP; 0 for half the depth");
RANGED_PARAM(peer_buffer_credits, int, 0444, 0, INT_MAX, CLAMP, "Router buffers for each peer");
RANGED_PARAM(peer_timeout, int, 0444, 0, INT_MAX, CLAMP,
	     "Seconds of silence after which LNet takes a peer for dead; 0 for never");
PLAIN(ipif_name, charp, 0444, "Interface for a net that names none");
RANGED_PARAM(retry_count, int, 0644, 0, 7, CLAMP, "Transport retries");
RANGED_PARAM(rnr_retry_count, int, 0644, 0, 7, CLAMP, "Receiver-not-ready retries; 7 for no limit");
RANGED_PARAM(keepalive, int, 0644, INT_MIN, DAY, CLAMP,
	     "Idle seconds before a NOOP; 0 or less for none");
RANGED_PARAM(concurrent_sends, int, 0444, 0, 2 * O2IB_DEPTH_MAX, CLAMP,
	     "Messages posted at once on a connection; 0 for peer_credits");
PLAIN(require_privileged_port, int, 0644, "1 to refuse source ports from 1024 up, 0 not to; -1 to follow use_privileged_port");
PLAIN(use_privileged_port, int, 0644, "Non-zero to connect from a port under 1024");
RANGED_PARAM(tos, tos, 0444, -1, 255, REFUSE, "Type of service; -1 for none");
RANGED_PARAM(pool_idle, int, 0644, 1, DAY, CLAMP,
	     "Seconds for which a pool keeps unused regions and buffers");
RANGED_PARAM(slow_path_ms, int, 0644, 0, 60000, CLAMP,
	     "Milliseconds for an acknowledgement beyond which a path is called slow; 0 to call none");
RANGED_PARAM(max_send_sge, int, 0444, 0, INT_MAX, REFUSE,
	     "Use no more gather entries than this; 0 for the device's limit");
RANGED_PARAM(max_region_pages, int, 0444, 0, INT_MAX, REFUSE,
	     "Put no more pages than this in a region; 0 for the device's limit");
PLAIN(nscheds, int, 0444, "Threads in each CPU partition; 0 to go by its size");
PLAIN(remote_invalidate, int, 0644, "Non-zero to let a peer invalidate keys, on new connections");
PLAIN(shared_receives, int, 0444, "Non-zero to share receive queues, where the device can");
PLAIN(use_fastreg_gaps, int, 0444, "Non-zero to make every region gap-capable, where the device can");
PLAIN(netlink_family, int, 0444, "Not a setting: shows the id of the generic netlink family");

static const char *const writer_names[] = {
	[O2IB_WRITER_RW] = "rw", [O2IB_WRITER_DIRECT] = "direct", NULL
};
CHOICE_PARAM(writer, "rw or direct", "How host memory is written: rw, by the RDMA core; or direct");

module_param_cb(ib_mtu, &mtu_ops, &o2ib_params.ib_mtu, 0444);
__MODULE_PARM_TYPE(ib_mtu, "int");
MODULE_PARM_DESC(ib_mtu, "Path MTU to force: 256, 512, 1024, 2048 or 4096; 0 for none");

PLAIN(ntx, int, 0444, "No effect: descriptors are allocated as needed");
PLAIN(map_on_demand, int, 0444, "No effect: sinks are always registered");
PLAIN(fmr_pool_size, int, 0444, "No effect: pools grow as needed");
PLAIN(fmr_flush_trigger, int, 0444, "No effect: there is no FMR");
PLAIN(fmr_cache, int, 0444, "No effect: there is no FMR");
PLAIN(dev_failover, int, 0444, "No effect: an address is always followed to its device");
PLAIN(wrq_sge, uint, 0444, "No effect: the device's limit is used");
