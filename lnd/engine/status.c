// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "iface.h"
#include "listener.h"
#include "status.h"
#include "work.h"

static struct genl_family family;

struct dump {
	struct sk_buff *skb;
	struct netlink_callback *request;
	long index;
};

static int put_counters(struct sk_buff *skb, const struct o2ib_iface *iface)
{
	u64 sums[O2IB_COUNTERS] = {};
	int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < O2IB_COUNTERS; i++)
			sums[i] += READ_ONCE(per_cpu_ptr(iface->counters, cpu)->values[i]);
	return nla_put_64bit(skb, O2IB_ATTR_COUNTERS, sizeof(sums), sums, O2IB_ATTR_PAD);
}

static int put_iface(struct o2ib_iface *iface, const char *device, void *data)
{
	struct dump *dump = data;
	struct sk_buff *skb = dump->skb;
	void *head;

	if (dump->index++ < dump->request->args[0])
		return 0;
	head = genlmsg_put(skb, NETLINK_CB(dump->request->skb).portid,
			   dump->request->nlh->nlmsg_seq, &family, NLM_F_MULTI, O2IB_CMD_IFACES);
	if (!head)
		return -EMSGSIZE;
	if (nla_put_u64_64bit(skb, O2IB_ATTR_NID, iface->self.nid, O2IB_ATTR_PAD) ||
	    nla_put_u8(skb, O2IB_ATTR_UP, iface->up) ||
	    (device && nla_put_string(skb, O2IB_ATTR_DEVICE, device)) ||
	    nla_put_u32(skb, O2IB_ATTR_DEPTH, iface->config.depth) ||
	    put_counters(skb, iface)) {
		genlmsg_cancel(skb, head);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, head);
	dump->request->args[0]++;
	return 0;
}

static int dump_ifaces(struct sk_buff *skb, struct netlink_callback *request)
{
	struct dump dump = { skb, request };

	o2ib_for_each_iface(sock_net(skb->sk), put_iface, &dump);
	return (int)skb->len;
}

static const struct genl_small_ops ops[] = {
	{ .cmd = O2IB_CMD_IFACES, .dumpit = dump_ifaces },
};

static struct genl_family family = {
	.name = O2IB_GENL_NAME,
	.version = O2IB_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
};

static DECLARE_COMPLETION(registered);

static void register_family(struct work_struct *work)
{
	int err = genl_register_family(&family);

	if (err)
		pr_err("cannot register with generic netlink (%d); o2ibctl status will not work\n", err);
	else
		complete_all(&registered);
}

static DECLARE_WORK(register_work, register_family);

/*
 * LNet loads this module from within a generic netlink request, and no family
 * can be registered until that is over. So loading must not depend on it.
 */
void o2ib_status_start(void)
{
	queue_work(o2ib_control_wq, &register_work);
	wait_for_completion_timeout(&registered, HZ / 4);
}

void o2ib_status_stop(void)
{
	cancel_work_sync(&register_work);
	if (completion_done(&registered))
		genl_unregister_family(&family);
}
