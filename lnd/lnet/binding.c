// SPDX-License-Identifier: GPL-2.0
#include "binding.h"
#include "lnd.h"

u32 o2ib_lnet_timeout(void)
{
	return max(lnet_get_lnd_timeout(), 1U);
}

static int __maybe_unused o2ib_lnd_get_timeout(void)
{
	return (int)o2ib_timeout();
}

/* How near this interface is to GPU number @index; LNet picks the nearest. */
static unsigned int o2ib_lnd_get_dev_prio(struct lnet_ni *ni, unsigned int index)
{
	unsigned int priority;

	rcu_read_lock();
	priority = lnet_get_dev_prio(ni && ni->ni_data ? o2ib_iface_device(ni->ni_data) : NULL,
				     index);
	rcu_read_unlock();
	return priority;
}

/* There is no lnd_accept: it would start LNet's TCP acceptor. */
static const struct lnet_lnd lnd = {
	.lnd_type = O2IBLND,
	.lnd_startup = o2ib_lnd_startup,
	.lnd_shutdown = o2ib_lnd_shutdown,
	.lnd_ctl = o2ib_lnd_ctl,
	.lnd_send = o2ib_lnd_send,
	.lnd_recv = o2ib_lnd_recv,
	.lnd_get_dev_prio = o2ib_lnd_get_dev_prio,
#ifdef O2IB_HAVE_GET_TIMEOUT
	.lnd_get_timeout = o2ib_lnd_get_timeout,
#endif
#ifdef O2IB_HAVE_TUN_DEFAULTS
	.lnd_tun_defaults = o2ib_lnd_tun_defaults,
#endif
#ifdef O2IB_HAVE_NETLINK
	.lnd_keys = &o2ib_lnd_keys,
	.lnd_nl_get = o2ib_lnd_nl_get,
	.lnd_nl_set = o2ib_lnd_nl_set,
#endif
};

int o2ib_lnet_register(void)
{
	int err = compat_libcfs_setup();

	if (!err)
		lnet_register_lnd(&lnd);
	return err;
}

void o2ib_lnet_unregister(void)
{
	lnet_unregister_lnd(&lnd);
}
