/* SPDX-License-Identifier: GPL-2.0 */
/* What a flight recorder held, from its blocks or from a file. See docs/recorder.md. */
#ifndef TOOLS_RECORDER_RECORDING_H
#define TOOLS_RECORDER_RECORDING_H

#include <stdio.h>

#include "common/format.h"
#include "event.h"

/* How the first line of a recording's file begins. */
#define RECORDING_START		"{\"format\":\"o2ib-recording\""
#define RECORDING_VERSION	1

struct recording {
	char host[65];			/* printable */
	__u64 loaded_ns;		/* when the recorder started, as a time of day */
	__u64 taken_ns;			/* when it was read; 0 if from a crash dump */
	__u64 overwritten[O2IB_RING_COUNT];
	__u64 unreadable;		/* entries that were damaged, or of unknown kinds */
	struct json_object *events;	/* an array, oldest first */
};

const char *recording_ring_name(enum o2ib_ring ring);
void recording_free(struct recording *recording);

/* Whether these O2IB_BLOCK_SIZE bytes are a block, of either byte order. */
bool recording_is_block(const void *bytes);

/*
 * Decodes the latest recorder among @count blocks that lie end to end. @rings is
 * a mask of 1 << O2IB_RING_*; with @peer, events of other peers are left out.
 */
#define ALL_RINGS	(~0U)
void recording_decode(struct recording *recording, const void *blocks, size_t count,
		      unsigned int rings, __u64 peer);

/* The same of this node's recorder. Returns 0 or a negative errno. */
int recording_take(struct recording *recording, unsigned int rings, __u64 peer);
/* Says in one line what that error means, and what to do. Returns EXIT_FAILURE. */
int recording_complain(int error);

/* The caller checks @to for errors. */
void recording_write(const struct recording *recording, FILE *to);

/*
 * Reads a file's text, of any version. Returns whether all was well. If not,
 * @problem says why, and @recording holds the events before that point.
 */
bool recording_read(struct recording *recording, FILE *from, struct text *problem);

#endif
