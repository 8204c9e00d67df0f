// SPDX-License-Identifier: GPL-2.0
/* The table of recent rejects. */
#include "view.h"

enum { PEER, WAY, REASON, TERMS, COUNT, AGE };

static const struct column columns[] = {
	[PEER]	 = { .title = "REJECTS", .key = "peer", .width = -23 },
	[WAY]	 = { .title = "WAY", .key = "way", .width = -8 },
	[REASON] = { .title = "REASON", .key = "reason", .width = -14 },
	[TERMS]	 = { .title = "OFFERED/ALLOWED", .width = -20 },
	[COUNT]	 = { .title = "COUNT", .key = "count", .width = 6 },
	[AGE]	 = { .title = "AGO", .key = "age", .width = 4 },
	{}
};

static struct text term(unsigned int value, bool hex)
{
	if (!value)
		return format_text("?");
	return hex ? format_text("%#x", value) : format_text("%u", value);
}

static struct text compare(const char *what, unsigned int offered, unsigned int allowed, bool hex)
{
	return format_text("%s %s/%s", what, term(offered, hex).s, term(allowed, hex).s);
}

struct text reject_terms(const struct top_reject_key *key)
{
	const struct o2ib_rec_terms *offered = &key->offered, *allowed = &key->allowed;

	if (key->reason == O2IB_REJ_MSG_QUEUE_SIZE || key->fault == O2IB_FAULT_DEPTH)
		return compare("depth", offered->depth, allowed->depth, false);
	if (key->reason == O2IB_REJ_RDMA_FRAGS || key->fault == O2IB_FAULT_FRAGS)
		return compare("frags", offered->frags, allowed->frags, false);
	if (key->reason == O2IB_REJ_CONN_UNCOMPAT || key->fault == O2IB_FAULT_VERSION)
		return compare("version", offered->version, allowed->version, true);
	if (key->fault == O2IB_FAULT_MSG_SIZE)
		return compare("size", offered->msg_size, allowed->msg_size, false);
	if (key->fault)
		return format_text("%s", o2ib_fault_name(key->fault));
	if (key->reason == O2IB_REJ_CM_OTHER)
		return format_text("CM status %d", key->cm_status);
	return format_text("-");
}

static struct cell reject_cell(const struct report *report, const void *row, int column)
{
	const struct reject_entry *reject = row;
	const struct top_reject_key *key = &reject->key;

	switch (column) {
	case PEER:
		return cell_nid(key->peer, STYLE_PLAIN);
	case WAY:
		return key->sent ? cell_name("sent", STYLE_SENT) :
				   cell_name("received", STYLE_RECEIVED);
	case REASON:
		return cell_name(o2ib_reject_name(key->reason), STYLE_WARNING);
	case TERMS:
		return cell_name(reject_terms(key).s, STYLE_PLAIN);
	case COUNT:
		return cell_count((double)reject->value.count, STYLE_PLAIN);
	default:
		return cell_number(format_age, report_age(report, reject), STYLE_PLAIN);
	}
}

static struct rows reject_rows(const struct report *report)
{
	const struct snapshot *now = report->now;

	return (struct rows) { now->rejects, now->reject_count, sizeof(*now->rejects) };
}

static int latest_first(const void *left, const void *right)
{
	const struct reject_entry *a = left, *b = right;

	return COMPARE(b->value.last_ns, a->value.last_ns);
}

static __u64 id_of(const void *row)
{
	return id_of_bytes(&((const struct reject_entry *)row)->key, sizeof(struct top_reject_key));
}

static __u64 peer_of(const void *row)
{
	return ((const struct reject_entry *)row)->key.peer;
}

static const char *rejects_problem(const struct report *report)
{
	return *report->without_bpf.s ? "not counted without BPF; see the view 'errors'" : NULL;
}

const struct table rejects_table = {
	.columns = columns,
	.rows = reject_rows,
	.cell = reject_cell,
	.order = latest_first,
	.id = id_of,
	.empty = "none",
	.problem = rejects_problem,
	.peer = peer_of,
};
