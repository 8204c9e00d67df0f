// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"
#include "debug_records.h"

/* neterror, warning, error, emergency and console */
#define ALWAYS_LOGGED	0x02060500U
#define FIRST_OF_PAGE	1
/* A record fits in a page. */
#define RECORD_MAX	65536

/* In the host's byte order. The text ends with a newline, and has no NUL. */
struct record {
	__u32 size, flags, subsystem, mask;
	__u16 cpu, context;
	__u32 seconds;
	__u64 microseconds;
	__u32 stack, pid, outer_pid, line;
	char strings[];		/* the file, a NUL, the function, a NUL, the text */
} ATTRIBUTE(packed);

struct entry {
	const struct record *record;
	bool kept;
};

struct index {
	struct entry *entries;
	size_t count, bad;
};

static const char *end_of(const struct record *record)
{
	return (const char *)record + record->size;
}

static const char *after_string(const struct record *record, const char *string)
{
	const char *nul = memchr(string, '\0', end_of(record) - string);

	return nul ? nul + 1 : NULL;
}

static bool is_whole(const struct record *record, size_t room)
{
	const char *function, *text;

	if (room < sizeof(*record) || record->size <= sizeof(*record) || record->size > room ||
	    record->size > RECORD_MAX || record->flags > FIRST_OF_PAGE ||
	    record->microseconds >= 1000000)
		return false;
	function = after_string(record, record->strings);
	text = function ? after_string(record, function) : NULL;
	return text && record->strings[0] && !after_string(record, text);
}

bool debug_records_begin(const char *bytes, size_t size)
{
	return is_whole((const void *)bytes, size);
}

/* The daemon's file wraps around in the middle of a record, so what is bad is stepped over. */
static void add_records(struct index *index, const char *bytes, size_t size)
{
	bool lost = false;

	for (size_t at = 0; at < size;) {
		const struct record *record = (const void *)(bytes + at);

		if (!is_whole(record, size - at)) {
			index->bad += !lost;
			lost = true;
			at++;
			continue;
		}
		if (!(index->count & (index->count - 1)))
			index->entries = cli_need(reallocarray(index->entries, 2 * index->count + 1,
							       sizeof(*index->entries)));
		index->entries[index->count++] = (struct entry) { .record = record };
		lost = false;
		at += record->size;
	}
}

static bool add_file(struct index *index, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *bytes = MAP_FAILED;
	struct stat about = {};

	if (fd < 0)
		return false;
	if (!fstat(fd, &about))
		bytes = about.st_size ? mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
	close(fd);
	if (bytes == MAP_FAILED)
		return false;
	add_records(index, bytes, about.st_size);
	return true;
}

static int by_time(const void *left, const void *right)
{
	const struct record *a = ((const struct entry *)left)->record;
	const struct record *b = ((const struct entry *)right)->record;

	return COMPARE(a->seconds, b->seconds) ?: COMPARE(a->microseconds, b->microseconds) ?:
	       COMPARE(a, b);
}

/* Returns the line's length. With no @to, it only measures. */
static size_t print_record(const struct record *record, FILE *to)
{
	static char line[2 * RECORD_MAX];
	const char *function = after_string(record, record->strings);
	const char *text = after_string(record, function), *end = end_of(record);
	int length;

	end -= end > text && end[-1] == '\n';
	length = snprintf(line, sizeof(line), "%08x:%08x:%u.%u%s:%u.%06llu:%u:%u:%u:(%s:%u:%s()) %.*s\n",
			  record->subsystem, record->mask, record->cpu, record->context,
			  record->flags & FIRST_OF_PAGE ? "F" : "", record->seconds,
			  record->microseconds, record->stack, record->pid, record->outer_pid,
			  record->strings, record->line, function, (int)(end - text), text);
	if (to)
		fwrite(line, 1, length, to);
	return length;
}

size_t debug_records_convert(const char *bytes, size_t size, FILE *to)
{
	struct index index = {};

	add_records(&index, bytes, size);
	if (index.count)
		qsort(index.entries, index.count, sizeof(*index.entries), by_time);
	for (size_t i = 0; i < index.count; i++)
		print_record(index.entries[i].record, to);
	free(index.entries);
	return index.bad;
}

/* Keeps the newest errors, or the newest of the rest, that fit. Returns the room left. */
static size_t choose(struct index *index, bool errors, size_t room)
{
	for (size_t i = index->count; i--;) {
		struct entry *entry = &index->entries[i];
		size_t length;

		if (!!(entry->record->mask & ALWAYS_LOGGED) != errors)
			continue;
		length = print_record(entry->record, NULL);
		if (length > room)
			return 0;
		room -= length;
		entry->kept = true;
	}
	return room;
}

bool debug_records_print(const char *const *paths, size_t most, FILE *to)
{
	struct index index = {};
	struct memory text;
	size_t kept = 0;

	for (; *paths; paths++) {
		if (add_file(&index, *paths))
			continue;
		fprintf(to, "cannot read %s: %s\n", *paths, strerror(errno));
		free(index.entries);
		return false;
	}
	if (index.count)
		qsort(index.entries, index.count, sizeof(*index.entries), by_time);
	choose(&index, false, choose(&index, true, most));
	memory_open(&text);
	for (size_t i = 0; i < index.count; i++)
		kept += index.entries[i].kept && print_record(index.entries[i].record, text.to);
	memory_close(&text);
	fwrite(text.bytes, 1, text.size, to);
	fprintf(to, "Debug log: %zu lines, %zu kept, %zu dropped, %zu bad.\n",
		index.count + index.bad, kept, index.count - kept, index.bad);
	free(text.bytes);
	free(index.entries);
	return true;
}
