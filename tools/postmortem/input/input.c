// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/archive/archive.h"
#include "common/archive/debug_records.h"
#include "common/archive/vmcore.h"
#include "common/cli.h"
#include "container.h"
#include "input.h"
#include "log.h"
#include "postmortem/state.h"

/* Recordings, bundles and binary debug logs are read whole. */
#define WHOLE_MAX	(512 << 20)

/* A list of NIDs too, which for a million hosts takes less than this. */
#define NIDS_MAX	(128 << 20)

/* Seconds. Only a step moves the time of day against the monotonic clock. */
#define STEP_MIN	0.5

/* The input that a decompressed source is of. */
struct layer {
	struct walk *walk;
	struct input *input;
};

/* When its node booted, by the clock as it was then set; NAN if it does not say. */
static double boot_time(struct json_object *event)
{
	double uptime = (double)event_number(event, "monotonic_ns");

	return uptime ? ((double)event_number(event, "unix_ns") - uptime) / NSEC_PER_SEC : NAN;
}

/* What puts an event on the clock of the last, as a bundle's kernel log is. */
static double step_since(struct json_object *event, struct json_object *last)
{
	double step = boot_time(last) - boot_time(event);

	return fabs(step) >= STEP_MIN ? step : 0;
}

static void add_events(struct evidence *evidence, struct input *input, struct recording *recording)
{
	struct stream *stream = evidence_add_stream(evidence, input, recording->host,
						    STAMP_RECORDER);
	struct json_object *last;

	input->events = json_object_array_length(recording->events);
	last = input->events ? json_object_array_get_idx(recording->events, input->events - 1) : NULL;
	input->taken = (double)recording->taken_ns / NSEC_PER_SEC;
	memcpy(input->overwritten, recording->overwritten, sizeof(input->overwritten));
	if (recording->unreadable)
		input_pass_over(input,
				"%llu of its entries were damaged, or are of a newer driver",
				recording->unreadable);
	for (size_t i = 0; i < input->events; i++) {
		struct json_object *event = json_object_array_get_idx(recording->events, i);
		struct clue clues[CLUES_PER_EVENT];
		size_t count = clues_from_event(event, clues);
		double step = step_since(event, last);

		input->stepped = fmax(input->stepped, fabs(step));
		for (size_t j = 0; j < count; j++) {
			struct entry *entry;

			clues[j].time += step;
			entry = evidence_add_entry(evidence, stream, &clues[j], i + 1);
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

static void read_dump(struct evidence *evidence, struct input *input, const struct source *source)
{
	struct recording recording;
	struct text problem;

	input->kind = "crash_dump";
	if (!source->file)
		input_warn(input, true, "a crash dump must be a plain file; unpack or save it first");
	else if (!vmcore_read_apart(&recording, source->file, &problem))
		input_warn(input, true, "%s", problem.s);
	else
		add_events(evidence, input, &recording);
}

/* @alone: it was asked for by name, so it should have something. */
static void read_text(struct evidence *evidence, struct feed *feed, bool alone)
{
	const char *start = feed->head + strspn(feed->head, " \t\r\n");
	struct input *input = feed->input;

	if (!strncmp(start, RECORDING_START, strlen(RECORDING_START))) {
		read_recording(evidence, feed);
		return;
	}
	log_read(evidence, feed);
	if (input->understood || input->unrecognised || input->lustre_lines || input->damaged ||
	    !alone || feed->source->problem.s[0] || feed->source->allowance->spent)
		return;
	if (memchr(feed->head, '\0', feed->head_length))
		input_warn(input, true, "it is no log, recording, bundle or crash dump");
	else
		input_warn(input, false, input->lines ? "it has no line from Lustre or the driver" :
							"it is empty");
}

static void read_debug_records(struct evidence *evidence, struct feed *feed)
{
	struct memory text;
	struct feed lines;
	size_t size, bad;
	char *bytes = feed_read_all(feed, WHOLE_MAX, &size);

	bad = debug_records_convert(bytes, size, memory_open(&text));
	free(bytes);
	memory_close(&text);
	if (bad)
		input_pass_over(feed->input, "its records are damaged in %zu place%s", bad,
				bad > 1 ? "s" : "");
	feed_open_memory(&lines, feed->input, text.bytes, text.size);
	log_read(evidence, &lines);
	feed_close(&lines);
	free(text.bytes);
}

/* This driver's are in the recording, and stock's in the debug log. */
static bool lacks_errors(const struct bundle *bundle)
{
	return (bundle->lacks_recording && (bundle->has_driver || bundle->lacks_debug_log)) ||
	       (bundle->lacks_debug_log && bundle->has_stock);
}

/* A bundle has NAME.error for what it could not get. Without this driver, that is most of it. */
static void note_missing(struct bundle *bundle, const char *name, const char *bytes, size_t size)
{
	bool of_conns = !strcmp(name, "conns.json.error"), told = lacks_errors(bundle);
	bool stock = of_conns && memmem(bytes, size, "stock's", 7);
	const char *end = memchr(bytes, '\n', size) ?: bytes + size;

	if (!strcmp(name, BUNDLE_LOG ".error") ||
	    (of_conns && !stock && !memmem(bytes, size, "not loaded", 10)))
		input_pass_over(bundle->input, "it lacks %.*s: %s", (int)(strlen(name) - 6), name,
				make_printable(format_text("%.*s", (int)min_t(size_t, end - bytes, 200),
							   bytes).s));
	bundle->lacks_recording |= !strcmp(name, BUNDLE_RECORDING ".error");
	bundle->lacks_debug_log |= !strcmp(name, BUNDLE_DEBUG_LOG ".error");
	bundle->has_driver |= !strcmp(name, "status.json");
	bundle->has_stock |= stock;
	if (!told && lacks_errors(bundle))
		input_pass_over(bundle->input, "it lacks %s, where the driver's errors are",
				bundle->has_driver ? "the recording" : "Lustre's debug log");
}

static void read_member(const char *name, const void *bytes, size_t size, void *data)
{
	struct bundle *bundle = data;
	struct input *member;
	struct feed feed;

	state_read(bundle->input, name, bytes, size);
	note_missing(bundle, name, bytes, size);
	if (strcmp(name, BUNDLE_RECORDING) && strcmp(name, BUNDLE_LOG) &&
	    strcmp(name, BUNDLE_DEBUG_LOG))
		return;
	bundle->members++;
	member = list_new(&bundle->evidence->inputs, sizeof(*member));
	member->path = string_of("%s(%s)", bundle->input->path, name);
	member->trail = string_of("%s/%s", bundle->input->trail, name);
	member->name = bundle->input->name;
	member->calendar = bundle->input->calendar;
	member->bundle = bundle->input;
	feed_open_memory(&feed, member, bytes, size);
	read_text(bundle->evidence, &feed, false);
	feed_close(&feed);
}

void input_take_bundled(struct bundle *bundle, const char *name, struct source *source)
{
	struct feed feed = { .input = bundle->input, .source = source };
	size_t size;
	char *bytes = feed_read_all(&feed, WHOLE_MAX, &size);

	read_member(name, bytes, size, bundle);
	free(bytes);
}

/* A console's log has some zeroes and control characters, and a truncated one may begin with a hole. */
static bool is_binary(const struct feed *feed)
{
	size_t odd = 0, all = 0;

	for (size_t i = 0; i < feed->head_length; i++) {
		unsigned char byte = feed->head[i];

		/* A run of zeroes counts once. */
		if (!byte && (!i || !feed->head[i - 1]))
			continue;
		all++;
		odd += byte < ' ' && !(byte >= '\b' && byte <= '\r') && byte != '\033';
	}
	return odd * 16 > all;
}

/* Login records are sparse, and can be terabytes long. */
static bool is_of_logins(const char *name)
{
	return !strncmp(name, "lastlog", 7) || !strcmp(name, "faillog") || !strcmp(name, "tallylog");
}

static void leave_undecoded(struct walk *walk, struct input *input, const char *advice)
{
	if (!walk->within) {
		input_warn(input, true, "%s", advice);
	} else if (!walk->undecoded++) {
		walk->first_undecoded = string_of("%s", input->path);
		walk->advice = advice;
	}
}

static void read_unpacked(struct walk *walk, struct input *input, struct source *source)
{
	const char *name = basename(input->trail);
	struct feed feed;

	if (SOURCE_HAS(source, 0, "LPKSHHRH")) {
		leave_undecoded(walk, input,
				"it is a binary journal; pipe it through 'journalctl -o short-iso-precise --file'");
	} else if (vmcore_is_one(source->head, source->head_length)) {
		/* Programs and modules begin as a crash dump does. */
		if (!walk->within || (strstr(name, "vmcore") && source->file))
			read_dump(walk->evidence, input, source);
		else if (strstr(name, "vmcore"))
			leave_undecoded(walk, input,
					"a crash dump must be a plain file; unpack or save it first");
	} else if (!walk->within || !is_of_logins(name)) {
		feed_open(&feed, input, source);
		if (debug_records_begin(feed.head, feed.head_length))
			read_debug_records(walk->evidence, &feed);
		else if (!walk->within || !is_binary(&feed))
			read_text(walk->evidence, &feed, !walk->within);
		else if (strstr(name, "lustre-log"))
			leave_undecoded(walk, input, "it does not begin as a debug log does");
		feed_close(&feed);
	}
}

static void read_layer(struct source *source, void *data)
{
	const struct layer *layer = data;
	struct walk *walk = layer->walk;

	if (walk->layers++ > LAYERS_MAX)
		input_warn(layer->input, true, "it is packed more than %d deep, which is the limit",
			   LAYERS_MAX);
	else if (archive_is_one(source))
		container_read_archive(walk, layer->input, source);
	/* A record's length can be the mark of a compressed file. */
	else if (debug_records_begin((const char *)source->head, source->head_length) ||
		 !source_decompress(source, read_layer, data))
		read_unpacked(walk, layer->input, source);
	walk->layers--;
}

void input_take(struct walk *walk, struct input *input, struct source *source)
{
	read_layer(source, &(struct layer) { walk, input });
	if (source->problem.s[0] && !walk->allowance.spent)
		input_warn(input, true, "%s", source->problem.s);
}

/* One name cannot be meant for all the hosts in a folder. */
static void withdraw_name(struct evidence *evidence, struct input *input, size_t first_input,
			  size_t first_stream)
{
	const char *host = NULL;
	bool several = false;

	for (size_t i = first_stream; i < evidence->streams.count; i++) {
		const struct stream *stream = evidence->streams.items[i];

		several |= host && stream->host[0] &&
			   strcmp(short_name(host).s, short_name(stream->host).s);
		host = stream->host[0] ? stream->host : host;
	}
	if (!several || evidence->inputs.count == first_input)
		return;
	input_warn(input, false, "it has logs of several hosts, so the name %s is not used",
		   input->name);
	for (size_t i = first_input; i < evidence->inputs.count; i++)
		((struct input *)evidence->inputs.items[i])->name = NULL;
}

static void warn_of_walk(const struct walk *walk, struct input *input)
{
	if (walk->allowance.spent)
		input_warn(input, true,
			   "it unpacks to more than %s and %d times its size, which is the limit; read up to there",
			   format_bytes(UNPACKED_FREELY).s, UNPACKED_RATIO);
	if (walk->members > MEMBERS_MAX)
		input_warn(input, true, "only its first %d files were read, which is the limit",
			   MEMBERS_MAX);
	if (walk->undecoded)
		input_pass_over(input, "%s%s not read: %s", walk->first_undecoded,
				walk->undecoded > 1 ?
					format_text(" and %zu more were", walk->undecoded - 1).s : " was",
				walk->advice);
}

bool input_open(struct input *input, struct file *file, const char *path,
		struct allowance *allowance)
{
	if (!file_open(file, path, input->path, allowance)) {
		input_warn(input, true, "%s", file->source.problem.s);
		return false;
	}
	input->calendar.latest = file->modified ?: input->calendar.latest;
	return true;
}

static struct input *input_new(struct list *inputs, const char *path)
{
	struct input *input = list_new(inputs, sizeof(*input));

	input->path = string_of("%s", strcmp(path, "-") ? path : "stdin");
	input->trail = input->path;
	return input;
}

void input_read(struct evidence *evidence, struct hosts *hosts, const char *argument, int year)
{
	const char *equals = strchr(argument, '=');
	bool named = equals && equals > argument && access(argument, F_OK);
	const char *path = named ? equals + 1 : argument;
	struct input *input = input_new(&evidence->inputs, path);
	size_t first_input = evidence->inputs.count, first_stream = evidence->streams.count;
	struct walk walk = { .evidence = evidence, .hosts = hosts };
	struct stat status;
	struct file file;

	input->name = named ? string_of("%.*s", (int)(equals - argument), argument) : NULL;
	input->calendar = (struct calendar) { .year = year, .latest = (double)time(NULL) };
	if (strcmp(path, "-") && !stat(path, &status) && S_ISDIR(status.st_mode)) {
		container_read_folder(&walk, input, path);
	} else if (input_open(input, &file, path, &walk.allowance)) {
		input_take(&walk, input, &file.source);
		file_close(&file);
	}
	warn_of_walk(&walk, input);
	if (named)
		withdraw_name(evidence, input, first_input, first_stream);
}

bool input_holds_others(const struct input *input)
{
	return input->kind && (!strcmp(input->kind, "folder") || !strcmp(input->kind, "archive"));
}

void input_read_nids(struct list *lists, struct hosts *hosts, const char *path)
{
	struct input *input = input_new(lists, path);
	struct allowance allowance = {};
	struct feed feed;
	struct file file;
	size_t size;
	char *text;

	if (!input_open(input, &file, path, &allowance))
		return;
	feed_open(&feed, input, &file.source);
	text = feed_read_all(&feed, NIDS_MAX, &size);
	if (file.source.problem.s[0])
		input_warn(input, true, "%s", file.source.problem.s);
	else if (!nids_read(hosts, text, NULL, input))
		input_warn(input, true,
			   "no line has a host and its NID, as in 'cn011 192.0.2.11@o2ib'");
	free(text);
	feed_close(&feed);
	file_close(&file);
}
