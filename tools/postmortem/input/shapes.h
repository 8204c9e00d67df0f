/* SPDX-License-Identifier: GPL-2.0 */
/* What a line of a kernel log says. */
#ifndef POSTMORTEM_INPUT_SHAPES_H
#define POSTMORTEM_INPUT_SHAPES_H

#include "lines.h"

/* Matching a message against the shapes that it may have. */

#define MATCH_NIDS	8
#define MATCH_WORDS	2
#define MATCH_WORD_SIZE	64

/* A message with single spaces, and with one byte in the place of each NID. */
struct message {
	char text[LINE_MAX_KEPT];
	__u64 nids[MATCH_NIDS];
};

/* What was not in the shape is 0, or "". */
struct match {
	__u64 local, peer;
	long long numbers[2];
	__u64 cookie;
	char words[MATCH_WORDS][MATCH_WORD_SIZE];
};

void message_prepare(struct message *message, const char *text);

/*
 * Whether @message begins as @shape does. In a shape,
 *   %p, %l, %n  are the peer's NID, the local one, and any other
 *   %d, %1, %2  are a number: any, the first to keep, and the second
 *   %x, %c      are hex digits: any, and a cookie
 *   %w          is a word to keep
 *   *           is any text, up to where that which follows it first fits
 */
bool message_matches(const struct message *message, const char *shape, struct match *match);

struct reading {
	struct clue clues[2 * CLUES_PER_EVENT];		/* without time or text */
	size_t count;
	enum role role;
	__u64 target;		/* a hash of its name */
	__u32 skipped;		/* of "Skipped n previous similar messages", which has no clue */
	bool may_be_longer;	/* it ends in a number that may have lost a digit */
};

/* Each returns whether it knows the @message. */
bool shapes_read_stock(const struct message *message, struct reading *reading);
bool shapes_read_driver(const struct message *message, struct reading *reading);

#endif
