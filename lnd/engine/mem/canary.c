// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "buffer.h"
#include "canary.h"

static struct o2ib_buf head_of(const struct o2ib_buf *sink)
{
	return (struct o2ib_buf) {
		sink->vec, sink->nvec, sink->offset, min_t(u32, sink->len, sizeof(u64))
	};
}

void o2ib_canary_plant(struct o2ib_canary *canary, const struct o2ib_buf *sink)
{
	struct o2ib_buf head = head_of(sink);

	if (!o2ib_buf_is_host(sink) || o2ib_buf_read(&head, canary->saved))
		return;
	canary->value = get_random_u64();
	canary->planted = !o2ib_buf_write(&head, &canary->value);
}

/*
 * Put back what the reply has not replaced. Returns whether the @claimed bytes
 * can be believed, which a short reply cannot where there was no canary.
 */
bool o2ib_canary_lift(struct o2ib_canary *canary, const struct o2ib_buf *sink, u32 claimed)
{
	struct o2ib_buf head = head_of(sink);
	u32 written = min(claimed, head.len);
	u8 found[sizeof(u64)];
	bool lost;

	if (claimed == sink->len)
		return true;
	if (!canary->planted)
		return !claimed;

	o2ib_buf_read(&head, found);
	lost = written && !memcmp(found, &canary->value, written);
	if (!lost)
		memcpy(canary->saved, found, written);
	o2ib_buf_write(&head, canary->saved);
	return !lost;
}
