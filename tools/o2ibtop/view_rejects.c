// SPDX-License-Identifier: GPL-2.0
/* The table of recent rejects. */
#include "view.h"

static const struct column columns[] = {
	{ "REJECTS", -NID_WIDTH },
	{ "WAY", -9 }, { "REASON", -15 }, { "OFFERED/ALLOWED", -21 },
	{ "COUNT", 6 }, { "AGO", 4 },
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

/* The one term that the reject was about, or else whatever is known. */
static struct text describe(const struct top_reject_key *key)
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

static void draw_reject(struct canvas *canvas, const struct report *report,
			const struct reject_entry *reject)
{
	const struct top_reject_key *key = &reject->key;
	const struct cell cells[] = {
		{ STYLE_PLAIN, format_nid(key->peer) },
		key->sent ? (struct cell) { STYLE_SENT, { "sent" } } :
			    (struct cell) { STYLE_RECEIVED, { "received" } },
		{ STYLE_WARNING, format_text("%s", o2ib_reject_name(key->reason)) },
		{ STYLE_PLAIN, describe(key) },
		{ STYLE_PLAIN, format_count(reject->value.count) },
		{ STYLE_PLAIN, format_age(report_age(report, reject)) },
	};

	canvas_row(canvas, columns, cells);
}

void view_rejects(struct canvas *canvas, const struct report *report, size_t rows)
{
	canvas_header(canvas, columns, rows, report->now->reject_count);
	for (size_t i = 0; i < rows; i++)
		draw_reject(canvas, report, &report->now->rejects[i]);
	if (!rows)
		canvas_line(canvas, STYLE_QUIET, "none");
}
