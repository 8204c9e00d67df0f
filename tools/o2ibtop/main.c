// SPDX-License-Identifier: GPL-2.0
/* o2ibtop: reads the BPF maps at each interval, and shows what changed. */
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "options.h"
#include "output.h"
#include "probe.h"
#include "timer.h"

struct top {
	struct options options;
	struct o2ibtop_bpf *probe;
	bool on_screen;
	bool quit;
	int read_error;		/* kept until the screen has been closed */
	__u64 start_ns;
	struct snapshot *now, *before;
	struct snapshot snapshots[2];
	struct report report;
};

static void start(struct top *top)
{
	top->start_ns = timer_now();
	top->now = &top->snapshots[0];
	top->before = &top->snapshots[1];
	top->now->time_ns = top->start_ns;
	top->before->time_ns = top->start_ns;
	report_build(&top->report, top->now, top->before, top->start_ns);
	top->on_screen = !top->options.json && screen_open();
	if (top->on_screen)
		screen_show(&top->report);
}

static int update(struct top *top)
{
	struct snapshot *spare = top->before;

	top->read_error = probe_read(top->probe, spare);
	if (top->read_error)
		return EXIT_FAILURE;
	top->before = top->now;
	top->now = spare;
	report_build(&top->report, top->now, top->before, top->start_ns);
	if (top->on_screen)
		screen_show(&top->report);
	else if (top->options.json)
		json_show(&top->report);
	else
		plain_show(&top->report);
	return cli_flush();
}

/* Returns false if it is time to quit. */
static bool wait_until(struct top *top, __u64 deadline)
{
	for (;;) {
		enum wakeup wakeup = timer_wait(deadline, top->on_screen ? screen_input() : -1);

		if (wakeup != WAKE_INPUT)
			return wakeup == WAKE_DEADLINE;
		if (!top->on_screen)
			continue;
		if (screen_wants_quit())
			return false;
		screen_show(&top->report);
	}
}

/* Updates keep to a fixed beat, and skip the beats that a stall has cost. */
static __u64 next_beat(const struct top *top)
{
	__u64 now = timer_now();

	return now + top->options.interval_ns - (now - top->start_ns) % top->options.interval_ns;
}

static int watch(struct top *top)
{
	for (__u64 done = 0; !top->options.count || done < top->options.count; done++) {
		top->quit = !wait_until(top, next_beat(top));
		/* One last object, so that a program gets the final totals. */
		if (top->quit)
			return top->options.json ? update(top) : EXIT_SUCCESS;
		if (update(top))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static int finish(struct top *top, int status)
{
	if (top->on_screen)
		screen_close();
	if (top->read_error)
		return cli_fail("cannot read the BPF maps: %s; this needs Linux 5.6 or later",
				strerror(-top->read_error));
	if (status || !top->on_screen || top->quit)
		return status;
	/* --count has run out, and its last frame has gone with the screen. */
	plain_show(&top->report);
	return cli_flush();
}

int main(int argc, char **argv)
{
	static struct top top;
	int status;

	cli_set_name("o2ibtop");
	options_parse(argc, argv, &top.options);
	timer_catch_signals();
	top.probe = probe_start();
	if (!top.probe)
		return EXIT_FAILURE;
	start(&top);
	status = finish(&top, watch(&top));
	probe_stop(top.probe);
	return status;
}
