/* SPDX-License-Identifier: GPL-2.0 */
/* Two QPs of one device, connected to each other, on which a rule is tried. */
#ifndef O2IB_RULES_LOOP_H
#define O2IB_RULES_LOOP_H

#include <rdma/ib_verbs.h>

#define LOOP_DEPTH	4
#define LOOP_HALF	(4 * PAGE_SIZE)

/* What loop_next() gives in place of a status. */
#define LOOP_NOTHING	(-1)

struct loop_options {
	bool shared;			/* the receiver has an SRQ */
	bool gaps;			/* the region is gap-capable */
	bool other_domain;		/* the region is not in the QPs' */
	bool small_cq;			/* the sender's holds one entry */
	u8 rnr_retries;
};

struct loop_end {
	struct ib_cq *cq;
	struct ib_qp *qp;
};

struct loop {
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_pd *other_pd;
	struct ib_srq *srq;
	struct ib_mr *mr;
	struct loop_end sender;
	struct loop_end receiver;
	unsigned long events;		/* a bit for each type that has come */
	struct ib_wc wc;		/* the last one */
	char seen[200];

	/* The source, whose byte n is n % 251; and behind it the sink, which starts as zeros. */
	u8 *bytes;
	u64 addr;
};

/* It says what it sees with loop_say(). */
struct rule {
	const char *name;
	void (*try)(struct loop *loop);
	struct loop_options options;
};

extern const struct rule rules[];

void loop_say(struct loop *loop, const char *words);
int loop_next(struct loop *loop, const struct loop_end *end);
bool loop_had(struct loop *loop, enum ib_event_type event);

#endif
