// SPDX-License-Identifier: GPL-2.0
/* The flight recorder: a probe on each event worth keeping, which picks its ring. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/module.h>

#include "o2ib_events.h"
#include "rings.h"

#define KIB_MIN		64U
#define KIB_MAX		65536U

static unsigned int recorder_kib = 3584;
module_param(recorder_kib, uint, 0444);
MODULE_PARM_DESC(recorder_kib, "Size of the flight recorder, from 64 KiB to 64 MiB; 0 for none");

/* Of like events, the first RUN_KEPT are news until there is a pause of RUN_PAUSE. */
#define RUN_KEPT	4
#define RUN_PAUSE	(60UL * HZ)
#define RUN_BITS	12

/* With no lock: a lost update only moves an event from one ring to another. */
struct run {
	u32 last;			/* jiffies */
	u32 length;
};

static struct run runs[O2IB_RING_REPEATS][1 << RUN_BITS];

static bool run_is_long(struct run *run)
{
	u32 now = jiffies;
	u32 length = now - READ_ONCE(run->last) > RUN_PAUSE ? 0 : READ_ONCE(run->length);

	WRITE_ONCE(run->last, now);
	WRITE_ONCE(run->length, min_t(u32, length + 1, RUN_KEPT));
	return length >= RUN_KEPT;
}

/* Each key has two runs, so that sharing one with a noisy peer costs it nothing. */
static enum o2ib_ring ring_for(enum o2ib_ring ring, u32 key)
{
	bool one = run_is_long(&runs[ring][key & ((1 << RUN_BITS) - 1)]);
	bool other = run_is_long(&runs[ring][key >> (32 - RUN_BITS)]);

	return one && other ? O2IB_RING_REPEATS : ring;
}

/* Events are alike if their NIDs, devices and codes are. */
#define MIX(kind, name, member, ...)	MIX_##kind(rec->member),
#define MIX_CODE(value)			(key = jhash(&(value), sizeof(value), key))
#define MIX_NID				MIX_CODE
#define MIX_DEVICE			MIX_CODE
#define MIX_U32(value)			((void)(value))
#define MIX_U64				MIX_U32
#define MIX_X32				MIX_U32
#define MIX_S32				MIX_U32

#define AS_PROBE(number, event, record, home)						\
	static void record_##event(void *unused, O2IB_CALL_PROTO(record))		\
	{										\
		enum o2ib_ring ring = O2IB_RING_##home;					\
		u32 key = number;							\
											\
		BUILD_BUG_ON(sizeof(*rec) > O2IB_RECORD_MAX);				\
		if (ring < O2IB_RING_REPEATS)						\
			ring = ring_for(ring, (O2IB_FIELDS_##record(MIX) key));		\
		o2ib_rings_write(ring, number, rec, sizeof(*rec));			\
	}
O2IB_EVENTS(AS_PROBE)

#define AS_HOOK(number, event, record, ring) \
	{ &__tracepoint_##event, record_##event, O2IB_RING_##ring != O2IB_RING_NONE },

static const struct {
	struct tracepoint *tracepoint;
	void *probe;
	bool kept;
} hooks[] = { O2IB_EVENTS(AS_HOOK) };

static void stop(int attached)
{
	while (attached--)
		if (hooks[attached].kept)
			tracepoint_probe_unregister(hooks[attached].tracepoint, hooks[attached].probe,
						    NULL);
	tracepoint_synchronize_unregister();
	o2ib_rings_destroy();
}

int o2ib_recorder_start(void)
{
	int i, err;

	if (!recorder_kib)
		return 0;
	if (recorder_kib < KIB_MIN || recorder_kib > KIB_MAX) {
		pr_warn("recorder_kib=%u is outside its range, %u to %u; using the nearest\n",
			recorder_kib, KIB_MIN, KIB_MAX);
		recorder_kib = clamp(recorder_kib, KIB_MIN, KIB_MAX);
	}
	err = o2ib_rings_create((size_t)recorder_kib << 10);
	for (i = 0; i < ARRAY_SIZE(hooks) && !err; i++) {
		if (hooks[i].kept)
			err = tracepoint_probe_register(hooks[i].tracepoint, hooks[i].probe, NULL);
		if (err)
			stop(i);
	}
	return err;
}

void o2ib_recorder_stop(void)
{
	if (recorder_kib)
		stop(ARRAY_SIZE(hooks));
}
