// SPDX-License-Identifier: GPL-2.0
/*
 * A guest's process 1: runs the host's commands, one at a time on each
 * virtio-serial port. "agent sweep" ends whatever commands left behind.
 *
 * A port outlives its clients, and a client may die in mid-frame. So frames
 * are delimited, not counted, and carry the id of their command:
 *
 *	START type id[8] payload END
 *
 * From the host: R run "ROWS COLUMNS TERM COMMAND" (no pty if ROWS is 0),
 * I input, C close input, S signal, W "ROWS COLUMNS".
 * To the host: O output, E error output, X exit status.
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define START		0xf5
#define END		0xf6
#define ESCAPE		0xf7
#define ESCAPE_BIT	0x80
#define ID_SIZE		8
#define CHUNK		16384
#define TICK_US		100000
#define HANGUP_TICKS	10
#define NEWS_TICKS	1200
#define SWEEP_TICKS	300
#define WORDS_MAX	64

struct buffer {
	char *data;
	size_t used, size;
};

static int port;
static struct buffer frame;

static struct {
	char id[ID_SIZE];
	pid_t pid;
	int in, out[2];
	bool tty, close_input, seen_connected;
	struct buffer input;
	size_t input_sent;
} job = { .in = -1, .out = { -1, -1 } };

static void append(struct buffer *buffer, const void *data, size_t size)
{
	if (buffer->used + size >= buffer->size) {
		buffer->size = 2 * (buffer->used + size) + 1;
		buffer->data = realloc(buffer->data, buffer->size);
		if (!buffer->data)
			err(1, "realloc");
	}
	memcpy(buffer->data + buffer->used, data, size);
	buffer->used += size;
	buffer->data[buffer->used] = 0;
}

static void shut(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Signals one session or, given 0, all but the kernel's, the agent's and ours. */
static int signal_session(pid_t session, int signal)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	int count = 0;

	while (proc && (entry = readdir(proc))) {
		pid_t pid = atoi(entry->d_name);
		pid_t sid = pid > 0 ? getsid(pid) : 0;

		if (session ? sid == session || pid == session : sid > 1 && sid != getsid(0))
			count += !kill(pid, signal);
	}
	if (proc)
		closedir(proc);
	return count;
}

/*
 * Data comes by interrupt, and news of a connection by a worker, seconds later on a busy
 * guest. Until the port has been seen connected, a hangup may be that of the last client.
 */
static bool host_gone(void)
{
	for (int tick = 0; tick < (job.seen_connected ? HANGUP_TICKS : NEWS_TICKS); tick++) {
		struct pollfd fd = { .fd = port };

		if (poll(&fd, 1, 0) <= 0) {
			job.seen_connected = true;
			return false;
		}
		usleep(tick ? TICK_US : TICK_US / 20);
	}
	return true;
}

static void forget_job(void)
{
	shut(&job.in);
	shut(&job.out[0]);
	shut(&job.out[1]);
	job.pid = 0;
	job.close_input = false;
	job.seen_connected = false;
	job.input.used = 0;
	job.input_sent = 0;
}

static void abandon_job(void)
{
	if (job.pid) {
		/* Stopped first, or a shell could fork behind the search. */
		signal_session(job.pid, SIGSTOP);
		signal_session(job.pid, SIGKILL);
	}
	forget_job();
}

static void send_frame(char type, const void *payload, size_t size)
{
	static unsigned char wire[2 * CHUNK + ID_SIZE + 3];
	const unsigned char *byte = payload;
	size_t used = 2 + ID_SIZE;

	wire[0] = START;
	wire[1] = type;
	memcpy(wire + 2, job.id, ID_SIZE);
	for (; size--; byte++) {
		bool special = *byte >= START && *byte <= ESCAPE;

		if (special)
			wire[used++] = ESCAPE;
		wire[used++] = special ? *byte ^ ESCAPE_BIT : *byte;
	}
	wire[used++] = END;

	for (size_t sent = 0; sent < used;) {
		struct pollfd fd = { .fd = port, .events = POLLOUT };
		ssize_t count = write(port, wire + sent, used - sent);

		if (count > 0) {
			sent += count;
			continue;
		}
		poll(&fd, 1, -1);
		if (fd.revents & POLLHUP && host_gone()) {
			abandon_job();
			return;
		}
	}
}

