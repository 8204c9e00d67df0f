// SPDX-License-Identifier: GPL-2.0
/* The answer of o2ibctl why, for a person. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/hosts.h"
#include "why.h"

#define WIDTH	79
#define MARGIN	12

/* Prints a paragraph beside its label, broken at spaces. */
static PRINTF_LIKE(2, 3) void say(const char *label, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = string_of_list(format, args);
	va_end(args);
	print_folded(stdout, format_text("%-*s", MARGIN, label).s, MARGIN, WIDTH, text);
	free(text);
}

struct text why_name(__u64 nid)
{
	const char *host = host_name(nid);

	return host ? format_text("%s (%.40s)", format_nid(nid).s, host) : format_nid(nid);
}

struct text why_node_name(const struct inquiry *inquiry)
{
	struct text name = {};

	if (inquiry->from_file)
		return format_text("%s", inquiry->recording.host);
	gethostname(name.s, sizeof(name.s) - 1);
	make_printable(name.s);
	return name;
}

struct text why_time_since(const struct inquiry *inquiry, double time)
{
	return format_text("%s ago", format_age(time < inquiry->now ? inquiry->now - time : 0).s);
}

struct text why_cause_names(const struct verdict *verdict)
{
	struct text names = {};

	for (size_t i = 0; i < verdict->count; i++)
		names = format_text("%s%s%s", names.s, i ? " or " : "", verdict->causes[i]->name);
	return names;
}

static void print_status(const struct inquiry *inquiry, const struct finding *finding)
{
	if (finding->live)
		say("Status:", "It is going on now.");
	else
		say("Status:", "Last seen %s. %s", why_time_since(inquiry, finding->last).s,
		    finding->verdict.recovered ? "The peer has recovered: it has answered since." :
		    finding->verdict.causes[0]->harmless ? "Nothing has gone wrong since." :
		    "Nothing since shows that it is over.");
}

static void print_verdict(const struct inquiry *inquiry, const struct answer *answer)
{
	const struct verdict *verdict = &answer->latest.verdict;
	const struct cause *cause = verdict->causes[0];

	if (verdict->count == 1) {
		say("Verdict:", "%s%s. %s", cause->name, cause->harmless ? " (harmless)" : "",
		    cause->meaning);
	} else {
		say("Verdict:", "The evidence does not decide. It fits each of these:");
		for (size_t i = 0; i < verdict->count; i++)
			say("", "- %s. %s", verdict->causes[i]->name, verdict->causes[i]->meaning);
	}
	if (answer->remark)
		say("", "%s", answer->remark);
	if (verdict->mtu_before)
		say("", "It went from %u to %u.", verdict->mtu_before, verdict->mtu_after);
	if (verdict->suspect && !cause->harmless)
		say("Look at:", "%s (%s)", format_nid(verdict->suspect).s,
		    verdict->suspect == inquiry->peer ? "the peer" : "this node");
	print_status(inquiry, &answer->latest);
}

static void print_next_step(const struct verdict *verdict)
{
	if (verdict->count == 1) {
		say("Next step:", "%s", verdict->causes[0]->next_step);
		return;
	}
	say("Next step:", "%s", verdict_how_to_decide(verdict));
	for (size_t i = 0; i < verdict->count; i++)
		say("", "- For %s: %s", verdict->causes[i]->name, verdict->causes[i]->next_step);
}

static void print_unknown(const struct inquiry *inquiry)
{
	const struct driver_table *peers = &inquiry->after.peers;

	say("Verdict:", "This peer is unknown: there is no trace of any dealings with it.");
	for (size_t i = 0; i < peers->count; i++) {
		__u64 nid = peers->rows[i].values[O2IB_PEER_NID];

		if ((__u32)nid == (__u32)inquiry->peer) {
			say("Next step:", "That address is known as %s; ask about that.",
			    format_nid(nid).s);
			return;
		}
	}
	say("Next step:",
	    "Check the NID against 'o2ibctl peers', or send it something with 'lnetctl ping' and ask again.");
}

static void print_evidence(const struct inquiry *inquiry, const struct answer *answer)
{
	size_t count;
	struct exhibit *list = why_evidence(inquiry, answer, &count);

	if (count)
		puts("\nEvidence (* is the first cause):");
	for (size_t i = 0; i < count; i++) {
		const struct fact *fact = list[i].fact;
		bool first = &fact->clue == answer->latest.verdict.first;
		struct text label = format_text("%c %8s", first ? '*' : ' ', fact->live ? "now" :
						why_time_since(inquiry, fact->clue.time).s);
		struct text repeats = format_text(" [%llu like this, the last %s]", list[i].count,
						  why_time_since(inquiry, list[i].last).s);

		say(label.s, "%s%s", fact->clue.text, list[i].count > 1 ? repeats.s : "");
	}
	free(list);
}

