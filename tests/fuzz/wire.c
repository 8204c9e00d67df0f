// SPDX-License-Identifier: GPL-2.0
/* A libFuzzer target: any bytes, as a message and as a reject, and all that then reads them. */
#include <assert.h>
#include <stdlib.h>

#include "lnd/proto/credits.h"
#include "lnd/proto/decode.h"
#include "lnd/proto/negotiate.h"
#include "lnd/proto/plan.h"

#define DEPTH	32

static void check_inside(const void *part, size_t size, const u8 *bytes, size_t len)
{
	assert(!part || ((const u8 *)part >= bytes && (const u8 *)part + size <= bytes + len));
}

/* The writer allocates by the two bounds, and must write exactly what was asked. */
static void check_writes(const struct o2ib_desc *desc, u32 sge)
{
	u32 len = min(desc->total, O2IB_PAYLOAD_MAX);
	struct o2ib_runs runs = { .desc = desc, .left = len };
	struct o2ib_cutter cutter = { .runs = runs, .sge = sge };
	u32 count = 0, segments = 0, cuts = 0, writes = 0, written = 0;
	struct o2ib_frag run;
	struct o2ib_cut cut;

	for (; o2ib_next_run(&runs, &run); count++)
		assert(run.addr + run.len - 1 >= run.addr);
	for (u32 at = 0; at < len; at += 1 << 16, segments++) {
		cutter.segment = (struct o2ib_frag) { at, min(len - at, 1U << 16) };
		for (; o2ib_next_cut(&cutter, &cut); cuts++) {
			assert(cut.from == written && cut.len);
			written += cut.len;
			writes += cut.starts_write;
		}
	}
	assert(written == len);
	assert(!len || (cuts <= o2ib_cuts_for(segments, count) &&
			writes <= o2ib_writes_for(segments, count, sge)));
}

static void check_round_trip(const struct o2ib_msg *msg)
{
	u8 bytes[O2IB_MSG_SIZE] ATTRIBUTE(aligned(8));
	u32 len = o2ib_encode(msg, bytes);
	struct o2ib_msg again;

	assert(len <= sizeof(bytes));
	if (msg->payload)
		memcpy(bytes + O2IB_PAYLOAD_AT, msg->payload, msg->payload_len);
	o2ib_seal(bytes, len);
	assert(!o2ib_decode(bytes, len, &again));
	assert(again.type == msg->type && again.credits == msg->credits &&
	       again.src.nid == msg->src.nid && again.dst.stamp == msg->dst.stamp &&
	       again.terms.depth == msg->terms.depth && again.cookie == msg->cookie &&
	       again.status == msg->status && again.payload_len == msg->payload_len &&
	       again.desc.key == msg->desc.key && again.desc.total == msg->desc.total);
}

/* The connection's tables are sized by these. */
static void check_terms(const struct o2ib_terms *terms)
{
	assert(terms->depth >= O2IB_DEPTH_MIN && terms->depth <= DEPTH);
	assert(terms->frags && terms->frags <= O2IB_FRAGS_MAX && terms->msg_size <= O2IB_MSG_SIZE);
}

static void as_message(const u8 *bytes, size_t len)
{
	struct o2ib_terms offered = o2ib_terms_for(O2IB_VERSION, DEPTH);
	struct o2ib_reject rej;
	struct o2ib_msg msg;

	if (o2ib_decode(bytes, len, &msg))
		return;
	check_inside(msg.header, O2IB_LNET_HEADER_SIZE, bytes, len);
	check_inside(msg.payload, msg.payload_len, bytes, len);
	check_inside(msg.desc.frags, (size_t)msg.desc.nfrags * O2IB_FRAG_SIZE, bytes, len);
	check_round_trip(&msg);
	if (msg.desc.frags)
		check_writes(&msg.desc, 1 + msg.credits % 16);
	if (!o2ib_judge_request(&msg, 1, DEPTH, &rej).reason ||
	    !o2ib_judge_ack(&msg, &offered, &msg.dst))
		check_terms(&msg.terms);
}

/* The receive path's shorter way must agree with o2ib_decode(), whatever was in @plain before. */
static void as_plain_message(const u8 *bytes, size_t len)
{
	struct o2ib_msg msg, plain;
	enum o2ib_fault fault = o2ib_decode(bytes, len, &msg);
	struct o2ib_end other = { msg.src.nid, ~msg.src.stamp };
	u8 type = o2ib_plain_type(bytes, len, &msg.src, &msg.dst);

	assert(!o2ib_plain_type(bytes, len, &other, &msg.dst));
	assert(!o2ib_plain_type(bytes, len, &msg.src, &(struct o2ib_end) { ~msg.dst.nid, msg.dst.stamp }));
	if (!fixed_length(type) || msg.src.nid == O2IB_NID_ANY)
		return;
	memset(&plain, 0x5a, sizeof(plain));
	assert(o2ib_decode_plain(bytes, type, &plain) == fault);
	assert(plain.type == msg.type && plain.credits == msg.credits && plain.src.nid == msg.src.nid);
	if (fault)
		return;
	assert(!msg.header || plain.header == msg.header);
	assert(!msg.payload || (plain.payload == msg.payload && plain.payload_len == msg.payload_len));
	assert(!msg.cookie || plain.cookie == msg.cookie);
	assert(!msg.sink_cookie || plain.sink_cookie == msg.sink_cookie);
	assert(!msg.status || plain.status == msg.status);
	assert(!msg.desc.frags ||
	       (plain.desc.frags == msg.desc.frags && plain.desc.nfrags == msg.desc.nfrags &&
		plain.desc.key == msg.desc.key && plain.desc.total == msg.desc.total &&
		!plain.desc.swabbed));
}

static void as_reject(const u8 *bytes, size_t len)
{
	struct o2ib_offer offer = { .terms = o2ib_terms_for(O2IB_VERSION, DEPTH), .stamp = 1 };
	struct o2ib_reject rej;

	o2ib_reject_decode(bytes, len, &rej);
	if (o2ib_offer_amend(&offer, &rej, DEPTH))
		check_terms(&offer.terms);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t len)
{
	if (len <= O2IB_MSG_SIZE) {
		as_message(bytes, len);
		as_plain_message(bytes, len);
		as_reject(bytes, len);
	}
	return 0;
}
