// SPDX-License-Identifier: GPL-2.0
/* What bears on a verdict from outside its clues: a peer's log that goes on, and bundles. */
#include <math.h>

#include "diagnosis/slow.h"
#include "episodes.h"
#include "timeline.h"

#define STREAMS_SOUGHT	8
#define ENTRIES_SOUGHT	32
/* A line of the peer's says something of the trouble for so long after its last sign. */
#define AFTER_SECONDS	60

/* The first line of @stream after the first error, if its node was in the same life then. */
static const struct entry *sign_of_life(const struct episode *episode, const struct stream *stream)
{
	const struct entry *last = list_last(&episode->entries), *entry, *sign = NULL;
	double from = episode->first->clue.time;
	size_t index = entries_first_from(&stream->entries, from - AFTER_SECONDS);
	size_t after = entries_first_from(&stream->entries, from + SLACK);

	if (after > index + ENTRIES_SOUGHT)
		index = after - ENTRIES_SOUGHT;
	for (; index < after + ENTRIES_SOUGHT && (entry = list_at(&stream->entries, index)) &&
	       entry->clue.time <= last->clue.time + AFTER_SECONDS; index++) {
		if (timeline_number(entry) != timeline_number(episode->first) ||
		    entry->clue.kind == CLUE_STARTED || entry->clue.kind == CLUE_CRASH ||
		    entry->role == ROLE_PROBE)
			return NULL;
		if (index >= after && !sign)
			sign = entry;
	}
	return sign;
}

/* The node that did not see the first error, if there is evidence from it. */
static const struct node *other_node(const struct episode *episode)
{
	return episode->ends[episode->first->stream->node == episode->ends[0].node].node;
}

static void hear_silent_end(struct episode *episode)
{
	const struct node *node = other_node(episode);
	const struct stream *stream;

	if (!node || !verdict_names(&episode->verdict, CAUSE_UNREACHABLE))
		return;
	for_each(stream, &node->streams)
		if (stream_at < STREAMS_SOUGHT && !episode->alive)
			episode->alive = sign_of_life(episode, stream);
	if (!episode->alive)
		return;
	verdict_rule_out(&episode->verdict, CAUSE_RESTARTED);
	/* Its adapter took the message, and it did not die then. */
	if (verdict_causes(&episode->verdict) == (FITS(PEER_STALLED) | FITS(UNREACHABLE)))
		verdict_rule_out(&episode->verdict, CAUSE_UNREACHABLE);
}

static const struct input *bundle_at(const struct episode *episode, int end)
{
	return episode->ends[end].node ? episode->ends[end].node->bundle : NULL;
}

static void find_path_mtus(struct episode *episode, const struct list *story)
{
	const struct entry *entry;

	for_each(entry, story) {
		if (!entry->clue.mtu)
			continue;
		if (timeline_compare(entry, episode->first) <= 0 || !episode->mtu_before)
			episode->mtu_before = entry->clue.mtu;
		else if (entry->clue.kind == CLUE_OPENED)
			episode->mtu_after = entry->clue.mtu;
	}
}

static void weigh_mtus(struct episode *episode)
{
	bool fell = episode->mtu_after && episode->mtu_after < episode->mtu_before;
	bool low[2];

	for (int end = 0; end < 2; end++)
		low[end] = bundle_at(episode, end) && bundle_at(episode, end)->mtu &&
			   bundle_at(episode, end)->mtu < episode->mtu_before;
	/* Otherwise the MTU may have been lowered long after the trouble. */
	if (!(fell || ((low[0] || low[1]) && !episode->verdict.recovered)) ||
	    !(verdict_causes(&episode->verdict) & (LIKE_MTU | FITS(MTU))) ||
	    (episode->verdict.mtu_before && episode->verdict.suspect))
		return;
	verdict_set_causes(&episode->verdict, FITS(MTU));
	episode->verdict.suspect = low[0] != low[1] ? end_key(&episode->ends[low[1]]) : 0;
}

/* Whether the recorder of @node would have had an error at the time of @first. */
static bool was_recording(const struct node *node, const struct entry *first)
{
	const struct stream *stream;

	for_each(stream, &node->streams) {
		const struct entry *oldest = list_at(&stream->entries, 0);

		if (stream->kind != STAMP_RECORDER || stream_at == STREAMS_SOUGHT)
			break;
		if (oldest && !stream->input->overwritten[O2IB_RING_ERRORS] &&
		    !timeline_number(first) && oldest->clue.time < first->clue.time &&
		    stream->input->taken + stream->offset > first->clue.time)
			return true;
	}
	return false;
}

static bool was_slow(const struct episode *episode, const struct list *story)
{
	const struct entry *entry;

	for_each(entry, story)
		if (clue_is_slow(&entry->clue) &&
		    fabs(entry->clue.time - episode->first->clue.time) <= AFTER_SECONDS)
			return true;
	return false;
}

/* The ports count for all peers and all times, so alone they add a cause and decide nothing. */
static void weigh_losses(struct episode *episode, const struct list *story)
{
	const struct node *other = other_node(episode);
	__u64 causes = verdict_causes(&episode->verdict), before = causes;
	int lossy = 0;

	for (int end = 0; end < 2; end++)
		lossy += bundle_at(episode, end) && bundle_at(episode, end)->port_losses;
	if (causes & FITS(PEER_ERROR) && other && was_recording(other, episode->first))
		causes = was_slow(episode, story) ? FITS(PACKET_LOSS) : FITS(BROKE);
	if (lossy && causes & (FITS(LARGE_FRAMES) | FITS(PEER_ERROR) | FITS(BROKE)))
		causes |= FITS(PACKET_LOSS);
	if (causes == before)
		return;
	verdict_set_causes(&episode->verdict, causes);
	episode->verdict.suspect = 0;
}

/* Had the other end stood still, its recorder would say so, and that would be the verdict. */
static void hear_slow_end(struct episode *episode)
{
	const struct node *other = other_node(episode);

	if (other && clue_is_pace(&episode->first->clue) &&
	    episode->first->clue.kind != CLUE_LATE_ANSWERS && was_recording(other, episode->first))
		verdict_rule_out(&episode->verdict, CAUSE_PEER_SLOW);
}

void witnesses_hear(struct episode *episode, const struct list *story)
{
	if (!episode_is_pair(episode))
		return;
	hear_silent_end(episode);
	hear_slow_end(episode);
	find_path_mtus(episode, story);
	weigh_mtus(episode);
	weigh_losses(episode, story);
}
