/* SPDX-License-Identifier: GPL-2.0 */
/* The catalogue's tables, each with a line for a message, and the index of them. */
#ifndef POSTMORTEM_CATALOGUE_SHAPES_H
#define POSTMORTEM_CATALOGUE_SHAPES_H

#include "catalogue.h"
#include "match.h"

/* A shape's flags. The lowest are an enum role. */
#define ROLE_MASK	0x0f
#define NO_PEER		ROLE_NEEDS_PEER
#define DETAIL		ROLE_DETAIL
#define TRACE		ROLE_OPENS_TRACE
#define PORT		ROLE_OF_PORT
#define SENT		0x0010	/* a reject or a refusal */
#define LOOSE		0x0020	/* its words say enough only in a line of LNet's */
#define EACH_PEER	0x0040	/* a clue for each NID in it */
#define NAMED		0x0080	/* its first word is the name of a net or a device */
#define ROUTINE		0x0100	/* understood, and not worth a place on the timeline */
/* What its first number is. If none of these, the two are what was offered and allowed. */
#define STATUS		0x0200	/* of a completion, which decides the kind */
#define SECONDS		0x0400
#define SILENT		0x0800
#define BYTES		0x1000
#define STAMP		0x2000
#define SKIPPED		0x4000
#define COUNT		0x8000	/* of clients; it is a note if there are none */

struct shape {
	const char *text;	/* as message_matches() takes it */
	enum clue_kind kind;
	unsigned int flags;
};

struct chapter {
	const struct shape *shapes;
	size_t count;
};

#define CHAPTER(shapes)	{ shapes, ARRAY_SIZE(shapes) }

extern const struct chapter stock_chapter, lnet_chapter, lustre_chapter;
extern const struct chapter module_chapter, kernel_chapter;

#define INDEX_CHAPTERS	4

/* It is built on first use. Of the shapes that fit, the first in @chapters is taken. */
struct index {
	const struct chapter *chapters[INDEX_CHAPTERS];
	struct posting *postings;
	__u16 *buckets;
	size_t searches;
};

/* Passes over the shapes that have one of the flags @unwanted. Returns NULL if none fits. */
const struct shape *index_find(struct index *index, const struct message *message,
			       unsigned int unwanted, struct match *match);

/* The longest part of @shape that is plain text. */
const char *shape_plain_part(const char *shape, size_t *length);

/* A device's line: "mlx5_core 0000:3b:00.0 ens1: poll_health:801:(pid 0): MESSAGE". */
struct device_line {
	struct index *index;	/* of its driver's messages */
	char device[MATCH_WORD_SIZE];
	const char *message;
	bool rdma;		/* any error of that driver's concerns us */
};

bool device_line_open(const char *text, struct device_line *line);

/* Words of which each such line has one. The last is NULL. */
extern const char *const device_marks[];

/* Whether a line of a stack trace begins at @text. */
bool frame_begins(const char *text);

/* Whether it is part of Lustre or the RDMA core, or drives an RDMA adapter. */
bool module_is_ours(const char *module);

bool driver_line_read(const struct message *message, struct reading *reading);

#endif
