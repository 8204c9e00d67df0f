/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the files of the binding. An NI's ni_data is its o2ib_iface. */
#ifndef O2IB_LND_H
#define O2IB_LND_H

#include "lnd/compat/lustre.h"
#include "lnd/engine/engine.h"

static inline struct lnet_ioctl_config_o2iblnd_tunables *o2ib_tunables(struct lnet_ni *ni)
{
	return &ni->ni_lnd_tunables.lnd_tun_u.lnd_o2ib;
}

/* ni.c */
int o2ib_lnd_startup(struct lnet_ni *ni);
void o2ib_lnd_shutdown(struct lnet_ni *ni);
int o2ib_lnd_ctl(struct lnet_ni *ni, unsigned int cmd, void *arg);

/* message.c */
int o2ib_lnd_send(struct lnet_ni *ni, void *unused, struct lnet_msg *msg);
int o2ib_lnd_recv(struct lnet_ni *ni, void *rx, struct lnet_msg *msg, int delayed,
		  COMPAT_RECV_BUFFER(), unsigned int sent);
int o2ib_lnet_receive(void *owner, struct o2ib_rx *rx, const struct o2ib_msg *msg);
void o2ib_lnet_done(void *owner, struct o2ib_token token, const struct o2ib_result *res);

/* tunables.c */
void o2ib_tunables_default(struct lnet_ioctl_config_o2iblnd_tunables *tun);
int o2ib_lnd_tun_defaults(struct lnet_lnd_tunables *tunables,
			  struct lnet_ioctl_config_lnd_cmn_tunables *common);
int o2ib_tunables_settle(struct lnet_ni *ni, struct o2ib_iface_config *config);

/* netlink.c */
#ifdef O2IB_HAVE_NETLINK
extern const struct ln_key_list o2ib_lnd_keys;
int o2ib_lnd_nl_get(int cmd, struct sk_buff *skb, int type, COMPAT_NL_GET_TAIL());
int o2ib_lnd_nl_set(int cmd, struct nlattr *attr, int key, void *data);
#endif

#endif
