// SPDX-License-Identifier: GPL-2.0
/* An NI's start and end, and the commands of lctl. */
#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/module.h>

#include "lnd.h"
#include "lnd/params.h"

#define PATIENCE	(10UL * HZ)

static void o2ib_lnet_link(void *owner, bool up)
{
	compat_set_link(owner, up);
}

static void o2ib_lnet_peer_down(void *owner, u64 nid, time64_t last_heard)
{
	compat_notify_down(owner, nid, last_heard);
}

static const struct cpumask *o2ib_lnet_cpus(void *owner, u32 partition)
{
	struct lnet_ni *ni = owner;
	bool used = !ni->ni_cpts;
	u32 i;

	for (i = 0; !used && i < ni->ni_ncpts; i++)
		used = ni->ni_cpts[i] == partition;
	return used ? *cfs_cpt_cpumask(lnet_cpt_table(), (int)partition) : NULL;
}

static u32 o2ib_lnet_partition(void *owner, u64 nid4)
{
	struct lnet_nid nid;

	lnet_nid4_to_nid(nid4, &nid);
	return lnet_nid2cpt(&nid, owner);
}

/* LNet goes on setting an NI up after lnd_startup has returned. */
static bool o2ib_lnet_accepting(void *owner)
{
	struct lnet_ni *ni = owner;

	return READ_ONCE(ni->ni_state) == LNET_NI_STATE_ACTIVE;
}

/* LNet calls lnd_shutdown only once every message has ended, and says nothing before. */
static bool o2ib_lnet_leaving(void *owner)
{
	struct lnet_ni *ni = owner;

	return READ_ONCE(ni->ni_state) == LNET_NI_STATE_DELETING;
}

/* "lnetctl net set" changes it in a live NI, and does not say so. */
static u32 o2ib_lnet_conns_per_peer(void *owner)
{
	return READ_ONCE(o2ib_tunables(owner)->lnd_conns_per_peer);
}

static const struct o2ib_iface_ops ops = {
	.receive = o2ib_lnet_receive,
	.done = o2ib_lnet_done,
	.link = o2ib_lnet_link,
	.peer_down = o2ib_lnet_peer_down,
	.cpus = o2ib_lnet_cpus,
	.partition = o2ib_lnet_partition,
	.leaving = o2ib_lnet_leaving,
	.accepting = o2ib_lnet_accepting,
	.conns_per_peer = o2ib_lnet_conns_per_peer,
};

/* Which interface is wanted: by name, by address, or both. */
struct choice {
	const char *name;
	u32 addr;
};

static struct choice choice_of(const struct lnet_ni *ni)
{
	struct choice choice = { ni->ni_interface, ntohl(ni->ni_nid.nid_addr[0]) };
	const char *end;
	__be32 addr;

	if (choice.name && !choice.name[0])
		choice.name = NULL;
	if (choice.name || choice.addr)
		return choice;

	/* The parameter may hold a NID in place of a name. */
	if (in4_pton(o2ib_params.ipif_name, -1, (u8 *)&addr, '@', &end))
		choice.addr = ntohl(addr);
	else
		choice.name = o2ib_params.ipif_name;
	return choice;
}

static int adopt(struct lnet_ni *ni, struct lnet_inetdev *entry, u32 addr)
{
	ni->ni_nid.nid_size = 0;
	ni->ni_nid.nid_addr[0] = htonl(addr);
	ni->ni_dev_cpt = (int)entry->li_cpt;
	return compat_name_interface(ni, entry->li_name) ?: compat_default_cpts(ni);
}

/* Only IPv4 addresses count: a NID on the wire has room for no more. */
static int choose_interface(struct lnet_ni *ni)
{
	struct choice choice = choice_of(ni);
	struct lnet_inetdev *list = NULL;
	int count, i, err = -ENETDOWN;
	u32 addr;

	if (ni->ni_nid.nid_size && memchr_inv(ni->ni_nid.nid_addr, 0, NID_ADDR_BYTES(&ni->ni_nid))) {
		pr_err("%s: the o2ib protocol carries only IPv4 NIDs\n", libcfs_nidstr(&ni->ni_nid));
		return -EAFNOSUPPORT;
	}

	count = compat_enumerate(&list, ni->ni_net_ns);
	for (i = 0; i < count; i++)
		if (compat_ipv4(&list[i], &addr) && (!choice.addr || choice.addr == addr) &&
		    (!choice.name || !strcmp(choice.name, list[i].li_name)))
			break;

	if (i < count)
		err = adopt(ni, &list[i], addr);
	else if (choice.addr)
		pr_err("%s that is up has the address %pI4h\n",
		       choice.name ? "no interface of that name" : "no interface", &choice.addr);
	else
		pr_err("interface %s is missing, is down or has no IPv4 address\n", choice.name);
	kfree(list);
	return err;
}

