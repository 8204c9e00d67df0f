// SPDX-License-Identifier: GPL-2.0
/* The tunables as lnetctl reads and writes them, from Lustre 2.16. */
#include <net/netlink.h>

#include "lnd.h"
#include "lnd/params.h"

#ifdef O2IB_HAVE_NETLINK

enum tunable {
	KEY_HIW = 1,
	KEY_CONCURRENT_SENDS,
	KEY_MAP_ON_DEMAND,
	KEY_POOL_SIZE,
	KEY_FLUSH_TRIGGER,
	KEY_CACHE,
	KEY_NTX,
	KEY_CONNS_PER_PEER,
	KEY_TIMEOUT,
	KEY_TOS,
};

#define KEY(name, type) { .lkp_value = (name), .lkp_data_type = (type) }

const struct ln_key_list o2ib_lnd_keys = {
	.lkl_maxattr = KEY_TOS,
	.lkl_list = {
		[KEY_HIW] = KEY("peercredits_hiw", NLA_U32),
		[KEY_CONCURRENT_SENDS] = KEY("concurrent_sends", NLA_U32),
		[KEY_MAP_ON_DEMAND] = KEY("map_on_demand", NLA_FLAG),
		[KEY_POOL_SIZE] = KEY("fmr_pool_size", NLA_U32),
		[KEY_FLUSH_TRIGGER] = KEY("fmr_flush_trigger", NLA_U32),
		[KEY_CACHE] = KEY("fmr_cache", NLA_U32),
		[KEY_NTX] = KEY("ntx", NLA_U16),
		[KEY_CONNS_PER_PEER] = KEY("conns_per_peer", NLA_U16),
		[KEY_TIMEOUT] = KEY("timeout", NLA_U32),
		[KEY_TOS] = KEY("tos", NLA_S16),
	},
};

/* Called under a spinlock. The order is that of the YAML, which scripts rely on. */
int o2ib_lnd_nl_get(int cmd, struct sk_buff *skb, int type, COMPAT_NL_GET_TAIL())
{
	const struct lnet_ioctl_config_o2iblnd_tunables *tun = o2ib_tunables(data);
	u16 conns = clamp_t(u16, tun->lnd_conns_per_peer, 1, O2IB_CONNS_PER_PEER_MAX);

	if (cmd != LNET_CMD_NETS)
		return -EOPNOTSUPP;
	if (type != LNET_NET_LOCAL_NI_ATTR_LND_TUNABLES)
		return -EOPNOTSUPP;

	if (nla_put_u32(skb, KEY_HIW, tun->lnd_peercredits_hiw) ||
	    nla_put_flag(skb, KEY_MAP_ON_DEMAND) ||
	    nla_put_u32(skb, KEY_CONCURRENT_SENDS, tun->lnd_concurrent_sends) ||
	    nla_put_u32(skb, KEY_POOL_SIZE, tun->lnd_fmr_pool_size) ||
	    nla_put_u32(skb, KEY_FLUSH_TRIGGER, tun->lnd_fmr_flush_trigger) ||
	    nla_put_u32(skb, KEY_CACHE, tun->lnd_fmr_cache) ||
	    nla_put_u16(skb, KEY_NTX, tun->lnd_ntx) ||
	    nla_put_u16(skb, KEY_CONNS_PER_PEER, conns) ||
	    (!COMPAT_NL_GET_IS_BACKUP && nla_put_u32(skb, KEY_TIMEOUT, o2ib_timeout())) ||
	    nla_put_s16(skb, KEY_TOS, tun->lnd_tos))
		return -EMSGSIZE;
	return 0;
}

static bool fits(enum tunable key, s64 value)
{
	s64 min = key == KEY_TOS ? -1 : 0;
	s64 max = U32_MAX;

	if (key == KEY_TOS)
		max = U8_MAX;
	else if (key == KEY_CONNS_PER_PEER)
		max = O2IB_CONNS_PER_PEER_MAX;
	else if (key == KEY_NTX)
		max = U16_MAX;
	if (value >= min && value <= max)
		return true;

	pr_err("%s=%lld is outside its range, %lld to %lld\n",
	       o2ib_lnd_keys.lkl_list[key].lkp_value, value, min, max);
	return false;
}

static void store(struct lnet_ioctl_config_o2iblnd_tunables *tun, enum tunable key, s64 value)
{
	switch (key) {
	case KEY_HIW:
		tun->lnd_peercredits_hiw = value;
		break;
	case KEY_CONCURRENT_SENDS:
		tun->lnd_concurrent_sends = value;
		break;
	case KEY_POOL_SIZE:
		tun->lnd_fmr_pool_size = value;
		break;
	case KEY_FLUSH_TRIGGER:
		tun->lnd_fmr_flush_trigger = value;
		break;
	case KEY_CACHE:
		tun->lnd_fmr_cache = value;
		break;
	case KEY_NTX:
		tun->lnd_ntx = value;
		break;
	case KEY_CONNS_PER_PEER:
		tun->lnd_conns_per_peer = value;
		break;
	case KEY_TOS:
		tun->lnd_tos = (s16)value;
		break;
	default:
		/* The others are only shown. */
		break;
	}
}

int o2ib_lnd_nl_set(int cmd, struct nlattr *attr, int key, void *data)
{
	struct lnet_lnd_tunables *tunables = data;
	s64 value;

	if (cmd != LNET_CMD_NETS)
		return -EOPNOTSUPP;
	if (key < KEY_HIW || key > KEY_TOS)
		return 0;
	/* 2.16 first asks for each key's default. These values take the parameter. */
	if (!attr) {
		store(&tunables->lnd_tun_u.lnd_o2ib, key, key == KEY_TOS ? -1 : 0);
		return 0;
	}
	if (nla_type(attr) != LN_SCALAR_ATTR_INT_VALUE)
		return -EINVAL;
	value = nla_get_s64(attr);
	/* 2.16's lnetctl writes "none" as unsigned. */
	if (key == KEY_TOS && value == U32_MAX)
		value = -1;
	if (!fits(key, value))
		return -ERANGE;
	store(&tunables->lnd_tun_u.lnd_o2ib, key, value);
	return 0;
}

#endif