/*
 * An emulated CPU takes as long to start bash as most programs, so plain words
 * run without it. Returns if they need it: "cd" and "NAME=VALUE" are no programs.
 */
static void exec_plain(const char *command)
{
	char *words[WORDS_MAX] = {}, *copy;
	int count = 0;

	for (const char *at = command; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(" _-+=.,:/@", *at))
			return;
	copy = strdup(command);
	for (char *word = strtok(copy, " "); word && count < WORDS_MAX; word = strtok(NULL, " "))
		words[count++] = word;
	if (count && count < WORDS_MAX)
		execvp(words[0], words);
	free(copy);
}

static void exec_shell(const char *command)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	exec_plain(command);
	execl("/bin/bash", "bash", "-c", command, NULL);
	err(127, "/bin/bash");
}

static void start_on_pty(const char *command, const char *term, struct winsize *size)
{
	job.pid = forkpty(&job.in, NULL, NULL, size);
	if (!job.pid) {
		setenv("TERM", term, 1);
		exec_shell(command);
	}
	job.out[0] = dup(job.in);
}

static void start_on_pipes(const char *command)
{
	int in[2], out[2], error[2];

	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || pipe2(error, O_CLOEXEC))
		err(1, "pipe");
	job.pid = fork();
	if (!job.pid) {
		setsid();
		dup2(in[0], 0);
		dup2(out[1], 1);
		dup2(error[1], 2);
		exec_shell(command);
	}
	close(in[0]);
	close(out[1]);
	close(error[1]);
	job.in = in[1];
	job.out[0] = out[0];
	job.out[1] = error[0];
}

static void start_job(const char *id, const char *request)
{
	struct winsize size = {};
	char term[64];
	int used;

	abandon_job();
	if (sscanf(request, "%hu %hu %63s%n", &size.ws_row, &size.ws_col, term, &used) != 3)
		return;
	memcpy(job.id, id, ID_SIZE);
	job.tty = size.ws_row;
	if (job.tty)
		start_on_pty(request + used + 1, term, &size);
	else
		start_on_pipes(request + used + 1);
	if (job.pid < 0) {
		static const char message[] = "lab: the guest cannot fork\n";

		forget_job();
		send_frame('E', message, strlen(message));
		send_frame('X', "126", 3);
		return;
	}
	fcntl(job.in, F_SETFL, O_NONBLOCK);
	fcntl(job.out[0], F_SETFL, O_NONBLOCK);
	fcntl(job.out[1], F_SETFL, O_NONBLOCK);
}

static void handle_frame(char type, const char *id, const char *payload, size_t size)
{
	struct winsize window = {};

	if (type == 'R')
		start_job(id, payload);
	if (!job.pid || memcmp(id, job.id, ID_SIZE))
		return;
	if (type == 'I' && job.in >= 0)
		append(&job.input, payload, size);
	else if (type == 'C')
		job.close_input = true;
	else if (type == 'S')
		signal_session(job.pid, atoi(payload));
	else if (type == 'W' && sscanf(payload, "%hu %hu", &window.ws_row, &window.ws_col) == 2)
		ioctl(job.out[0], TIOCSWINSZ, &window);
}

/* False if no client is connected. */
static bool read_port(void)
{
	static unsigned char flip;
	unsigned char data[CHUNK];
	ssize_t count = read(port, data, sizeof(data));

	for (ssize_t i = 0; i < count; i++) {
		unsigned char byte = data[i] ^ flip;

		flip = data[i] == ESCAPE ? ESCAPE_BIT : 0;
		if (data[i] == END && frame.used > ID_SIZE)
			handle_frame(frame.data[0], frame.data + 1, frame.data + 1 + ID_SIZE,
				     frame.used - 1 - ID_SIZE);
		if (data[i] == START || data[i] == END)
			frame.used = 0;
		else if (data[i] != ESCAPE)
			append(&frame, &byte, 1);
	}
	return count;
}

