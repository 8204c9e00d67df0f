// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "outfile.h"

static char target[PATH_MAX];
static char partial[PATH_MAX + 16];	/* empty unless that file exists */

static void remove_partial(void)
{
	if (partial[0])
		unlink(partial);
	partial[0] = '\0';
}

static void interrupted(int number)
{
	remove_partial();
	raise(number);
}

/* A program that handles or ignores these itself goes on to commit. */
static void clean_up_on_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action = { .sa_handler = interrupted, .sa_flags = SA_RESETHAND }, old;
	static bool done;

	if (done)
		return;
	done = true;
	atexit(remove_partial);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

static FILE *open_partial(mode_t mode)
{
	int fd;

	clean_up_on_signals();
	snprintf(partial, sizeof(partial), "%s.partial-XXXXXX", target);
	fd = mkstemp(partial);
	if (fd < 0) {
		partial[0] = '\0';
		return NULL;
	}
	fchmod(fd, mode);
	return cli_need(fdopen(fd, "w"));
}

FILE *outfile_open(const char *path)
{
	mode_t mask = umask(0);
	struct stat old;
	FILE *file;

	umask(mask);
	if (!strcmp(path, "-"))
		return stdout;
	/* A link is followed, and a device or a pipe is written to, not replaced. */
	if (!realpath(path, target))
		snprintf(target, sizeof(target), "%s", path);
	if (stat(path, &old))
		file = open_partial(0666 & ~mask);
	else
		file = S_ISREG(old.st_mode) ? open_partial(old.st_mode & 0777) : fopen(path, "we");
	if (!file)
		cli_fail("cannot write %s: %s", path, strerror(errno));
	return file;
}

int outfile_commit(FILE *file)
{
	int error = 0;

	if (file == stdout)
		return cli_flush();
	if (fflush(file) || ferror(file) || (partial[0] && fsync(fileno(file))))
		error = errno ?: EIO;
	if (fclose(file) && !error)
		error = errno;
	if (!error && partial[0] && rename(partial, target))
		error = errno;
	remove_partial();
	return error ? cli_fail("cannot write %s: %s", target, strerror(error)) : EXIT_SUCCESS;
}

void outfile_abandon(FILE *file)
{
	if (file != stdout)
		fclose(file);
	remove_partial();
}
