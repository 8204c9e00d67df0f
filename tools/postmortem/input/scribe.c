// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "scribe.h"

#define TEXT_MAX	400
/* Registers and the list of modules come between the lines of a trace that matter. */
#define TRACE_LINES	64

/* For a line whose tag was trimmed, or is from before LNet had its own. */
static bool is_lnets_file(const char *site)
{
	static const char *const files[] = {
		"lib-", "api-ni.c", "router.c", "peer.c", "acceptor.c",
	};

	for (size_t i = 0; site && i < ARRAY_SIZE(files); i++)
		if (*site == *files[i] && !strncmp(site, files[i], strlen(files[i])))
			return true;
	return false;
}

static enum speaker speaker_of(const struct envelope *envelope)
{
	const char *site = envelope->site_text;

	if (envelope->author == AUTHOR_DRIVER)
		return SPEAKER_DRIVER;
	if (envelope->author == AUTHOR_KERNEL)
		return SPEAKER_KERNEL;
	if (envelope->author == AUTHOR_STOCK)
		return SPEAKER_LNET;
	if (site && memmem(site, strcspn(site, ":"), "lnd", strlen("lnd")))
		return SPEAKER_OTHER_LND;
	if ((envelope->of_lnet && !envelope->guessed) || is_lnets_file(site))
		return SPEAKER_LNET;
	return site ? SPEAKER_LUSTRE : SPEAKER_UNSITED;
}

static bool is_above_lnet(const struct envelope *envelope)
{
	enum speaker speaker = speaker_of(envelope);

	return speaker == SPEAKER_LUSTRE || speaker == SPEAKER_UNSITED;
}

/* With "+net" and the like, Lustre also logs the routine in the words of its errors. */
static bool holds_when_debugging(enum clue_kind kind)
{
	return kind <= CLUE_LINK_UP || kind == CLUE_IN_RECOVERY || kind == CLUE_OPENED ||
	       (kind >= CLUE_RPC_TIMEOUT && kind <= CLUE_RPC_NET_ERROR) || kind == CLUE_HEARD ||
	       kind == CLUE_NOTE;
}

bool scribe_read(const struct line *line, const struct envelope *envelope, struct reading *reading)
{
	return catalogue_read(speaker_of(envelope), envelope->message, reading) &&
	       !(line->unended && reading->may_be_longer) &&
	       (!envelope->debugging || holds_when_debugging(reading->clues[0].kind));
}

static const struct detail *detail_of(struct scribe *scribe, const struct reading *reading)
{
	struct detail *detail;
	void **slot;

	if (!reading->name[0] && !reading->job[0])
		return NULL;
	slot = table_slot(&scribe->details,
			  hash_string(hash_string(0, reading->name), reading->job));
	if (!*slot) {
		detail = cli_need(calloc(1, sizeof(*detail)));
		detail->name = reading->name[0] ? string_of("%s", reading->name) : NULL;
		detail->job = reading->job[0] ? string_of("%s", reading->job) : NULL;
		*slot = detail;
	}
	return *slot;
}

static void follow_target(struct scribe *scribe, struct entry *entry)
{
	const struct entry *named;
	__u64 key;

	if (!entry_name(entry) || (entry->role != ROLE_NAMES_TARGET &&
				   entry->role != ROLE_NEEDS_TARGET))
		return;
	key = hash_string(0, entry_name(entry));
	if (entry->role == ROLE_NAMES_TARGET) {
		*table_slot(&scribe->targets, key) = entry;
		return;
	}
	named = table_get(&scribe->targets, key);
	if (named) {
		entry->clue.peer = named->clue.peer;
		entry->inferred = true;
	}
}

static struct entry *add_entries(struct scribe *scribe, struct page *page, const struct line *line,
				 const struct envelope *envelope, struct reading *reading)
{
	struct entry *entry = NULL;

	for (size_t i = 0; i < reading->count; i++) {
		reading->clues[i].time = page->time;
		reading->clues[i].count += line->more;
		reading->clues[i].text = cli_need(strndup(envelope->message, TEXT_MAX));
		entry = evidence_add_entry(scribe->evidence, page->stream, &reading->clues[i],
					   line->number);
		if (!entry)
			continue;
		entry->order = line->order;
		entry->pid = envelope->pid;
		entry->role = reading->role;
		entry->detail = detail_of(scribe, reading);
		entry->error = reading->alarming ||
			       (envelope->severity == SEVERITY_ERROR && !is_above_lnet(envelope));
		entry->warned = envelope->author == AUTHOR_STOCK && envelope->severity;
		follow_target(scribe, entry);
		trace_see_entry(&page->trace, entry, envelope->site_text);
	}
	return entry;
}

