// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "dump_child.h"
#include "vmcore.h"

/* Writes the problem, which is empty if there is none, and then the recording. */
static ATTRIBUTE(noreturn) void run_child(const char *path, int fd)
{
	FILE *to = cli_need(fdopen(fd, "w"));
	struct recording recording;
	struct text problem = {};
	bool found;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit) {});
	signal(SIGSEGV, SIG_DFL);
	found = vmcore_read(&recording, path, &problem);
	fwrite(found ? &(struct text) {} : &problem, sizeof(problem), 1, to);
	if (found)
		recording_write(&recording, to);
	_exit(fclose(to) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool read_answer(FILE *from, struct recording *recording, struct text *problem)
{
	if (!fread(problem, sizeof(*problem), 1, from)) {
		*problem = format_text("libkdumpfile failed on this crash dump, which may be damaged");
		return false;
	}
	if (problem->s[0])
		return false;
	if (recording_read(recording, from, problem))
		return true;
	recording_free(recording);
	return false;
}

bool dump_child_read(struct recording *recording, const char *path, struct text *problem)
{
	int ends[2];
	pid_t child = pipe(ends) ? -1 : fork();
	FILE *from;
	bool found;

	if (child < 0) {
		*problem = format_text("cannot start a process to read it: %s", strerror(errno));
		return false;
	}
	close(child ? ends[1] : ends[0]);
	if (!child)
		run_child(path, ends[1]);
	from = cli_need(fdopen(ends[0], "r"));
	found = read_answer(from, recording, problem);
	fclose(from);
	waitpid(child, NULL, 0);
	return found;
}
