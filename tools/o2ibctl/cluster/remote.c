// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "remote.h"

#define TICK_NS		100000000
#define REASON_LENGTH	200
/* Two pipes, and a file that the caller may keep. */
#define FDS_PER_CALL	3
#define FDS_SPARE	32

enum { OUTPUT, ERRORS, PIPES };

struct call {
	size_t node;
	pid_t pid;		/* 0 once it has been waited for */
	int status;
	int pipes[PIPES];	/* -1 at their end */
	double began, heard;
	char said[512];		/* the end of its stderr */
	const char *refusal;
};

struct run {
	const struct remote *remote;
	const struct nodeset *nodes;
	size_t next, count, most;
	/* Time spent on answers here, which must not use up the others' timeout. */
	double busy;
	sigset_t mask;		/* as it was */
	struct call calls[REMOTE_CALLS_MAX];
};

static const int signals[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP };
static atomic_int interrupted;

static void note_signal(int number)
{
	if (number != SIGCHLD)
		interrupted = 1;
}

/* They arrive only within ppoll(), so none is missed. One that nohup ignores stays so. */
static void catch_signals(sigset_t *mask)
{
	struct sigaction old;
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sigaction(signals[i], NULL, &old);
		if (signals[i] != SIGCHLD && old.sa_handler == SIG_IGN)
			continue;
		sigaddset(&blocked, signals[i]);
		sigaction(signals[i], &(struct sigaction) { .sa_handler = note_signal }, NULL);
	}
	sigprocmask(SIG_BLOCK, &blocked, mask);
}

static void release_signals(const sigset_t *mask)
{
	sigprocmask(SIG_SETMASK, mask, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], SIG_DFL) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static size_t calls_allowed(void)
{
	rlim_t wanted = REMOTE_CALLS_MAX * FDS_PER_CALL + FDS_SPARE;
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_cur >= wanted)
		return REMOTE_CALLS_MAX;
	files.rlim_cur = files.rlim_max < wanted ? files.rlim_max : wanted;
	setrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur < FDS_SPARE + FDS_PER_CALL ? 1 :
	       (files.rlim_cur - FDS_SPARE) / FDS_PER_CALL;
}

static double now(const struct run *run)
{
	return clock_seconds(CLOCK_MONOTONIC) - run->busy;
}

/* In a session of its own, it cannot ask for a password, and can be ended with its children. */
static int spawn(const struct run *run, struct call *call, const int *ends)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	size_t count = 0;
	char **words;
	int error;

	while (run->remote->ssh[count])
		count++;
	words = cli_need(calloc(count + 3, sizeof(*words)));
	memcpy(words, run->remote->ssh, count * sizeof(*words));
	words[count] = (char *)run->nodes->names[call->node];
	words[count + 1] = (char *)run->remote->command;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[OUTPUT], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[ERRORS], STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &run->mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	error = posix_spawnp(&call->pid, words[0], &actions, &attributes, words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	free(words);
	return error;
}

static void close_pipes(const int *fds)
{
	for (int i = 0; i < PIPES; i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

/* Returns 0, or an errno. */
static int begin(const struct run *run, struct call *call)
{
	int ends[PIPES] = { -1, -1 }, fds[2], error = 0;

	for (int i = 0; i < PIPES && !error; i++) {
		if (pipe2(fds, O_CLOEXEC)) {
			error = errno;
			break;
		}
		fcntl(fds[0], F_SETFL, O_NONBLOCK);
		call->pipes[i] = fds[0];
		ends[i] = fds[1];
	}
	error = error ?: spawn(run, call, ends);
	close_pipes(ends);
	if (error)
		close_pipes(call->pipes);
	return error;
}

static void begin_more(struct run *run)
{
	const struct remote *remote = run->remote;
	double time = now(run);
	size_t lively = 0;

	for (size_t i = 0; i < run->count; i++)
		lively += time - run->calls[i].heard < REMOTE_QUIET_SECONDS;
	while (run->next < run->nodes->count && lively < remote->fanout && run->count < run->most) {
		struct call *call = &run->calls[run->count];
		int error;

		time = now(run);
		*call = (struct call) {
			.node = run->next, .pipes = { -1, -1 }, .began = time, .heard = time
		};
		error = begin(run, call);
		/* At the user's limit of processes, one that ends makes room. */
		if (error == EAGAIN && run->count)
			return;
		if (error)
			remote->end(run->next, make_printable(format_text("cannot run %s: %s",
				    remote->ssh[0], strerror(error)).s), remote->data);
		run->count += !error;
		lively += !error;
		run->next++;
	}
}

static void keep_end(struct call *call, const char *bytes, size_t size)
{
	size_t room = sizeof(call->said) - 1, old = strlen(call->said);
	size_t fresh = size < room ? size : room, kept = old < room - fresh ? old : room - fresh;

	memmove(call->said, call->said + old - kept, kept);
	memcpy(call->said + kept, bytes + size - fresh, fresh);
	call->said[kept + fresh] = '\0';
}

/* Returns whether there may be more. */
static bool read_pipe(struct run *run, struct call *call, int which)
{
	char chunk[65536];
	ssize_t size;

	if (call->pipes[which] < 0 || call->refusal)
		return false;
	size = read(call->pipes[which], chunk, sizeof(chunk));
	if (size > 0 && which == ERRORS) {
		keep_end(call, chunk, size);
	} else if (size > 0) {
		call->refusal = run->remote->take(call->node, chunk, size, run->remote->data);
		call->heard = now(run);
	} else if (!size || errno != EAGAIN) {
		close(call->pipes[which]);
		call->pipes[which] = -1;
	}
	return size > 0;
}

static void await_news(struct run *run)
{
	struct pollfd fds[REMOTE_CALLS_MAX * PIPES];
	size_t count = run->count * PIPES;
	int status;
	pid_t pid;

	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd) { run->calls[i / PIPES].pipes[i % PIPES], POLLIN, 0 };
	ppoll(fds, count, &(struct timespec) { .tv_nsec = TICK_NS }, &run->mask);
	/* While some pipe is always ready, ppoll() lets no signal in. */
	ppoll(NULL, 0, &(struct timespec) {}, &run->mask);
	for (size_t i = 0; i < count; i++)
		if (fds[i].revents)
			read_pipe(run, &run->calls[i / PIPES], i % PIPES);
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (size_t i = 0; i < run->count; i++) {
			if (run->calls[i].pid == pid) {
				run->calls[i].pid = 0;
				run->calls[i].status = status;
			}
		}
	}
}

