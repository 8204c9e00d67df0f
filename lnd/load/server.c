// SPDX-License-Identifier: GPL-2.0
/* Answers the PUTs and GETs of a run on another node. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "load.h"

/* Peers together may pin this part of memory. */
#define MEMORY_SHARE	4

struct served {
	struct load_waiter waiter;
	struct o2ib_iface *iface;
	u64 peer;
	struct o2ib_lnet_header header;
	struct load_pages pages;
	long charge;
};

static atomic_long_t pinned;	/* pages */

static void load_release(struct load_waiter *waiter, const struct o2ib_result *res)
{
	struct served *served = container_of(waiter, struct served, waiter);

	load_pages_free(&served->pages);
	atomic_long_sub(served->charge, &pinned);
	kfree(served);
}

static bool verifies(const struct served *served)
{
	return le32_to_cpu(load_args(&served->header)->flags) & O2IB_LOAD_VERIFY;
}

static u64 seed_of(const struct served *served)
{
	return le64_to_cpu(load_args(&served->header)->seed);
}

/* Send the request's header back as a @type, with the pages, and then release. */
static void answer(struct served *served, enum o2ib_lnet_type type)
{
	struct o2ib_token token = { &served->waiter };

	swap(served->header.dst_nid, served->header.src_nid);
	served->header.type = cpu_to_le32(type);
	served->header.length = cpu_to_le32(served->pages.buf.len);
	served->waiter.done = load_release;
	if (o2ib_put(served->iface, served->peer, &served->header, &served->pages.buf, token))
		load_release(&served->waiter, NULL);
}

/* A PUT fills the shorter of the two ends' buffers. */
static u32 put_length(const struct served *served)
{
	return min(served->pages.buf.len, le32_to_cpu(served->header.length));
}

static void load_put_arrived(struct load_waiter *waiter, const struct o2ib_result *res)
{
	struct served *served = container_of(waiter, struct served, waiter);
	int err = -res->status;

	if (!err && verifies(served) &&
	    !load_pages_check(&served->pages, seed_of(served), put_length(served)))
		err = EILSEQ;
	load_pages_free(&served->pages);
	load_args(&served->header)->error = cpu_to_le32(err);
	answer(served, O2IB_LNET_ACK);
}

static struct served *admit(const struct o2ib_msg *msg)
{
	const struct load_args *args = load_args(msg->header);
	struct load_shape shape = { le32_to_cpu(args->size), le32_to_cpu(args->offset) };
	struct served *served = kzalloc(sizeof(*served), GFP_KERNEL);

	if (!served)
		return NULL;
	served->peer = msg->src.nid;
	served->header = *msg->header;
	if (le32_to_cpu(args->flags) & O2IB_LOAD_RANDOM)
		shape = load_random_shape(seed_of(served), shape.len);

	if (!load_pages_alloc(&served->pages, &shape)) {
		served->charge = served->pages.buf.nvec + 1;
		if (atomic_long_add_return(served->charge, &pinned) <= totalram_pages() / MEMORY_SHARE)
			return served;
	}
	load_release(&served->waiter, NULL);
	return NULL;
}

int load_serve(struct o2ib_iface *iface, struct o2ib_rx *rx, const struct o2ib_msg *msg)
{
	bool put = le32_to_cpu(msg->header->type) == O2IB_LNET_PUT;
	struct served *served = admit(msg);

	if (!served)
		return -ENOMEM;
	served->iface = iface;
	if (verifies(served))
		(put ? load_pages_spoil : load_pages_fill)(&served->pages, seed_of(served));

	if (put || msg->type == O2IB_MSG_GET_REQ) {
		struct o2ib_buf buf = served->pages.buf;

		if (put)
			buf.len = put_length(served);
		served->waiter.done = put ? load_put_arrived : load_release;
		o2ib_recv(rx, &buf, (struct o2ib_token) { &served->waiter });
	} else {
		o2ib_recv(rx, NULL, (struct o2ib_token) {});
		answer(served, O2IB_LNET_REPLY);
	}
	return 0;
}
