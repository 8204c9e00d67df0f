// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"
#include "sysfs.h"

#define TICK_MS		100
/* For a child that runs, but says nothing. */
#define SILENCE_MAX_MS	30000

/* A slow node is no stuck one, so the child's CPU time shows whether it still moves. */
struct watch {
	pid_t pid;
	clockid_t clock;
	__u64 cpu_ns;
	unsigned int patience_ms, asleep_ms, silent_ms;
};

/* Else a stuck child would keep a pipeline, an ssh session or a listening socket from ending. */
static void close_all_but(int kept)
{
	DIR *folder = opendir("/proc/self/fd");
	int null = open("/dev/null", O_RDWR);
	struct dirent *entry;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fd != kept)
			dup2(null, fd);
	while (folder && (entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fd != kept && fd != dirfd(folder))
			close(fd);
	}
	if (folder)
		closedir(folder);
}

static int be_child(const struct child *child, int fd)
{
	FILE *to;

	close_all_but(fd);
	to = fdopen(fd, "w");
	if (!to)
		abort();
	setvbuf(to, NULL, _IONBF, 0);
	return child->work(child->data, to);
}

static bool has_patience(struct watch *watch, unsigned int waited_ms)
{
	struct timespec cpu = {};
	__u64 cpu_ns;

	clock_gettime(watch->clock, &cpu);
	cpu_ns = cpu.tv_sec * NSEC_PER_SEC + cpu.tv_nsec;
	watch->asleep_ms = cpu_ns == watch->cpu_ns ? watch->asleep_ms + waited_ms : 0;
	watch->silent_ms += waited_ms;
	watch->cpu_ns = cpu_ns;
	return watch->asleep_ms < watch->patience_ms && watch->silent_ms < SILENCE_MAX_MS;
}

static bool copy_output(struct watch *watch, int from, FILE *to)
{
	struct pollfd input = { .fd = from, .events = POLLIN };
	char chunk[65536];
	ssize_t length;

	for (;;) {
		while (poll(&input, 1, TICK_MS) != 1)
			if (!has_patience(watch, TICK_MS))
				return false;
		length = read(from, chunk, sizeof(chunk));
		if (length <= 0)
			return true;
		fwrite(chunk, 1, length, to);
		watch->silent_ms = 0;
	}
}

/* It can still stick here, since closing a netlink socket takes a lock. */
static bool await_exit(struct watch *watch, int *status)
{
	while (!waitpid(watch->pid, status, WNOHANG)) {
		if (!has_patience(watch, 1))
			return false;
		poll(NULL, 0, 1);
	}
	return true;
}

static int give_up(struct child *child, const struct watch *watch)
{
	struct text place = sysfs_read("/proc/%d/wchan", watch->pid);

	if (watch->asleep_ms < watch->patience_ms)
		child->problem = format_text("gave up after %d s of silence", SILENCE_MAX_MS / 1000);
	else if (strlen(place.s) > 1)
		child->problem = format_text("gave up after %u s blocked in the kernel, in %s()",
					     watch->patience_ms / 1000, place.s);
	else
		child->problem = format_text("gave up after %u s blocked in the kernel",
					     watch->patience_ms / 1000);
	kill(watch->pid, SIGKILL);
	child->left_behind = watch->pid;
	return -ETIMEDOUT;
}

static int follow(struct child *child, pid_t pid, int from, FILE *to)
{
	struct watch watch = {
		.pid = pid,
		.clock = CLOCK_MONOTONIC,
		.patience_ms = (child->patience ?: CHILD_PATIENCE) * 1000,
	};
	int status = -1;

	clock_getcpuclockid(pid, &watch.clock);
	if (!copy_output(&watch, from, to) || !await_exit(&watch, &status))
		return give_up(child, &watch);
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	child->problem = format_text("a process was ended by signal %d", WTERMSIG(status));
	return -EIO;
}

int child_run(struct child *child, FILE *to)
{
	int ends[2], result = -EIO;
	pid_t pid;

	/* If whoever started us ignores it, no exit status would be kept. */
	signal(SIGCHLD, SIG_DFL);
	if (pipe2(ends, O_CLOEXEC)) {
		child->problem = format_text("cannot make a pipe: %m");
		return result;
	}
	pid = fork();
	if (!pid)
		_exit(be_child(child, ends[1]));
	if (pid < 0)
		child->problem = format_text("cannot start a process: %m");
	close(ends[1]);
	if (pid > 0)
		result = follow(child, pid, ends[0], to);
	close(ends[0]);
	return result;
}

bool child_lingers(struct child *child)
{
	if (child->left_behind && waitpid(child->left_behind, NULL, WNOHANG))
		child->left_behind = 0;
	return child->left_behind;
}
