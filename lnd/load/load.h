/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The load module moves buffers as LNet would: a PUT is answered by an ACK, a
 * small GET by a REPLY, and a large GET by a write into its sink.
 */
#ifndef O2IB_LOAD_PRIVATE_H
#define O2IB_LOAD_PRIVATE_H

#include "lnd/engine/engine.h"
#include "o2ib_load.h"
#include "pages.h"

#define LOAD_MAGIC	0x64616f6c

/* The free part of the LNet header. Answers echo it. */
struct load_args {
	__le32 magic;
	__le32 flags;
	__le32 size;
	__le32 offset;
	__le64 seed;
	__le64 id;
	__le32 error;		/* in an ACK: an errno, EILSEQ for wrong bytes */
	__le32 unused;
};

static inline struct load_args *load_args(const struct o2ib_lnet_header *header)
{
	return (struct load_args *)header->rest;
}

/* The first half of every token. */
struct load_waiter {
	void (*done)(struct load_waiter *waiter, const struct o2ib_result *res);
};

/* shapes.c */
struct load_shape load_random_shape(u64 seed, u32 len);
void load_random_lengths(u64 seed, u32 most, u32 *local, u32 *remote);

/* server.c */
int load_serve(struct o2ib_iface *iface, struct o2ib_rx *rx, const struct o2ib_msg *msg);

/* client.c */
int load_run(struct o2ib_iface *iface, struct o2ib_load_run *params);
void load_answer(struct o2ib_rx *rx, const struct o2ib_msg *msg);

#endif
