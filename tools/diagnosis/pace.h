/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the driver's pace for a peer means. o2ibtop has nothing else of this folder, so all
 * is inline.
 */
#ifndef DIAGNOSIS_PACE_H
#define DIAGNOSIS_PACE_H

#include "common/driver.h"
#include "common/format.h"
#include "o2ib_names.h"
#include "silence.h"

/* With no new sign for so many seconds, it is not known to be going on. */
#define PACE_CURRENT	30.0
/* At a bad pace messages grow old. They are stuck only once the peer is silent for this long. */
#define PACE_SILENT	3.0
/* As the driver's stall. A software adapter that is this late may be short of a CPU. */
#define PACE_STALL	0.4

/* From a peer's row or from an event. Times are in seconds, and 0 if not known. */
struct pace {
	enum o2ib_pace pace;
	double age;
	double ack, usual, longest;
	__u64 stalls;
	bool alone, software;
};

static inline double pace_seconds(const struct driver_row *peer, int value)
{
	return peer->values[value] == O2IB_UNKNOWN ? 0 : (double)peer->values[value] / NSEC_PER_SEC;
}

/* No pace, or one of a newer driver, passes for steady and untimed. */
static inline struct pace pace_of_row(const struct driver_row *peer)
{
	if (peer->values[O2IB_PEER_PACE] > O2IB_PACE_STARVED)
		return (struct pace) {};
	return (struct pace) {
		.pace = peer->values[O2IB_PEER_PACE],
		.age = pace_seconds(peer, O2IB_PEER_PACE_AGE),
		.ack = pace_seconds(peer, O2IB_PEER_ACK),
		.usual = pace_seconds(peer, O2IB_PEER_USUAL_ACK),
		.longest = pace_seconds(peer, O2IB_PEER_LONGEST_STALL),
		.stalls = peer->values[O2IB_PEER_STALLS],
		.alone = peer->values[O2IB_PEER_ALONE] == 1,
		.software = peer->values[O2IB_PEER_SOFTWARE] == 1,
	};
}

static inline bool pace_is_trouble(const struct pace *pace)
{
	return pace->pace != O2IB_PACE_STEADY && pace->age <= PACE_CURRENT;
}

/* The causes that fit, by what one end sees. */
static inline __u64 pace_causes(const struct pace *pace)
{
	switch (pace->pace) {
	case O2IB_PACE_STARVED:
		return FITS(STARVED);
	case O2IB_PACE_SLOW:
		return FITS(SLOW_PATH) |
		       (pace->software && pace->ack >= PACE_STALL ? FITS(PEER_SLOW) : 0);
	case O2IB_PACE_STALLING:
		return FITS(PACKET_LOSS) | FITS(CONGESTION) | (pace->software ? FITS(PEER_SLOW) : 0);
	case O2IB_PACE_LATE_ANSWERS:
		return FITS(PACKET_LOSS) | FITS(PEER_SLOW);
	default:
		return 0;
	}
}

/* The figures, in at most 52 characters. */
static inline struct text pace_figures(const struct pace *pace)
{
	static const char *const who[] = {
		[O2IB_PACE_LATE_ANSWERS] = "its answers", [O2IB_PACE_STALLING] = "sends to it",
		[O2IB_PACE_STARVED] = "this node",
	};

	if (pace->pace != O2IB_PACE_STEADY && pace->pace != O2IB_PACE_SLOW)
		return format_text("%s stalled %s times, for up to %s", who[pace->pace],
				   format_count(pace->stalls).s, format_duration(pace->longest).s);
	if (!pace->ack)
		return format_text("acknowledgements %s", pace->pace ? "are late" : "are not timed");
	if (!pace->usual)
		return format_text("acknowledged in %s from the start",
				   format_duration(pace->ack).s);
	return format_text("acknowledged in %s, usually %s", format_duration(pace->ack).s,
			   format_duration(pace->usual).s);
}

#endif
