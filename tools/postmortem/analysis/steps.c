// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "incidents.h"
#include "timeline.h"

static int by_time(const void *a, const void *b)
{
	return timeline_compare(((const struct step *)a)->first, ((const struct step *)b)->first);
}

size_t steps_of(const struct incident *incident, struct step steps[CLUE_KIND_COUNT])
{
	struct step kinds[CLUE_KIND_COUNT] = {};
	const struct episode *episode;
	const struct entry *entry;
	size_t count = 0;

	for_each(episode, &incident->episodes) {
		for_each(entry, &episode->entries) {
			struct step *step = &kinds[entry->clue.kind];

			if (!step->first || timeline_compare(entry, step->first) < 0)
				step->first = entry;
			/* What both ends saw happened once. */
			if (!entry->echo &&
			    (!entry->twin || entry->twin->clue.kind != entry->clue.kind ||
			     entry->twin->episode != episode ||
			     timeline_compare(entry, entry->twin) < 0))
				step->count += entry->clue.count;
		}
	}
	for (int kind = 0; kind < CLUE_KIND_COUNT; kind++)
		if (kinds[kind].first && kind < CLUE_WARNING)
			steps[count++] = kinds[kind];
	qsort(steps, count, sizeof(*steps), by_time);
	return count;
}
