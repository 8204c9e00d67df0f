/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of o2ibctl why share. */
#ifndef O2IBCTL_WHY_H
#define O2IBCTL_WHY_H

#include "common/driver.h"
#include "common/recorder/recording.h"
#include "common/sysfs.h"
#include "diagnosis/verdict.h"

/* A clue, and where it came from. The clue is first, so a pointer to it is one to its fact. */
struct fact {
	struct clue clue;
	struct json_object *event;	/* NULL if it was not recorded */
	bool live;			/* it is so at this moment */
	bool implied;			/* another fact's text says it too */
};

/* The driver's rows at one moment. */
struct sample {
	struct driver_table ifaces, peers, conns, pools;
};

/* A port that serves the peer, before and after the pause between two samples. */
struct port_watch {
	struct driver_row iface;
	struct port_counters before, after;
};

struct inquiry {
	__u64 peer;
	double now;			/* as a time of day, like the facts' times */
	double since;			/* facts before this are left out */
	struct fact *facts;
	size_t count;

	struct recording recording;
	int recorder_error;		/* 0 if it was read */
	int driver_error;
	bool from_file;
	bool from_counters;		/* the recorder gave nothing, and they stand in */
	struct sample before, after;
	struct port_watch *ports;
	size_t port_count;
};

#define EARLIER_MAX 3

struct finding {
	struct verdict verdict;
	size_t from;			/* the first fact that it rests on */
	double last;			/* when the last trouble was */
	bool live;
};

struct answer {
	__u64 local;			/* the interface that it is about, if any */
	bool known;			/* there is some trace of the peer */
	struct finding latest;
	struct finding earlier[EARLIER_MAX];
	size_t earlier_count;
	const char *remark;		/* what else went into the verdict */
};

/* One line of evidence. */
struct exhibit {
	const struct fact *fact;	/* the first of its like */
	__u64 count;
	double last;
};

/* facts.c */
struct fact *why_add(struct inquiry *inquiry, struct clue clue, const char *format, ...)
	PRINTF_LIKE(3, 4);
void why_read_recording(struct inquiry *inquiry);
void why_sort(struct inquiry *inquiry);
bool why_has_peer_facts(const struct inquiry *inquiry);

/* live.c */
void why_sample(struct inquiry *inquiry);
void why_read_samples(struct inquiry *inquiry);
/* The sum of a counter over this node's interfaces, for the peer. */
__u64 why_counter(const struct inquiry *inquiry, enum o2ib_counter counter);
/* The row after @row, or the first, that is of @peer. For peers and connections. */
const struct driver_row *why_next_row(const struct driver_table *table, __u64 peer,
				      const struct driver_row *row);

/* counters.c */
void why_read_counters(struct inquiry *inquiry);

/* judge.c */
struct answer why_judge(struct inquiry *inquiry);

/* evidence.c. The caller frees the list. */
struct exhibit *why_evidence(const struct inquiry *inquiry, const struct answer *answer,
			     size_t *count);
/* What could not be read, as a sentence; NULL if all could. */
const char *why_limits(const struct inquiry *inquiry);

/* text.c and json.c */
void why_print_text(const struct inquiry *inquiry, const struct answer *answer);
void why_print_json(const struct inquiry *inquiry, const struct answer *answer);

#endif
