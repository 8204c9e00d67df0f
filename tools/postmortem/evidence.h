/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the inputs say. Each input gives streams of entries; nodes.c finds whose
 * they are, clocks.c puts them on one timeline, and timeline.c orders them.
 * Nothing here is freed before the program ends.
 */
#ifndef POSTMORTEM_EVIDENCE_H
#define POSTMORTEM_EVIDENCE_H

#include "collection.h"
#include "diagnosis/clue.h"
#include "o2ib_fields.h"
#include "stamp.h"

#define ENTRIES_MAX	10000000
#define SAMPLES_SHOWN	5

/* A file, or a member of a folder, an archive or a bundle. */
struct input {
	const char *path;	/* printable */
	const char *trail;	/* the same, as if each archive were a folder */
	const char *stem;	/* equal for the files of one node, as far as their names tell */
	const char *name;	/* of its node, if the user gave one */
	const char *kind;
	const struct input *bundle;
	struct calendar calendar;
	bool damaged;
	struct list warnings;	/* strings */

	/* Of a log */
	__u64 lines;
	__u64 understood;
	__u64 unrecognised;	/* lines of the driver's */
	__u64 lustre_lines;	/* from the rest of Lustre, or debugging, and of no use here */
	struct list samples;	/* the first unrecognised entries */

	/* Of a recording */
	__u64 events;
	__u64 overwritten[O2IB_RING_COUNT];
};

/* How well a stream's times fit the rest, from best to worst. */
#define FITS(X)									\
	X(FIT_REFERENCE, "reference")	/* the others are set by it */		\
	X(FIT_MEASURED,	 "measured")	/* by several events that both saw */	\
	X(FIT_ESTIMATED, "estimated")	/* by one, or by one of several fits */	\
	X(FIT_ASSUMED,	 "assumed")	/* a time of day, taken as it is */	\
	X(FIT_UNRELATED, "unrelated")	/* an uptime that nothing ties to the rest */

enum fit { FITS(CLUE_AS_SYMBOL) };

/* What one input has of one host, by one clock. */
struct stream {
	struct input *input;
	const char *host;	/* "" if it names none */
	const __u64 *given;	/* the NIDs that other files give that host, then 0; or NULL */
	enum stamp_kind kind;
	__u8 coarse;		/* as in a stamp */
	bool labelled;		/* @host is from a heading or a prefix, and may be a file's name */
	size_t rank;		/* the best clock is first, whatever the order of the inputs */
	struct list entries;
	struct node *node;

	/* The stream that heads its timeline; NULL for the timeline of the time of day */
	const struct stream *timeline;
	double offset;		/* added to its times */
	double error;		/* of @offset, in seconds either way */
	enum fit fit;
	size_t pairs;		/* the events that @offset rests on */
};

struct node {
	const char *name;
	size_t index;
	struct list streams;	/* by rank */
	__u64 *nids;		/* ascending */
	size_t nid_count;
	bool stock;		/* its lines do not say which of its NIDs they are about */
};

/* What a line has to do with its neighbours. */
enum role {
	ROLE_NONE,
	ROLE_NEEDS_PEER,	/* the lines around it may name one */
	ROLE_TIMEOUT_PEER,	/* "Timed out RDMA with", which ends the line before */
	ROLE_NAMES_TARGET,	/* it gives the NID of a Lustre target */
	ROLE_NEEDS_TARGET,	/* it names a target, and no NID */
};

struct entry {
	struct clue clue;
	struct stream *stream;
	struct entry *twin;	/* the same event at the other end */
	struct episode *episode;	/* the trouble that it is part of */
	double logged;		/* its time as written */
	__u64 likeness;		/* equal in two records of one event on one node */
	__u64 line;		/* or the event's number in a recording */
	__u32 order;		/* among those of its log, where one line may hold many */
	__u32 pid;
	__u32 skipped;		/* similar lines that the console left out before it */
	__u32 uncounted;	/* those of them that may be about another peer */
	__u8 role;		/* enum role */
	bool closes;		/* the end of an open connection */
	bool inferred;		/* its peer is from a neighbouring line */
	bool duplicate;
};

struct evidence {
	struct list inputs;
	struct list streams;
	struct list nodes;	/* by name */
	struct table owners;	/* the node of each NID */
	struct list timeline;	/* entries but for duplicates, by timeline and then by time */
	size_t timelines;
	size_t entries;
	size_t duplicates;
	bool year_given;
};

struct stream *evidence_add_stream(struct evidence *evidence, struct input *input, const char *host,
				   enum stamp_kind kind);
/* Takes the text of @clue over. Returns NULL, with a warning, if there are too many. */
struct entry *evidence_add_entry(struct evidence *evidence, struct stream *stream,
				 const struct clue *clue, __u64 line);

/* @damage makes the command fail, once it has reported what it can. */
void input_warn(struct input *input, bool damage, const char *format, ...) PRINTF_LIKE(3, 4);

const char *fit_name(enum fit fit);

static inline bool clue_is_reject(const struct clue *clue)
{
	return clue->kind >= CLUE_NO_LISTENER && clue->kind <= CLUE_REJECT_OTHER;
}

/* Whether it is about the node itself. */
static inline bool clue_is_of_node(const struct clue *clue)
{
	return clue->kind <= CLUE_IN_RECOVERY && !clue->peer;
}

#endif
