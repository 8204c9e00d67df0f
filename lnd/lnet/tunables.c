// SPDX-License-Identifier: GPL-2.0
/* Tunables: their defaults, and the values that are really put in force. */
#include "lnd.h"
#include "lnd/params.h"
#include "lnd/proto/negotiate.h"

#define TUNABLES_VERSION	1
#define UNSET			(-1)

void o2ib_tunables_default(struct lnet_ioctl_config_o2iblnd_tunables *tun)
{
	*tun = (struct lnet_ioctl_config_o2iblnd_tunables) {
		.lnd_version = TUNABLES_VERSION,
		.lnd_peercredits_hiw = o2ib_params.peer_credits_hiw,
		.lnd_map_on_demand = o2ib_params.map_on_demand,
		.lnd_concurrent_sends = o2ib_params.concurrent_sends,
		.lnd_fmr_pool_size = o2ib_params.fmr_pool_size,
		.lnd_fmr_flush_trigger = o2ib_params.fmr_flush_trigger,
		.lnd_fmr_cache = o2ib_params.fmr_cache,
		.lnd_conns_per_peer = o2ib_params.conns_per_peer,
		.lnd_ntx = o2ib_params.ntx,
	};
	compat_store(tun, o2ib_params.tos, o2ib_timeout());
}

/* 0 asks for the default, and so earns no message. */
static int confined(const char *name, long long given, int min, int max)
{
	int value = clamp_t(long long, given, min, max);

	if (given && value != given)
		pr_warn("%s=%lld is outside its range, here %d to %d; using %d\n",
			name, given, min, max, value);
	return value;
}

static void fill_common(struct lnet_ioctl_config_lnd_cmn_tunables *common)
{
	if (common->lct_max_tx_credits == UNSET)
		common->lct_max_tx_credits = o2ib_params.credits;
	if (common->lct_peer_tx_credits == UNSET)
		common->lct_peer_tx_credits = o2ib_params.peer_credits;
	if (common->lct_peer_rtr_credits == UNSET)
		common->lct_peer_rtr_credits = o2ib_params.peer_buffer_credits;
	if (common->lct_peer_timeout == UNSET)
		common->lct_peer_timeout = o2ib_params.peer_timeout;
}

/* LNet applies the user's values on top of these. */
int o2ib_lnd_tun_defaults(struct lnet_lnd_tunables *tunables,
			  struct lnet_ioctl_config_lnd_cmn_tunables *common)
{
	fill_common(common);
	o2ib_tunables_default(&tunables->lnd_tun_u.lnd_o2ib);
	return 0;
}

/* Returns the queue depth, or an error. */
static int settle_common(struct lnet_ioctl_config_lnd_cmn_tunables *common)
{
	int most;

	fill_common(common);
	/* LNet would stop the node if it got back an NI with no credits. */
	if (common->lct_max_tx_credits < 1) {
		pr_err("credits=%d is outside its range, from 1\n", common->lct_max_tx_credits);
		return -EINVAL;
	}
	most = min_t(int, common->lct_max_tx_credits, O2IB_DEPTH_MAX);
	common->lct_peer_tx_credits = confined("peer_credits", common->lct_peer_tx_credits,
					       min(most, O2IB_PEER_CREDITS_MIN), most);
	return max(common->lct_peer_tx_credits, O2IB_DEPTH_MIN);
}

/* The values are written back, because lnetctl shows them. */
int o2ib_tunables_settle(struct lnet_ni *ni, struct o2ib_iface_config *config)
{
	struct lnet_ioctl_config_o2iblnd_tunables *tun = o2ib_tunables(ni);
	struct lnet_ioctl_config_o2iblnd_tunables given = *tun;
	int depth = settle_common(&ni->ni_net->net_tunables);
	int tos = o2ib_params.tos;

	if (depth < 0)
		return depth;
	o2ib_tunables_default(tun);
	if (ni->ni_lnd_tunables_set) {
		tun->lnd_peercredits_hiw = given.lnd_peercredits_hiw ?: tun->lnd_peercredits_hiw;
		tun->lnd_concurrent_sends = given.lnd_concurrent_sends ?: tun->lnd_concurrent_sends;
		tun->lnd_fmr_pool_size = given.lnd_fmr_pool_size ?: tun->lnd_fmr_pool_size;
		tun->lnd_fmr_flush_trigger = given.lnd_fmr_flush_trigger ?:
					     tun->lnd_fmr_flush_trigger;
		tun->lnd_fmr_cache = given.lnd_fmr_cache ?: tun->lnd_fmr_cache;
		tun->lnd_conns_per_peer = given.lnd_conns_per_peer ?: tun->lnd_conns_per_peer;
		tun->lnd_ntx = given.lnd_ntx ?: tun->lnd_ntx;
		if (given.lnd_map_on_demand != UINT_MAX)
			tun->lnd_map_on_demand = given.lnd_map_on_demand;
		if (compat_tos(&given) >= 0)
			tos = confined("tos", compat_tos(&given), -1, 255);
	}

	tun->lnd_map_on_demand = tun->lnd_map_on_demand ?: 1;
	tun->lnd_peercredits_hiw = confined("peercredits_hiw", tun->lnd_peercredits_hiw,
					    depth / 2, depth - 1);
	tun->lnd_concurrent_sends = confined("concurrent_sends", tun->lnd_concurrent_sends ?: depth,
					     depth / 2, depth * 2);
	tun->lnd_conns_per_peer = confined("conns_per_peer", tun->lnd_conns_per_peer,
					   1, O2IB_CONNS_PER_PEER_MAX);
	compat_store(tun, tos, o2ib_timeout());

	config->depth = depth;
	config->credit_mark = tun->lnd_peercredits_hiw;
	config->concurrent_sends = tun->lnd_concurrent_sends;
	config->tos = tos;
	return 0;
}
