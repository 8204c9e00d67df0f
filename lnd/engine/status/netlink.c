// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "rows.h"
#include "netlink.h"
#include "lnd/engine/core/work.h"

static struct genl_family family;

static const struct table {
	bool (*next)(struct net *net, struct o2ib_place *place, struct o2ib_row *row);
	int values;
} tables[] = {
	[O2IB_CMD_IFACES] = { o2ib_next_iface_row, O2IB_IFACE_VALUE_COUNT },
	[O2IB_CMD_PEERS] = { o2ib_next_peer_row, O2IB_PEER_VALUE_COUNT },
	[O2IB_CMD_CONNS] = { o2ib_next_conn_row, O2IB_CONN_VALUE_COUNT },
	[O2IB_CMD_POOLS] = { o2ib_next_pool_row, O2IB_POOL_VALUE_COUNT },
	[O2IB_CMD_DEVICES] = { o2ib_next_device_row, O2IB_DEVICE_VALUE_COUNT },
};

static int put_attributes(struct sk_buff *skb, const struct o2ib_row *row, int values)
{
	if (row->nid && (nla_put_u64_64bit(skb, O2IB_ATTR_NID, row->nid, O2IB_ATTR_PAD) ||
			 nla_put_64bit(skb, O2IB_ATTR_COUNTERS, sizeof(row->counters),
				       row->counters, O2IB_ATTR_PAD)))
		return -EMSGSIZE;
	if (row->depth && (nla_put_u8(skb, O2IB_ATTR_UP, row->up) ||
			   nla_put_u32(skb, O2IB_ATTR_DEPTH, row->depth)))
		return -EMSGSIZE;
	if (row->device[0] && nla_put_string(skb, O2IB_ATTR_DEVICE, row->device))
		return -EMSGSIZE;
	return nla_put_64bit(skb, O2IB_ATTR_VALUES, values * (int)sizeof(u64), row->values,
			     O2IB_ATTR_PAD);
}

static bool put_row(struct sk_buff *skb, struct netlink_callback *request, u8 command,
		    const struct o2ib_row *row)
{
	void *head = genlmsg_put(skb, NETLINK_CB(request->skb).portid, request->nlh->nlmsg_seq,
				 &family, NLM_F_MULTI, command);

	if (!head)
		return false;
	if (put_attributes(skb, row, tables[command].values)) {
		genlmsg_cancel(skb, head);
		return false;
	}
	genlmsg_end(skb, head);
	return true;
}

/* One row at a time in all: else readers could pass a stopping interface around for ever. */
static int next_row(u8 command, struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	static DEFINE_MUTEX(lock);
	bool found;

	memset(row, 0, sizeof(*row));
	memset(row->values, 0xff, sizeof(row->values));
	if (mutex_lock_killable(&lock))
		return -EINTR;
	found = tables[command].next(net, place, row);
	mutex_unlock(&lock);
	return found;
}

/* Only the commands in @ops get here. */
static int dump(struct sk_buff *skb, struct netlink_callback *request)
{
	u8 command = ((struct genlmsghdr *)nlmsg_data(request->nlh))->cmd;
	struct o2ib_place *done = (struct o2ib_place *)request->ctx;
	struct o2ib_row *row = kmalloc(sizeof(*row), GFP_KERNEL);
	struct o2ib_place place = *done;
	int found;

	BUILD_BUG_ON(sizeof(place) > sizeof(request->ctx));
	if (!row)
		return -ENOMEM;
	do {
		*done = place;
		found = next_row(command, sock_net(skb->sk), &place, row);
	} while (found > 0 && put_row(skb, request, command, row));
	kfree(row);
	return found < 0 ? found : (int)skb->len;
}

static const struct genl_small_ops ops[] = {
	{ .cmd = O2IB_CMD_IFACES, .dumpit = dump },
	{ .cmd = O2IB_CMD_PEERS, .dumpit = dump },
	{ .cmd = O2IB_CMD_CONNS, .dumpit = dump },
	{ .cmd = O2IB_CMD_POOLS, .dumpit = dump },
	{ .cmd = O2IB_CMD_DEVICES, .dumpit = dump },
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