static bool is_whole_word(const char *text, const char *word, size_t length)
{
	return (word == text || word[-1] == ' ') && !isalnum((unsigned char)word[length]);
}

char *remote_reason(const char *said, const char *node)
{
	const char *end = strchr(said, '\0'), *start;
	size_t length = strlen(node);
	char *line, *at, *reason;

	while (end > said && isspace((unsigned char)end[-1]))
		end--;
	for (start = end; start > said && start[-1] != '\n';)
		start--;
	line = string_of("%.*s", end - start < REASON_LENGTH ? (int)(end - start) : REASON_LENGTH, start);
	at = isdigit((unsigned char)*node) && !strchr(node, '.') ? NULL : strstr(line, node);
	if (!at || !is_whole_word(line, at, length))
		return line;
	reason = string_of("%.*sNODE%s", (int)(at - line), line, at + length);
	free(line);
	return reason;
}

/* A new string, or NULL. */
static char *problem_of(const struct run *run, const struct call *call)
{
	if (call->refusal)
		return string_of("%s", call->refusal);
	if (call->pid && interrupted)
		return string_of("interrupted");
	if (call->pid)
		return string_of("not done within %u s", run->remote->timeout);
	if (!call->status)
		return NULL;
	if (call->said[strspn(call->said, " \t\r\n")])
		return remote_reason(call->said, run->nodes->names[call->node]);
	if (WIFSIGNALED(call->status))
		return string_of("ended by signal %d", WTERMSIG(call->status));
	return string_of("exit status %d", WEXITSTATUS(call->status));
}

/* It waits neither for a process that cannot die, nor for one that was left holding a pipe. */
static void finish(struct run *run, struct call *call)
{
	char *problem;
	double start;

	if (call->pid)
		kill(-call->pid, SIGKILL);
	while (!call->pid && read_pipe(run, call, OUTPUT))
		continue;
	read_pipe(run, call, ERRORS);
	close_pipes(call->pipes);
	problem = problem_of(run, call);
	start = clock_seconds(CLOCK_MONOTONIC);
	run->remote->end(call->node, problem, run->remote->data);
	run->busy += clock_seconds(CLOCK_MONOTONIC) - start;
	free(problem);
}

static void finish_some(struct run *run)
{
	double time = now(run);

	for (size_t i = run->count; i--;) {
		struct call *call = &run->calls[i];

		if (call->pid && !call->refusal && !interrupted &&
		    time - call->began < run->remote->timeout)
			continue;
		finish(run, call);
		*call = run->calls[--run->count];
	}
}

void remote_run(const struct remote *remote, const struct nodeset *nodes)
{
	struct run *run = cli_need(calloc(1, sizeof(*run)));

	run->remote = remote;
	run->nodes = nodes;
	run->most = calls_allowed();
	catch_signals(&run->mask);
	while (!interrupted && (run->count || run->next < nodes->count)) {
		begin_more(run);
		await_news(run);
		finish_some(run);
	}
	for (; run->next < nodes->count; run->next++)
		remote->end(run->next, "interrupted", remote->data);
	release_signals(&run->mask);
	free(run);
}