static void note_lustre_error(struct input *input, const struct line *line, const char *message)
{
	struct entry *sample;

	input->unexplained++;
	if (input->lustre_errors++ >= SAMPLES_SHOWN)
		return;
	sample = list_new(&input->lustre_samples, sizeof(*sample));
	sample->line = line->number;
	sample->clue.text = cli_need(strndup(message, TEXT_MAX));
}

static enum clue_kind kind_of_unknown(const struct line *line, const struct envelope *envelope,
				      const struct reading *reading)
{
	if (line->unended && reading->may_be_longer)
		return CLUE_NOTE;
	/* An adapter's driver says much that has nothing to do with RDMA. */
	if (reading->alarming)
		return CLUE_WARNING;
	return envelope->severity || envelope->author != AUTHOR_LUSTRE ? CLUE_UNEXPLAINED :
									 CLUE_NOTE;
}

static void take_unknown(struct scribe *scribe, struct page *page, const struct line *line,
			 const struct envelope *envelope, struct reading *reading)
{
	enum clue_kind kind = kind_of_unknown(line, envelope, reading);
	struct input *input = page->stream->input;

	page->last = NULL;
	if (line->unended && envelope->author != AUTHOR_KERNEL) {
		input_warn(input, envelope->author != AUTHOR_LUSTRE,
			   "its last line, %llu, is cut short and was not read", line->number);
		if (envelope->author != AUTHOR_LUSTRE)
			kind = CLUE_NOTE;
	}
	if (envelope->debugging || is_above_lnet(envelope)) {
		input->lustre_lines++;
		if (envelope->severity == SEVERITY_ERROR)
			note_lustre_error(input, line, envelope->message);
		return;
	}
	input->unrecognised++;
	input->unexplained += kind != CLUE_NOTE;
	reading->clues[0] = (struct clue) {
		.kind = kind, .peer = reading->nid, .count = 1, .stock = true,
	};
	reading->count = 1;
	page->last = add_entries(scribe, page, line, envelope, reading);
	if (page->last && input->samples.count < SAMPLES_SHOWN)
		list_add(&input->samples, page->last);
}

static void take_frame(struct scribe *scribe, struct page *page, const struct line *line,
		       const struct envelope *envelope, const struct frame *frame)
{
	struct reading headless = {
		.clues[0] = { .kind = CLUE_UNEXPLAINED, .count = 1, .stock = true },
		.count = 1,
		.role = ROLE_OPENS_TRACE,
	};

	scribe->trace_until = line->number + TRACE_LINES;
	if (trace_see_frame(&page->trace, frame, page->time, line->number) || !frame->ours ||
	    frame->doubtful)
		return;
	page->stream->input->unrecognised++;
	page->stream->input->unexplained++;
	add_entries(scribe, page, line, envelope, &headless);
}

void scribe_write(struct scribe *scribe, struct page *page, const struct line *line,
		  const struct envelope *envelope, struct reading *reading, bool known)
{
	struct input *input = page->stream->input;
	struct frame frame;

	if (!known && envelope->author == AUTHOR_KERNEL && frame_read(envelope->message, &frame)) {
		take_frame(scribe, page, line, envelope, &frame);
		return;
	}
	if (!known) {
		take_unknown(scribe, page, line, envelope, reading);
	} else if (!reading->skipped) {
		input->understood++;
		page->last = add_entries(scribe, page, line, envelope, reading);
	} else if (page->last && page->site == envelope->site) {
		input->understood++;
		page->last->skipped = reading->skipped;
		page->last = NULL;
	} else {
		input->lustre_lines++;
	}
	if (reading->role == ROLE_OPENS_TRACE || reading->role == ROLE_IF_OURS)
		scribe->trace_until = line->number + TRACE_LINES;
	page->site = envelope->site;
}

void scribe_finish(struct scribe *scribe)
{
	table_clear(&scribe->targets);
	table_clear(&scribe->details);
}
