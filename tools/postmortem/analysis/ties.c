// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "clocks.h"
#include "common/cli.h"

/* These keep the work linear: events tried of one run, and runs that another is held against. */
#define SAMPLES		16
#define VOTES_PER_RUN	65536
#define RIVALS		8
#define RIVALS_SOUGHT	64

/* Only a clear majority moves a time of day further. */
#define PLAUSIBLE_SECONDS	30
#define ONE_BOOT_SECONDS	120
#define ERROR_MIN		0.005

/* The marks of one key, side and stream, in order of time. */
struct run {
	const struct mark *marks;
	size_t count;
};

/* Each pairing of events between two streams votes for a difference between their clocks. */
struct ballot {
	struct stream *a, *b;
	double *votes;
	size_t count, room;
	size_t tried;		/* events that looked for their like */
};

struct poll {
	struct table by_streams;
	struct list ballots;
};

static int by_key_and_stream(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->side, b->side) ?:
	       COMPARE(a->entry->stream->rank, b->entry->stream->rank) ?:
	       COMPARE(a->entry->logged, b->entry->logged);
}

static struct stream *stream_of(const struct run *run)
{
	return run->marks->entry->stream;
}

static struct ballot *ballot_for(struct poll *poll, struct stream *a, struct stream *b)
{
	void **slot = table_slot(&poll->by_streams, hash_number(a->rank, b->rank));
	struct ballot *ballot = *slot;

	if (!ballot) {
		ballot = list_new(&poll->ballots, sizeof(*ballot));
		ballot->a = a;
		ballot->b = b;
		*slot = ballot;
	}
	return ballot;
}

static void vote(struct ballot *ballot, double ahead)
{
	if (ballot->count == ballot->room) {
		ballot->room = 2 * ballot->room + 4;
		ballot->votes = cli_need(reallocarray(ballot->votes, ballot->room, sizeof(ahead)));
	}
	ballot->votes[ballot->count++] = ahead;
}

/* Some events of the shorter run against all of the longer, with a burst counted once. */
static void vote_runs(struct poll *poll, const struct run *one, const struct run *other)
{
	const struct run *few = one->count <= other->count ? one : other;
	const struct run *many = few == one ? other : one;
	bool few_first = stream_of(few)->rank < stream_of(many)->rank;
	struct ballot *ballot = ballot_for(poll, stream_of(few_first ? few : many),
					   stream_of(few_first ? many : few));
	double tolerance = marks_tolerance(ballot->a, ballot->b), sampled = -INFINITY;
	size_t samples = many->count * SAMPLES > VOTES_PER_RUN ? 3 : SAMPLES;

	samples = samples < few->count ? samples : few->count;
	for (size_t i = 0; i < samples; i++) {
		const struct mark *mark = &few->marks[i ? i * (few->count - 1) / (samples - 1) : 0];
		double last = -INFINITY;

		if (!mark->prompt || mark->entry->logged - sampled <= tolerance)
			continue;
		sampled = mark->entry->logged;
		ballot->tried++;
		for (size_t j = 0; j < many->count; j++) {
			double time = many->marks[j].entry->logged;

			if (!many->marks[j].prompt || time - last <= tolerance)
				continue;
			vote(ballot, few_first ? sampled - time : time - sampled);
			last = time;
		}
	}
}

static bool are_comparable(const struct run *one, const struct run *other)
{
	const struct stream *a = stream_of(one), *b = stream_of(other);

	if (one->marks->side != SIDE_SAME_NODE)
		return one->marks->side != other->marks->side && a->node != b->node;
	/* Two such streams of a node are by the same clock. */
	return !stamp_is_of_day(a->kind) || (a->kind != b->kind && b->kind > STAMP_ZONED);
}

