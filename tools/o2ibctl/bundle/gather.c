// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bundle.h"
#include "common/base.h"
#include "version.h"

/* A bundle is made when things hang, so no command is waited for without end. */
#define SILENCE_MS	30000
#define FILE_MAX	(1 << 20)

static bool copy_until_silent(int from, FILE *to)
{
	struct pollfd watch = { .fd = from, .events = POLLIN };
	char chunk[65536];

	while (poll(&watch, 1, SILENCE_MS) == 1) {
		ssize_t length = read(from, chunk, sizeof(chunk));

		if (length <= 0)
			return !length;
		fwrite(chunk, 1, length, to);
	}
	fprintf(to, "gave up after %d s of silence\n", SILENCE_MS / 1000);
	return false;
}

bool gather_output(const char *const *argv, FILE *to)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error, status = 1;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	if (error)
		fprintf(to, "cannot run %s: %s\n", argv[0], strerror(error));
	else if (copy_until_silent(ends[0], to))
		waitpid(pid, &status, 0);
	else
		kill(pid, SIGKILL);
	close(ends[0]);
	return !status;
}

static void copy_file(const char *path, FILE *to)
{
	static char text[FILE_MAX];
	FILE *from = fopen(path, "re");
	size_t size;

	if (!from)
		return;
	size = fread(text, 1, sizeof(text), from);
	fclose(from);
	size -= size && text[size - 1] == '\n';
	fprintf(to, "%s:%c", path, memchr(text, '\n', size) ? '\n' : ' ');
	fwrite(text, 1, size, to);
	fputc('\n', to);
}

bool gather_files(const char *const *patterns, FILE *to)
{
	for (; *patterns; patterns++) {
		struct stat about;
		glob_t found;

		if (glob(*patterns, GLOB_BRACE, NULL, &found))
			continue;
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (!stat(found.gl_pathv[i], &about) && S_ISREG(about.st_mode))
				copy_file(found.gl_pathv[i], to);
		globfree(&found);
	}
	return true;
}

bool gather_versions(const char *const *patterns, FILE *to)
{
	struct utsname host = {};

	uname(&host);
	fprintf(to, "o2ibctl: %s\nhost: %s\nkernel: %s %s\n", O2IB_RELEASE, host.nodename,
		host.release, host.machine);
	return gather_files(patterns, to);
}

/* A record of /dev/kmsg is "priority,serial,microseconds,flags;text\n". */
static void copy_log_record(const char *record, __u64 boot, const char *host, FILE *to)
{
	const char *text = strchr(record, ';');
	unsigned long long stamp;
	struct tm fields = {};
	time_t seconds;
	char date[32];

	if (!text || sscanf(record, "%*u,%*u,%llu", &stamp) != 1)
		return;
	stamp += boot;
	seconds = (time_t)(stamp / 1000000);
	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &fields));
	fprintf(to, "%s.%06llu+00:00 %s kernel: %.*s\n", date, stamp % 1000000, host,
		(int)strcspn(text + 1, "\n"), text + 1);
}

bool gather_kernel_log(const char *const *unused, FILE *to)
{
	__u64 boot = (clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC)) / 1000;
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct utsname host = {};
	char record[8192];
	ssize_t length;

	(void)unused;
	if (fd < 0) {
		fprintf(to, "cannot read /dev/kmsg: %s\n", strerror(errno));
		return false;
	}
	uname(&host);
	/* EPIPE says that records were overwritten meanwhile. */
	while ((length = read(fd, record, sizeof(record) - 1)) > 0 || (length && errno == EPIPE)) {
		record[length > 0 ? length : 0] = '\0';
		copy_log_record(record, boot, host.nodename, to);
	}
	close(fd);
	return true;
}
