/* SPDX-License-Identifier: GPL-2.0 */
/* Matching a message against the shapes that it may have. */
#ifndef POSTMORTEM_CATALOGUE_MATCH_H
#define POSTMORTEM_CATALOGUE_MATCH_H

#include "common/base.h"

#define MESSAGE_MAX	2048
#define MATCH_NIDS	8
#define MATCH_WORDS	2
#define MATCH_WORD_SIZE	64

/* A message with single spaces, and with one byte in the place of each NID. */
struct message {
	char text[MESSAGE_MAX];
	size_t length;
	__u64 nids[MATCH_NIDS];
	size_t nid_count;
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
 *   %p, %l, %n  are the peer's NID, the local one, and any other; each may have its "12345-"
 *   %d, %1, %2  are a number: any, the first to keep, and the second
 *   %x, %c      are hex digits: any, and a cookie
 *   %w          is a word to keep
 *   %s          is anything up to a space
 *   *           is any text, up to where that which follows it first fits
 */
bool message_matches(const struct message *message, const char *shape, struct match *match);

#endif
