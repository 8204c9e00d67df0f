// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"

#define PROGRESS_SECONDS	0.25

static void show_progress(struct file *file)
{
	double now = file->on_terminal ? clock_seconds(CLOCK_MONOTONIC) : 0;

	if (now - file->shown < PROGRESS_SECONDS)
		return;
	file->shown = now;
	file->showing = true;
	fprintf(stderr, "\r\033[KReading %.40s: %s", file->name,
		format_bytes((double)file->done).s);
	if (file->size)
		fprintf(stderr, " of %s", format_bytes((double)file->size).s);
}

static size_t fill(struct source *source, char *to, size_t room)
{
	struct file *file = (struct file *)source;
	ssize_t got;

	show_progress(file);
	got = TEMP_FAILURE_RETRY(read(file->fd, to, room));
	if (got < 0) {
		source->problem = format_text("cannot be read: %s", strerror(errno));
		return 0;
	}
	file->done += got;
	return got;
}

bool file_open(struct file *file, const char *path, const char *name, struct allowance *allowance)
{
	bool piped = !strcmp(path, "-");
	struct stat status;

	*file = (struct file) {
		.source = { .fill = fill, .allowance = allowance },
		.name = name,
		.fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
	};
	if (file->fd < 0) {
		file->source.problem = format_text("cannot be read: %s", strerror(errno));
		return false;
	}
	file->shown = clock_seconds(CLOCK_MONOTONIC);
	file->on_terminal = isatty(STDERR_FILENO);
	if (!fstat(file->fd, &status) && S_ISREG(status.st_mode)) {
		file->size = status.st_size;
		file->source.file = piped ? "/dev/stdin" : path;
		file->modified = (double)status.st_mtime;
	}
	source_begin(&file->source);
	return true;
}

void file_close(struct file *file)
{
	if (file->showing)
		fputs("\r\033[K", stderr);
	close(file->fd);
}
