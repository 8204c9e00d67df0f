/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How o2ibctl drives ko2iblnd_load: ioctls on /dev/o2ib-load. All need
 * CAP_NET_ADMIN, and act in the caller's network namespace.
 */
#ifndef O2IB_LOAD_H
#define O2IB_LOAD_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define O2IB_LOAD_DEVICE	"o2ib-load"

/* Load runs on an o2ib network of its own, so it can run beside LNet. */
#define O2IB_LOAD_DEFAULT_NET	999

#define O2IB_LOAD_MAX_OFFSET		65535
#define O2IB_LOAD_MAX_CONCURRENCY	256
#define O2IB_LOAD_MAX_SECONDS		(7 * 24 * 3600)

#define O2IB_LOAD_PUT		0
#define O2IB_LOAD_GET		1

#define O2IB_LOAD_VERIFY	0x1	/* check each byte, and those around */
#define O2IB_LOAD_GAP		0x2	/* leave a hole in the local buffer */
#define O2IB_LOAD_RANDOM	0x4	/* shapes by @seed, of up to @size bytes */

struct o2ib_load_local {
	__be32 addr;
	__u16 net;
	__u16 unused;		/* 0 */
};

struct o2ib_load_run {
	struct o2ib_load_local local;
	__be32 peer;
	__u32 op;
	__u32 flags;
	__u32 size;
	__u32 offset;		/* of the buffer in its pages, at both ends */
	__u32 concurrency;
	__u64 count;		/* stop after this many; 0 for no limit */
	__u64 seed;
	__u32 seconds;		/* stop after this long; 0 for no limit */

	/* Results. A run ends early at its first failure, or on a signal. */
	__s32 error;		/* of the first failure; -EINTR for a signal */
	__u64 done;		/* operations that succeeded */
	__u64 failed;		/* that ended with an error */
	__u64 corrupt;		/* that ended with wrong bytes */
	__u64 bytes;		/* moved by those that succeeded */
	__u64 elapsed_ns;
};

/* Fails with ENODEV if no RDMA device has the address. May be repeated. */
#define O2IB_LOAD_LISTEN	_IOW('o', 0xe0, struct o2ib_load_local)
/* Closes every load interface. Fails with EBUSY during a run. */
#define O2IB_LOAD_STOP		_IO('o', 0xe1)
/* Returns 0 if the run started, whatever its results. */
#define O2IB_LOAD_RUN		_IOWR('o', 0xe2, struct o2ib_load_run)

#endif