static void print_counters(const struct inquiry *inquiry)
{
	const struct driver_row *row = NULL;
	__u64 open = 0, mtu = O2IB_UNKNOWN;

	while ((row = why_next_row(&inquiry->after.conns, inquiry->peer, row))) {
		if (row->values[O2IB_CONN_STATE] == O2IB_STATE_OPEN) {
			open++;
			mtu = row->values[O2IB_CONN_MTU];
		}
	}
	say("Peer:", "connections open: %llu%s; ever opened: %llu, lost: %llu; attempts failed: %llu; messages failed: %llu",
	    open, mtu == O2IB_UNKNOWN ? "" : format_text(" (path MTU %llu)", mtu).s,
	    why_counter(inquiry, O2IB_COUNT_CONNECTIONS), why_counter(inquiry, O2IB_COUNT_LOST),
	    why_counter(inquiry, O2IB_COUNT_FAILED_ATTEMPTS),
	    why_counter(inquiry, O2IB_COUNT_FAILED));
	if (!why_counter(inquiry, O2IB_COUNT_CONNECTIONS))
		return;
	say("Sends:", "up to %u bytes: %llu acknowledged, %llu out of retries", O2IB_SMALL_FRAME,
	    why_counter(inquiry, O2IB_COUNT_ACKED_SMALL),
	    why_counter(inquiry, O2IB_COUNT_UNACKED_SMALL));
	say("", "larger: %llu acknowledged, %llu out of retries",
	    why_counter(inquiry, O2IB_COUNT_ACKED_LARGE),
	    why_counter(inquiry, O2IB_COUNT_UNACKED_LARGE));
	say("", "receiver not ready: %llu; timeouts: %llu", why_counter(inquiry, O2IB_COUNT_NOT_READY),
	    why_counter(inquiry, O2IB_COUNT_TIMEOUTS));
}

static void print_port(const struct port_watch *port)
{
	const char *label = "Port:";

	for (size_t i = 0; i < port->after.count && port->after.count == port->before.count; i++) {
		const struct port_counter *counter = &port->after.list[i];

		if (counter->value <= port->before.list[i].value)
			continue;
		say(label, "%s: %s (%s) rose by %llu in a second, for all peers", port->iface.device,
		    counter->name, port_meaning_name(counter->meaning),
		    counter->value - port->before.list[i].value);
		label = "";
	}
}

static void print_timing(const struct inquiry *inquiry, __u64 local)
{
	const struct crowd *crowd = why_crowd_of(inquiry, local);
	struct pace pace = why_pace(inquiry, local);

	if (!pace.pace && !pace.ack) {
		if (inquiry->paced && why_next_row(&inquiry->after.conns, inquiry->peer, NULL))
			say("Timing:", "none: too little is sent, or all of it is behind bulk data. A slow path would show on the peer.");
		return;
	}
	say("Timing:", "%s%s", pace_figures(&pace).s, pace.age <= PACE_CURRENT ? "" :
	    format_text(", as of %s ago", format_age(pace.age).s).s);
	if (crowd->well + crowd->slow > 1)
		say("", "this interface's peers: %zu slow, %zu well%s", crowd->slow, crowd->well,
		    crowd->well ? format_text(" (median %s)",
					      format_duration(crowd->median_ack).s).s : "");
}

static void print_lustre(const struct inquiry *inquiry, const struct answer *answer)
{
	struct credit_advice credits = why_credits(inquiry, answer);
	struct eviction eviction = why_eviction(inquiry);

	if (credits.text)
		say("Credits:", "%s", credits.text);
	if (eviction.line)
		say("Eviction:", "%s%s: %s", why_time_since(inquiry, eviction.time).s,
		    eviction.count > 1 ? format_text(", the last of %u", eviction.count).s : "",
		    eviction.line);
	free(credits.text);
	free(eviction.line);
}

static void print_background(const struct inquiry *inquiry, const struct answer *answer)
{
	bool counted = why_next_row(&inquiry->after.peers, inquiry->peer, NULL);

	if (counted || answer->earlier_count || why_limits(inquiry))
		putchar('\n');
	if (counted) {
		print_counters(inquiry);
		print_timing(inquiry, answer->local);
	}
	print_lustre(inquiry, answer);
	for (size_t i = 0; counted && i < inquiry->port_count; i++)
		print_port(&inquiry->ports[i]);
	for (size_t i = 0; i < answer->earlier_count; i++)
		say(i ? "" : "Earlier:", "%s, until %s",
		    why_cause_names(&answer->earlier[i].verdict).s,
		    why_time_since(inquiry, answer->earlier[i].last).s);
	if (why_limits(inquiry))
		say("Note:", "%s", why_limits(inquiry));
}

void why_print_text(const struct inquiry *inquiry, const struct answer *answer)
{
	printf("%s, as seen from %s\n\n", why_name(inquiry->peer).s,
	       answer->local ? format_nid(answer->local).s : "this node");
	if (answer->latest.verdict.count) {
		print_verdict(inquiry, answer);
		print_next_step(&answer->latest.verdict);
		print_evidence(inquiry, answer);
	} else if (answer->known) {
		say("Verdict:", "Nothing is wrong between this node's driver and the peer%s.",
		    inquiry->since ? ", in the time that --since allows" : "");
		say("Next step:",
		    "If requests still fail or are slow, look above the driver, or ask on the peer.");
	} else {
		print_unknown(inquiry);
	}
	print_background(inquiry, answer);
}
