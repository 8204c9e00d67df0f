/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters. See docs/parameters.md. */
#ifndef O2IB_PARAMS_H
#define O2IB_PARAMS_H

#include "proto/defaults.h"

#define O2IB_CONNS_PER_PEER_MAX	127
#define O2IB_DEFAULT_TIMEOUT	50

enum o2ib_writer_choice { O2IB_WRITER_RW, O2IB_WRITER_DIRECT };

/* The writable ones change at any time: read them with READ_ONCE(). */
struct o2ib_params {
	int service;
	int cksum;
	int timeout;
	int nscheds;
	unsigned int conns_per_peer;
	int ntx;
	int credits;
	int peer_credits;
	int peer_credits_hiw;
	int peer_buffer_credits;
	int peer_timeout;
	char *ipif_name;
	int retry_count;
	int rnr_retry_count;
	int keepalive;
	int ib_mtu;
	int concurrent_sends;
	int use_fastreg_gaps;
	int map_on_demand;
	int fmr_pool_size;
	int fmr_flush_trigger;
	int fmr_cache;
	int dev_failover;
	int require_privileged_port;
	int use_privileged_port;
	unsigned int wrq_sge;
	int tos;
	int pool_idle;
	int slow_path_ms;
	int remote_invalidate;
	int shared_receives;
	int writer;
	int max_send_sge;
	int max_region_pages;
	int netlink_family;
};

extern struct o2ib_params o2ib_params;

#endif
