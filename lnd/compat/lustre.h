/* SPDX-License-Identifier: GPL-2.0 */
/* One face for the LNets of Lustre 2.15 to master, as the probes found them. */
#ifndef O2IB_COMPAT_LUSTRE_H
#define O2IB_COMPAT_LUSTRE_H

#include "lustre_headers.h"

/* It came with Linux 6.9. */
#ifndef __uninitialized
#define __uninitialized
#endif

#ifdef O2IB_HAVE_RECV_ITER
#define COMPAT_RECV_BUFFER()	struct iov_iter *to
#define COMPAT_RECV_BUF		(to && iov_iter_count(to) ? \
	(struct o2ib_buf) { to->bvec, to->nr_segs, to->iov_offset, iov_iter_count(to) } : \
	(struct o2ib_buf) {})
#else
#define COMPAT_RECV_BUFFER() \
	unsigned int nvec, struct bio_vec *vec, unsigned int offset, unsigned int len
#define COMPAT_RECV_BUF		((struct o2ib_buf) { vec, nvec, offset, len })
#endif

#ifdef O2IB_HAVE_NETLINK_BACKUP
#define COMPAT_NL_GET_TAIL()	void *data, bool backup
#define COMPAT_NL_GET_IS_BACKUP	backup
#else
#define COMPAT_NL_GET_TAIL()	void *data
#define COMPAT_NL_GET_IS_BACKUP	false
#endif

static inline int compat_libcfs_setup(void)
{
#ifdef O2IB_HAVE_LIBCFS_SETUP
	return libcfs_setup();
#else
	return 0;
#endif
}

static inline void compat_notify_down(struct lnet_ni *ni, u64 nid4, time64_t when)
{
#ifdef O2IB_HAVE_NOTIFY_NID
	struct lnet_nid nid;

	lnet_nid4_to_nid(nid4, &nid);
	lnet_notify(ni, &nid, false, false, when);
#else
	lnet_notify(ni, nid4, false, false, when);
#endif
}

/* 2.15 does not mark buffers, so the GPU's driver is asked. */
static inline bool compat_is_gpu(struct lnet_libmd *md)
{
#ifdef O2IB_HAVE_MD_IS_GPU
	return lnet_md_is_gpu(md);
#else
	return md && md->md_niov && lnet_is_rdma_only_page(md->md_kiov[0].bv_page);
#endif
}

static inline int compat_default_cpts(struct lnet_ni *ni)
{
#ifdef O2IB_HAVE_DEFAULT_CPTS
	return lnet_ni_set_default_cpts(ni);
#else
	return 0;
#endif
}

#ifdef O2IB_HAVE_LINK_STATE
/*
 * Once an NI or its net is off LNet's lists, ni_status points into a ping buffer
 * that can be freed at any time. The caller holds a net lock.
 */
static inline bool compat_has_left(const struct lnet_ni *ni)
{
	return ni->ni_status &&
	       (ni->ni_state == LNET_NI_STATE_DELETING || list_empty(&ni->ni_net->net_list));
}

static inline void compat_set_link(struct lnet_ni *ni, bool up)
{
	bool left, was_up;

	/* After 2.17 the call below uses ni_status too, and cannot be made under the lock. */
	lnet_net_lock(0);
	left = compat_has_left(ni);
	lnet_net_unlock(0);
	if (left)
		return;

	was_up = !lnet_set_link_fatal_state(ni, !up);
	if (was_up == up || ni->ni_state != LNET_NI_STATE_ACTIVE)
		return;
	/* Up to 2.17 LNet copies "down" here, and never takes it back. */
	lnet_net_lock(0);
	if (up && !compat_has_left(ni))
		lnet_ni_set_status(ni, LNET_NI_STATUS_UP);
	lnet_net_unlock(0);
	lnet_mark_ping_buffer_for_update();
}
#else
static inline void compat_set_link(struct lnet_ni *ni, bool up)
{
	atomic_set(&ni->ni_fatal_error_on, !up);
}
#endif

#ifdef O2IB_HAVE_INET_SELECT
static inline int compat_enumerate(struct lnet_inetdev **list, struct net *net)
{
	return lnet_inet_enumerate(list, net, false);
}

/* Returns false for an address that is not IPv4. */
static inline bool compat_ipv4(const struct lnet_inetdev *entry, u32 *addr)
{
	*addr = ntohl((__force __be32)entry->li_ipaddr);
	return entry->li_size == sizeof(__be32);
}

static inline int compat_name_interface(struct lnet_ni *ni, char *name)
{
	return ni->ni_interface && ni->ni_interface[0] ? 0 : lnet_ni_add_interface(ni, name);
}
#else
static inline int compat_enumerate(struct lnet_inetdev **list, struct net *net)
{
	return lnet_inet_enumerate(list, net);
}

static inline bool compat_ipv4(const struct lnet_inetdev *entry, u32 *addr)
{
	*addr = entry->li_ipaddr;
	return true;
}

static inline int compat_name_interface(struct lnet_ni *ni, char *name)
{
	return 0;
}
#endif

/* The tunables that came with 2.16. */
#ifdef O2IB_HAVE_TOS
static inline int compat_tos(const struct lnet_ioctl_config_o2iblnd_tunables *tun)
{
	return tun->lnd_tos;
}

static inline void compat_store(struct lnet_ioctl_config_o2iblnd_tunables *tun, int tos,
				u32 timeout)
{
	tun->lnd_tos = tos;
	tun->lnd_timeout = timeout;
}
#else
static inline int compat_tos(const struct lnet_ioctl_config_o2iblnd_tunables *tun)
{
	return -1;
}

static inline void compat_store(struct lnet_ioctl_config_o2iblnd_tunables *tun, int tos,
				u32 timeout)
{
}
#endif

#endif
