// SPDX-License-Identifier: GPL-2.0
/*
 * Compiled once for each PROBE_X. If that works, probes.h defines O2IB_HAVE_X.
 * The probes are named so that none clashes with Lustre's own config.h.
 */
#include <linux/types.h>

#include "lustre_headers.h"

void probe(struct lnet_lnd *lnd, struct lnet_ni *ni, struct lnet_nid *nid);

void probe(struct lnet_lnd *lnd, struct lnet_ni *ni, struct lnet_nid *nid)
{
#ifdef PROBE_LNET
	lnet_register_lnd(lnd);
#endif
#ifdef PROBE_RECV_ITER
	lnd->lnd_recv(ni, NULL, NULL, 0, (struct iov_iter *)NULL, 0);
#endif
#ifdef PROBE_NETLINK
	lnd->lnd_keys = NULL;
#endif
#ifdef PROBE_NETLINK_BACKUP
	lnd->lnd_nl_get(0, NULL, 0, NULL, false);
#endif
#ifdef PROBE_TUN_DEFAULTS
	lnd->lnd_tun_defaults = NULL;
#endif
#ifdef PROBE_GET_TIMEOUT
	lnd->lnd_get_timeout = NULL;
#endif
#ifdef PROBE_TOS
	ni->ni_lnd_tunables.lnd_tun_u.lnd_o2ib.lnd_tos = 0;
	ni->ni_lnd_tunables.lnd_tun_u.lnd_o2ib.lnd_timeout = 0;
#endif
#ifdef PROBE_NOTIFY_NID
	lnet_notify(ni, (struct lnet_nid *)nid, false, false, 0);
#endif
#ifdef PROBE_INET_SELECT
	lnet_inet_enumerate(NULL, NULL, false);
	lnet_inet_select(ni, NULL, 0);
#endif
#ifdef PROBE_LINK_STATE
	lnet_set_link_fatal_state(ni, 0);
#endif
#ifdef PROBE_DEFAULT_CPTS
	lnet_ni_set_default_cpts(ni);
#endif
#ifdef PROBE_LIBCFS_SETUP
	libcfs_setup();
#endif
#ifdef PROBE_MD_IS_GPU
	lnet_md_is_gpu(NULL);
#endif
}
