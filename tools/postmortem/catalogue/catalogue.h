/* SPDX-License-Identifier: GPL-2.0 */
/* What a message in a kernel log says. */
#ifndef POSTMORTEM_CATALOGUE_H
#define POSTMORTEM_CATALOGUE_H

#include "postmortem/evidence.h"

#define NAME_SIZE	64

enum speaker {
	SPEAKER_LNET,		/* or stock ko2iblnd */
	SPEAKER_OTHER_LND,
	SPEAKER_LUSTRE,		/* the layers above */
	SPEAKER_UNSITED,		/* Lustre's, and it does not say from which part */
	SPEAKER_DRIVER,		/* this driver */
	SPEAKER_KERNEL,
};

struct reading {
	struct clue clues[2 * CLUES_PER_EVENT];		/* without time or text */
	size_t count;
	enum role role;
	char name[NAME_SIZE];	/* of its target, net or device */
	char job[NAME_SIZE];
	__u32 skipped;		/* of "Skipped n previous similar messages", which has no clue */
	bool may_be_longer;	/* it ends in a number that may have lost a digit */

	/* If it is not known */
	__u64 nid;		/* the first in it */
	bool alarming;		/* an RDMA adapter's, in the words of an error */
};

/* Returns whether it knows the message. */
bool catalogue_read(enum speaker speaker, const char *message, struct reading *reading);

/* Whether a message of the kernel's that may matter begins at @text. */
bool catalogue_is_kernels(const char *text);

/*
 * The first place in @text that may be in such a message, or else @limit. The text stops at
 * @end, and three bytes more must be readable.
 */
const char *catalogue_find_mark(const char *text, const char *limit, const char *end);

/* A line of a stack trace. */
struct frame {
	char function[NAME_SIZE];
	char module[NAME_SIZE];
	bool faulted;		/* where the CPU was, and not a caller */
	bool doubtful;		/* left on the stack by an earlier call */
	bool ours;		/* in Lustre, the RDMA core or an adapter's driver */
};

bool frame_read(const char *message, struct frame *frame);

#endif
