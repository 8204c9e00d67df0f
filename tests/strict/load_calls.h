/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Included by Kbuild ahead of each file of the load module, in the lab's debug
 * build only. It enters each message in the ledger, and strikes it out at its end.
 */
#ifndef O2IB_STRICT_LOAD_CALLS_H
#define O2IB_STRICT_LOAD_CALLS_H

#include "hooks.h"
#include "lnd/engine/engine.h"

static inline int strict_submit(typeof(o2ib_put) submit, struct o2ib_iface *iface, u64 nid,
				const struct o2ib_lnet_header *header, const struct o2ib_buf *buf,
				struct o2ib_token token)
{
	int err;

	strict_message_begun(token.first);
	err = submit(iface, nid, header, buf, token);
	if (err)
		strict_message_ended(token.first);
	return err;
}

static inline void strict_recv(struct o2ib_rx *rx, const struct o2ib_buf *buf,
			       struct o2ib_token token)
{
	strict_message_begun(token.first);
	o2ib_recv(rx, buf, token);
}

static const struct o2ib_iface_ops *strict_real_ops __maybe_unused;

static inline void strict_done(void *owner, struct o2ib_token token, const struct o2ib_result *res)
{
	if (strict_message_ended(token.first))
		strict_real_ops->done(owner, token, res);
}

/* All of the module's interfaces have the same callbacks, and are made under one lock. */
static inline struct o2ib_iface *strict_iface_create(const struct o2ib_iface_config *wanted)
{
	struct o2ib_iface_config config = *wanted;
	static struct o2ib_iface_ops ops;

	if (!strict_real_ops) {
		strict_real_ops = wanted->ops;
		ops = *wanted->ops;
		ops.done = strict_done;
	}
	config.ops = &ops;
	return o2ib_iface_create(&config);
}

#define o2ib_put(...)		strict_submit(o2ib_put, __VA_ARGS__)
#define o2ib_get(...)		strict_submit(o2ib_get, __VA_ARGS__)
#define o2ib_recv		strict_recv
#define o2ib_iface_create	strict_iface_create

#endif