static void count_votes(const struct marks *marks, struct poll *poll)
{
	struct run earlier[RIVALS_SOUGHT];
	size_t kept = 0;

	for (size_t at = 0; at < marks->count;) {
		struct run run = { .marks = &marks->items[at] };

		for (; at < marks->count && marks->items[at].key == run.marks->key &&
		       marks->items[at].side == run.marks->side &&
		       marks->items[at].entry->stream == stream_of(&run); at++)
			run.count++;
		if (kept && earlier[0].marks->key != run.marks->key)
			kept = 0;
		for (size_t i = 0, rivals = 0; i < kept && rivals < RIVALS; i++) {
			if (are_comparable(&earlier[i], &run)) {
				vote_runs(poll, &earlier[i], &run);
				rivals++;
			}
		}
		if (kept < RIVALS_SOUGHT)
			earlier[kept++] = run;
	}
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The most votes that agree, of those not between @low and @high; of equals, the nearest to 0. */
static struct tie tally(const struct ballot *ballot, double low, double high)
{
	double tolerance = marks_tolerance(ballot->a, ballot->b);
	struct tie best = { .a = ballot->a, .b = ballot->b };
	const double *votes = ballot->votes;

	for (size_t first = 0, end = 0; first < ballot->count; first++) {
		double middle;

		while (end < ballot->count && votes[end] - votes[first] <= tolerance)
			end++;
		middle = (votes[(first + end - 1) / 2] + votes[(first + end) / 2]) / 2;
		if ((middle >= low && middle <= high) || end - first < best.pairs ||
		    (end - first == best.pairs && fabs(middle) >= fabs(best.ahead)))
			continue;
		best.pairs = end - first;
		best.ahead = middle;
		best.error = best.pairs > 1 ? fmax(votes[end - 1] - votes[first], ERROR_MIN) :
					      tolerance;
	}
	if (ballot->a->coarse || ballot->b->coarse)
		best.error = fmax(best.error, 1);
	return best;
}

static double span(const struct stream *stream)
{
	const struct entry *first = stream->entries.items[0], *last = list_last(&stream->entries);

	return last->logged - first->logged;
}

/* Like events recur, so that a fit may be of different occurrences. @rival is the next best. */
static bool is_credible(const struct tie *tie, const struct tie *rival)
{
	const struct stream *a = tie->a, *b = tie->b;
	bool measured = tie->fit == FIT_MEASURED;

	if (a->node != b->node)
		return !stamp_is_of_day(b->kind) || fabs(tie->ahead) <= PLAUSIBLE_SECONDS ||
		       (measured && tie->pairs >= 2 * rival->pairs);
	if (a->kind == STAMP_UPTIME)
		return fabs(tie->ahead) < ERROR_MIN;
	if (stamp_is_of_day(b->kind))
		return measured;
	/* One line, such as "Added LNI", may be of another boot. */
	return tie->pairs > 1 || (!rival->pairs && span(b) <= ONE_BOOT_SECONDS);
}

/* Returns a tie of no pairs if the votes show nothing. */
static struct tie decide(struct ballot *ballot)
{
	double apart = 2 * marks_tolerance(ballot->a, ballot->b);
	struct tie tie, rival;

	qsort(ballot->votes, ballot->count, sizeof(*ballot->votes), ascending);
	tie = tally(ballot, INFINITY, INFINITY);
	rival = tally(ballot, tie.ahead - apart, tie.ahead + apart);
	if (tie.pairs > 1 && tie.pairs > rival.pairs && 3 * tie.pairs >= ballot->tried) {
		tie.fit = FIT_MEASURED;
	} else {
		/* Then a time of day may have been right as it was, and an uptime fit elsewhere. */
		tie.fit = FIT_ESTIMATED;
		if (stamp_is_of_day(ballot->b->kind))
			tie.error = fmax(tie.error, fabs(tie.ahead));
		else if (rival.pairs == tie.pairs)
			tie.error = fmax(tie.error, fabs(rival.ahead - tie.ahead));
	}
	return is_credible(&tie, &rival) ? tie : (struct tie) {};
}

void ties_find(struct marks *marks, struct list *ties)
{
	struct poll poll = {};
	struct ballot *ballot;

	if (marks->count)
		qsort(marks->items, marks->count, sizeof(*marks->items), by_key_and_stream);
	count_votes(marks, &poll);
	for_each(ballot, &poll.ballots) {
		struct tie tie = ballot->count ? decide(ballot) : (struct tie) {};

		if (tie.pairs)
			*(struct tie *)list_new(ties, sizeof(tie)) = tie;
		free(ballot->votes);
		free(ballot);
	}
	list_clear(&poll.ballots);
	table_clear(&poll.by_streams);
}
