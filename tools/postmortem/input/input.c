// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/archive/archive.h"
#include "common/archive/vmcore.h"
#include "common/cli.h"
#include "input.h"
#include "log.h"

/* Recordings and bundles are read whole. */
#define WHOLE_MAX	(512 << 20)

#define MAGIC(bytes)	bytes, sizeof(bytes) - 1

static const struct foreign {
	const char *magic;
	size_t length;
	const char *advice;
} foreigners[] = {
	{ MAGIC("\3757zXZ"), "it is compressed with xz; pipe it through xzcat" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "it is compressed with zstd; pipe it through zstdcat" },
	{ MAGIC("BZh91AY"), "it is compressed with bzip2; pipe it through bzcat" },
	{ MAGIC("PK\3\4"), "it is a zip archive; unpack it first" },
	{ MAGIC("\x1f\x8b"), "it is compressed twice; pipe it through zcat" },
	{ MAGIC("LPKSHHRH"),
	  "it is a binary journal; pipe it through 'journalctl -k -o short-iso-precise --file'" },
};

struct bundle {
	struct evidence *evidence;
	struct input *input;
	size_t members;
};

static void add_events(struct evidence *evidence, struct input *input, struct recording *recording)
{
	struct stream *stream = evidence_add_stream(evidence, input, recording->host,
						    STAMP_RECORDER);

	input->events = json_object_array_length(recording->events);
	memcpy(input->overwritten, recording->overwritten, sizeof(input->overwritten));
	if (recording->unreadable)
		input_warn(input, false,
			   "%llu of its entries were damaged, or are of a newer driver",
			   recording->unreadable);
	for (size_t i = 0; i < input->events; i++) {
		struct json_object *event = json_object_array_get_idx(recording->events, i);
		struct clue clues[CLUES_PER_EVENT];
		size_t count = clues_from_event(event, clues);

		for (size_t j = 0; j < count; j++) {
			struct entry *entry = evidence_add_entry(evidence, stream, &clues[j],
								 i + 1);

			if (entry && !j)
				entry->closes = event_number(event, "was_open");
		}
	}
	recording_free(recording);
}

static void read_recording(struct evidence *evidence, struct feed *feed)
{
	struct recording recording;
	struct text problem;
	size_t size;
	char *bytes = feed_read_all(feed, WHOLE_MAX, &size);
	FILE *from = cli_need(fmemopen(bytes, size, "r"));

	feed->input->kind = "recording";
	if (!recording_read(&recording, from, &problem))
		input_warn(feed->input, true, "%s (%zu events were read)", problem.s,
			   json_object_array_length(recording.events));
	fclose(from);
	free(bytes);
	add_events(evidence, feed->input, &recording);
}

static void read_dump(struct evidence *evidence, struct feed *feed, const char *path)
{
	struct recording recording;
	struct text problem;

	feed->input->kind = "crash_dump";
	if (feed->compressed || !feed->size)
		input_warn(feed->input, true,
			   "a crash dump must be a plain file; unpack or save it first");
	else if (!vmcore_read_apart(&recording, strcmp(path, "-") ? path : "/dev/stdin",
				    &problem))
		input_warn(feed->input, true, "%s", problem.s);
	else
		add_events(evidence, feed->input, &recording);
}

static void read_text(struct evidence *evidence, struct feed *feed)
{
	const char *start = feed->head + strspn(feed->head, " \t\r\n");
	struct input *input = feed->input;

	if (!strncmp(start, RECORDING_START, strlen(RECORDING_START))) {
		read_recording(evidence, feed);
		return;
	}
	log_read(evidence, feed);
	if (input->understood || input->unrecognised || input->lustre_lines || input->damaged)
		return;
	if (memchr(feed->head, '\0', feed->head_length))
		input_warn(input, true,
			   "it is no text log, recording, bundle or crash dump; a binary debug log needs 'lctl debug_file'");
	else if (!input->bundle)
		input_warn(input, false, input->lines ? "it has no line from Lustre or the driver" :
							"it is empty");
}

static void read_member(const char *name, const void *bytes, size_t size, void *data)
{
	struct bundle *bundle = data;
	struct input *member;
	struct feed feed;

	if (strcmp(name, BUNDLE_RECORDING) && strcmp(name, BUNDLE_LOG))
		return;
	bundle->members++;
	member = list_new(&bundle->evidence->inputs, sizeof(*member));
	member->path = string_of("%s(%s)", bundle->input->path, name);
	member->name = bundle->input->name;
	member->calendar = bundle->input->calendar;
	member->bundle = bundle->input;
	feed_open_memory(&feed, member, bytes, size);
	read_text(bundle->evidence, &feed);
	feed_close(&feed);
}

static void read_bundle(struct evidence *evidence, struct feed *feed)
{
	struct bundle bundle = { .evidence = evidence, .input = feed->input };
	struct text problem;
	size_t size;
	char *bytes = feed_read_all(feed, WHOLE_MAX, &size);

	feed->input->kind = "bundle";
	if (!archive_read(bytes, size, read_member, &bundle, &problem))
		input_warn(feed->input, true, "%s", problem.s);
	else if (!bundle.members)
		input_warn(feed->input, true,
			   "this archive is not from 'o2ibctl bundle'; unpack it first");
	free(bytes);
}

static void read_any(struct evidence *evidence, struct feed *feed, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreigners); i++) {
		if (!memcmp(feed->head, foreigners[i].magic, foreigners[i].length)) {
			input_warn(feed->input, true, "%s", foreigners[i].advice);
			return;
		}
	}
	if (vmcore_is_one(feed->head, feed->head_length))
		read_dump(evidence, feed, path);
	else if (archive_is_one(feed->head, feed->head_length))
		read_bundle(evidence, feed);
	else
		read_text(evidence, feed);
}

void input_read(struct evidence *evidence, const char *argument, int year)
{
	struct input *input = list_new(&evidence->inputs, sizeof(*input));
	const char *path = argument, *equals = strchr(argument, '=');
	struct feed feed;
	int fd;

	if (equals && equals > argument && access(argument, F_OK)) {
		input->name = string_of("%.*s", (int)(equals - argument), argument);
		path = equals + 1;
	}
	input->path = string_of("%s", strcmp(path, "-") ? path : "stdin");
	input->calendar = (struct calendar) { .year = year, .latest = (double)time(NULL) };
	fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (fd < 0) {
		input_warn(input, true, "cannot be read: %s", strerror(errno));
		return;
	}
	feed_open(&feed, input, fd);
	if (feed.head_length || !input->damaged)
		read_any(evidence, &feed, path);
	feed_close(&feed);
}
