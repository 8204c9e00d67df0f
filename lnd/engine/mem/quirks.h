/* SPDX-License-Identifier: GPL-2.0 */
/* What the verbs do not tell about a device. Nothing else asks whose device it is. */
#ifndef O2IB_QUIRKS_H
#define O2IB_QUIRKS_H

#include <linux/types.h>

struct ib_device;

struct o2ib_quirks {
	u32 write_bytes;		/* a shorter RDMA WRITE takes a slower path */
	bool invalidates_in_post;	/* an unsignalled LOCAL_INV is over when its post returns */
	bool misreports_keys;		/* that a peer has invalidated */
	bool lends_unsignalled;		/* pages are read after an unsignalled WRITE's end */
	bool close_skips_flush;		/* a disconnect can leave sends, to be flushed after the drain */
	bool oversize_is_op_error;	/* a receive that is too short gets LOC_QP_OP_ERR */
	bool qp_fatal_is_local;		/* no peer can cause IB_EVENT_QP_FATAL */
};

struct o2ib_quirks o2ib_quirks_of(const struct ib_device *ib);

#endif
