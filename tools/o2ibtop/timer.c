// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <time.h>

#include "top.h"

static sig_atomic_t quit;
static sigset_t waiting_mask;

static void note_quit(int number)
{
	quit = number;
}

void timer_catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = note_quit }, old;
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&blocked, numbers[i]);
	sigprocmask(SIG_BLOCK, &blocked, &waiting_mask);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		sigaction(numbers[i], NULL, &old);
		/* nohup has asked for a hangup to be ignored. */
		if (numbers[i] != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

enum wakeup timer_wait(__u64 deadline, int input)
{
	struct pollfd watch = { .fd = input, .events = POLLIN };
	__u64 now = clock_ns(CLOCK_MONOTONIC);
	__u64 left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	int ready = ppoll(&watch, 1, &timeout, &waiting_mask);

	if (quit || (watch.revents & ~POLLIN))
		return WAKE_QUIT;
	return ready ? WAKE_INPUT : WAKE_DEADLINE;
}