int o2ib_lnd_startup(struct lnet_ni *ni)
{
	struct o2ib_iface_config config = { .net = ni->ni_net_ns, .ops = &ops, .owner = ni };
	struct o2ib_iface *iface;
	int err = choose_interface(ni) ?: o2ib_tunables_settle(ni, &config);

	if (err)
		return err;
	config.partitions = cfs_cpt_number(lnet_cpt_table());
	config.nid = lnet_nid_to_nid4(&ni->ni_nid);

	/* LNet takes no reference on its drivers. */
	if (!try_module_get(THIS_MODULE))
		return -ENETDOWN;
	iface = o2ib_iface_create(&config);
	if (!IS_ERR(iface)) {
		ni->ni_data = iface;
		return 0;
	}

	module_put(THIS_MODULE);
	err = (int)PTR_ERR(iface);
	if (err == -EEXIST)
		pr_err("%s is already in use\n", libcfs_nidstr(&ni->ni_nid));
	else
		pr_err("%s: cannot listen on port %d (%d); %s\n", libcfs_nidstr(&ni->ni_nid),
		       o2ib_params.service, err,
		       err == -EADDRINUSE ? "something else has that port" :
					    "check that an RDMA device serves the interface");
	/* Never -EEXIST: LNet takes that for a started NI, and uses the one that it has freed. */
	return -ENETDOWN;
}

static bool is_referenced(struct lnet_ni *ni)
{
	bool referenced = false;
	int cpt;

	lnet_net_lock(LNET_LOCK_EX);
	for (cpt = 0; cpt < cfs_cpt_number(lnet_cpt_table()); cpt++)
		referenced |= *ni->ni_refs[cpt] != 0;
	lnet_net_unlock(LNET_LOCK_EX);
	return referenced;
}

/*
 * LNet found the NI unused before it called lnd_shutdown, and frees it without
 * another look. A message that came in between can have left it on LNet's
 * recovery queue, from which LNet takes it within a second.
 */
static void outwait_references(struct lnet_ni *ni)
{
	unsigned long warn_at = jiffies + PATIENCE;

	while (is_referenced(ni)) {
		if (time_after(jiffies, warn_at)) {
			pr_warn("%s: stopping waits for LNet to finish with a message that came meanwhile\n",
				libcfs_nidstr(&ni->ni_nid));
			warn_at = jiffies + PATIENCE;
		}
		msleep(50);
	}
}

void o2ib_lnd_shutdown(struct lnet_ni *ni)
{
	o2ib_iface_destroy(ni->ni_data);
	ni->ni_data = NULL;
	outwait_references(ni);
	module_put(THIS_MODULE);
}

int o2ib_lnd_ctl(struct lnet_ni *ni, unsigned int cmd, void *arg)
{
	struct libcfs_ioctl_data *data = arg;

	switch (cmd) {
	case IOC_LIBCFS_GET_PEER:
		/* "lnetctl debug peer" names one; "lctl peer_list" does not. */
		if (data->ioc_nid && !data->ioc_count)
			o2ib_log_peer(ni->ni_data, data->ioc_nid);
		return o2ib_peer_at(ni->ni_data, data->ioc_count, &data->ioc_nid, &data->ioc_count);
	case IOC_LIBCFS_GET_CONN:
		return o2ib_conn_at(ni->ni_data, data->ioc_count, &data->ioc_nid, &data->ioc_u32[0]);
	case IOC_LIBCFS_CLOSE_CONNECTION:
		return o2ib_disconnect(ni->ni_data, data->ioc_nid);
	case IOC_LIBCFS_DEL_PEER:
		return o2ib_delete_peer(ni->ni_data, data->ioc_nid);
	default:
		return -EINVAL;
	}
}
