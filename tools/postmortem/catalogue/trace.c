// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "trace.h"

/* How far a line of a trace may be from the one before. A serial console is slow. */
#define REACH_SECONDS	10
#define REACH_LINES	500

static bool is_under_way(const struct trace *trace, double time, __u64 line)
{
	return trace->head && time - trace->time <= REACH_SECONDS &&
	       line - trace->line <= REACH_LINES;
}

static bool names_our_thread(const char *text)
{
	static const char *const threads[] = {
		"kiblnd_", "o2ib", "lnet_", "monitor_thread", "ptlrpcd", "ldlm_", "ll_ost", "mdt0",
	};

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		if (strstr(text, threads[i]))
			return true;
	return false;
}

static void claim(struct trace *trace)
{
	trace->head->clue.kind = trace->kind == CLUE_CPU_STALL ? CLUE_LOCKUP : trace->kind;
}

static void disown(struct trace *trace)
{
	trace->head->clue.kind = CLUE_WARNING;
	trace->kind = CLUE_WARNING;
}

static void take_frame(struct trace *trace, const struct frame *frame)
{
	struct detail *place = trace->place;

	if (frame->faulted && !place->function && !place->caller)
		place->function = string_of("%s", frame->function);
	/* Without frame pointers, every line of a trace is doubtful. */
	if (frame->ours && trace->kind == CLUE_KERNEL_WARNING)
		claim(trace);
	if (frame->doubtful || place->caller)
		return;
	if (trace->kind == CLUE_NO_MEMORY && strstr(frame->function, "mem_cgroup")) {
		disown(trace);
	} else if (frame->ours) {
		place->caller = string_of("%s", frame->function);
		place->module = frame->module[0] ? string_of("%s", frame->module) : NULL;
		claim(trace);
	} else if (trace->kind == CLUE_HUNG_TASK && !names_our_thread(trace->head->clue.text)) {
		trace->head->clue.kind = CLUE_WARNING;
	}
}

static void read_place(struct detail *place, const char *text, const char *site)
{
	const char *line = site ? strchr(site, ':') : NULL;
	const char *function = line ? strchr(line + 1, ':') : NULL;
	const char *at = strstr(text, "BUG at ") ?: strstr(text, " at ");

	if (function) {
		place->file = string_of("%.*s", (int)(function - site), site);
		place->function = string_of("%.*s", (int)strcspn(function + 1, "("), function + 1);
	} else if (at) {
		at = strstr(at, "at ") + strlen("at ");
		if (memmem(at, strcspn(at, " "), ".c:", 3) ||
		    memmem(at, strcspn(at, " "), ".h:", 3))
			place->file = string_of("%.*s", (int)strcspn(at, " !"), at);
	}
}

static void begin(struct trace *trace, struct entry *entry, const char *site)
{
	struct frame frame;

	*trace = (struct trace) {
		.head = entry,
		.place = cli_need(calloc(1, sizeof(*trace->place))),
		.kind = entry->clue.kind,
	};
	if (entry->detail)
		*trace->place = *entry->detail;
	entry->detail = trace->place;
	read_place(trace->place, entry->clue.text, entry->clue.kind == CLUE_CRASH ? site : NULL);
	if (names_our_thread(entry->clue.text))
		claim(trace);
	else if (entry->role == ROLE_IF_OURS)
		entry->clue.kind = CLUE_WARNING;
	if (frame_read(entry->clue.text, &frame)) {
		frame.faulted |= entry->clue.kind != CLUE_UNEXPLAINED;
		take_frame(trace, &frame);
	}
}

void trace_see_entry(struct trace *trace, struct entry *entry, const char *site)
{
	bool under_way = is_under_way(trace, entry->logged, entry->line);

	if (under_way && trace->kind == CLUE_NO_MEMORY &&
	    (strstr(entry->clue.text, "Memory cgroup") || strstr(entry->clue.text, "_MEMCG")))
		disown(trace);
	if (entry->role != ROLE_OPENS_TRACE && entry->role != ROLE_IF_OURS)
		return;
	/* A crash is announced several times, and the first is the one that is reported. */
	if (!under_way || trace->kind != CLUE_CRASH || entry->clue.kind != CLUE_CRASH)
		begin(trace, entry, site);
	trace->time = entry->logged;
	trace->line = entry->line;
}

bool trace_see_frame(struct trace *trace, const struct frame *frame, double time, __u64 line)
{
	if (!is_under_way(trace, time, line))
		return false;
	take_frame(trace, frame);
	trace->time = time;
	trace->line = line;
	return true;
}
