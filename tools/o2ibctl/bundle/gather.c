// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "bundle.h"
#include "common/child.h"
#include "version.h"

#define FILE_MAX	(1 << 20)

/* A bundle is made when things hang, so all that may wait for a lock is done by a child. */
static bool gather_apart(int (*work)(const void *data, FILE *to), const void *data,
			 const char *name, FILE *to)
{
	struct child child = { .work = work, .data = data };
	int result = child_run(&child, to);

	if (result < 0)
		fprintf(to, "%s: %s\n", name, child.problem.s);
	return !result;
}

static int execute(const void *words, FILE *to)
{
	char *const *argv = words;

	dup2(fileno(to), STDOUT_FILENO);
	dup2(fileno(to), STDERR_FILENO);
	execvp(argv[0], argv);
	fprintf(to, "cannot run %s: %s\n", argv[0], strerror(errno));
	return EXIT_FAILURE;
}

bool gather_output(const char *const *argv, FILE *to)
{
	return gather_apart(execute, argv, argv[0], to);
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

static int copy_files(const void *pattern, FILE *to)
{
	struct stat about;
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return EXIT_SUCCESS;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!stat(found.gl_pathv[i], &about) && S_ISREG(about.st_mode))
			copy_file(found.gl_pathv[i], to);
	globfree(&found);
	return EXIT_SUCCESS;
}

/* A port's rate needs RTNL, and a module's parameters wait for whoever is setting one. */
bool gather_files(const char *const *patterns, FILE *to)
{
	for (; *patterns; patterns++)
		gather_apart(copy_files, *patterns, *patterns, to);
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