static void feed_job(void)
{
	if (job.in >= 0 && job.input.used) {
		ssize_t count = write(job.in, job.input.data + job.input_sent,
				      job.input.used - job.input_sent);

		if (count > 0)
			job.input_sent += count;
		else if (errno != EAGAIN)
			shut(&job.in);
		if (job.input_sent == job.input.used) {
			job.input.used = 0;
			job.input_sent = 0;
		}
	}
	if (job.close_input && !job.input.used) {
		if (job.tty && write(job.in, "\4", 1) < 0)
			return;
		shut(&job.in);
	}
}

static bool forward_output(int stream)
{
	char data[CHUNK];
	ssize_t count = read(job.out[stream], data, sizeof(data));

	if (count > 0)
		send_frame("OE"[stream], data, count);
	else if (!count || errno != EAGAIN)
		shut(&job.out[stream]);
	return count > 0;
}

/* Keeps a background process from dying of SIGPIPE once its command has returned. */
static void discard_output(int fd)
{
	char data[CHUNK];

	if (fork())
		return;
	dup2(fd, 0);
	closefrom(1);
	fcntl(0, F_SETFL, 0);
	while (read(0, data, sizeof(data)) > 0)
		;
	_exit(0);
}

static void finish_job(int status)
{
	char text[16];

	/* Its session may be empty now, and the number reused. */
	job.pid = 0;
	for (int stream = 0; stream < 2; stream++) {
		/* Bounded, as a background process may write for ever; a pipe holds 4 chunks. */
		for (int i = 0; i < 64 && forward_output(stream); i++)
			;
		if (job.out[stream] >= 0)
			discard_output(job.out[stream]);
	}
	status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame('X', text, sprintf(text, "%d", status));
	forget_job();
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		return;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == job.pid)
			finish_job(status);
}

static void serve(void)
{
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	int edges = epoll_create1(EPOLL_CLOEXEC);
	sigset_t mask;
	int signals;

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	signals = signalfd(-1, &mask, SFD_CLOEXEC);
	sigaddset(&mask, SIGPIPE);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	epoll_ctl(edges, EPOLL_CTL_ADD, port, &edge);
	/* A job that was abandoned may be slow to die, and must still be reaped. */
	epoll_ctl(edges, EPOLL_CTL_ADD, signals, &(struct epoll_event) { .events = EPOLLIN });

	for (;;) {
		struct pollfd fds[] = {
			{ .fd = port, .events = POLLIN },
			{ .fd = job.out[0], .events = POLLIN },
			{ .fd = job.out[1], .events = POLLIN },
			{ .fd = signals, .events = POLLIN },
			{ .fd = job.input.used ? job.in : -1, .events = POLLOUT },
		};

		poll(fds, 5, -1);
		if (fds[0].revents && !read_port()) {
			/* An unconnected port is always ready, so wait for it to change. */
			if (!job.pid)
				epoll_wait(edges, &edge, 1, -1);
			else if (host_gone())
				abandon_job();
		}
		job.seen_connected |= !(fds[0].revents & POLLHUP);
		feed_job();
		for (int stream = 0; stream < 2; stream++)
			if (fds[1 + stream].revents)
				forward_output(stream);
		if (fds[3].revents)
			reap(signals);
	}
}

static int sweep(void)
{
	for (int tick = 0; tick < SWEEP_TICKS; tick++) {
		if (!signal_session(0, SIGKILL))
			return 0;
		usleep(TICK_US);
	}
	errx(1, "a leftover process does not die");
}

/* The kernel panics as process 1 ends, and drops what the console has yet to send. */
static void drain_console(void)
{
	if (getpid() == 1)
		tcdrain(STDERR_FILENO);
}

int main(int argc, char **argv)
{
	glob_t ports;

	if (getpid() != 1) {
		if (argc != 2 || strcmp(argv[1], "sweep") || access("/lab/settings", F_OK))
			errx(2, "this runs only in a lab guest");
		return sweep();
	}

	atexit(drain_console);
	if (glob("/dev/vport*", 0, NULL, &ports))
		errx(1, "no virtio-serial ports");
	for (size_t i = 0; i < ports.gl_pathc; i++) {
		port = open(ports.gl_pathv[i], O_RDWR | O_NONBLOCK | O_CLOEXEC);
		if (port < 0)
			err(1, "%s", ports.gl_pathv[i]);
		if (!fork())
			serve();
		close(port);
	}
	puts("lab: ready");
	fflush(stdout);
	for (;;)
		wait(NULL);
}
