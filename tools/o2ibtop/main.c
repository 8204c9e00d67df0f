// SPDX-License-Identifier: GPL-2.0
/* o2ibtop: takes a snapshot at each interval, and shows what changed. */
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "o2ibtop/views/canvas.h"
#include "top.h"

struct top {
	struct options options;
	struct choice choice;
	struct source source;
	bool on_screen;
	bool quit;
	int read_error;		/* kept until the screen has been closed */
};

static void start(struct top *top)
{
	const struct report *report = &top->source.report;

	top->choice = top->options.choice;
	top->on_screen = !top->options.json && screen_open();
	if (top->on_screen)
		screen_show(report, &top->choice);
	else if (top->options.json && *report->without_bpf.s && !top->options.no_bpf)
		cli_fail("running on the counters only: %s", report->without_bpf.s);
}

static int update(struct top *top)
{
	const struct report *report = &top->source.report;

	top->read_error = source_update(&top->source, &top->choice);
	if (top->read_error)
		return EXIT_FAILURE;
	if (top->on_screen)
		screen_show(report, &top->choice);
	else if (top->options.json)
		json_show(report, &top->choice);
	else
		plain_show(report, &top->choice);
	return cli_flush();
}

/* Returns false if it is time to quit. Draws even with no key, for a resize. */
static bool take_keys(struct top *top)
{
	int key = screen_key();

	do {
		enum action action = key < 0 ? ACTION_DRAW : keys_press(&top->choice, key);

		if (action == ACTION_QUIT)
			return false;
		if (action == ACTION_ZERO)
			source_clear_detail(&top->source);
		source_follow(&top->source, &top->choice);
		screen_show(&top->source.report, &top->choice);
		key = screen_key();
	} while (key >= 0);
	return true;
}

/* Returns false if it is time to quit. */
static bool wait_until(struct top *top, __u64 deadline)
{
	for (;;) {
		enum wakeup wakeup = timer_wait(deadline, top->on_screen ? screen_input() : -1);

		if (wakeup != WAKE_INPUT)
			return wakeup == WAKE_DEADLINE;
		if (top->on_screen && !take_keys(top))
			return false;
	}
}

/* Updates keep to a fixed beat, and skip the beats that a stall has cost. */
static __u64 next_beat(const struct top *top)
{
	__u64 now = clock_ns(CLOCK_MONOTONIC), interval = top->options.interval_ns;

	return now + interval - (now - top->source.start_ns) % interval;
}

static int watch(struct top *top)
{
	for (__u64 done = 0; !top->options.count || done < top->options.count;) {
		top->quit = !wait_until(top, next_beat(top));
		/* One last object, so that a program gets the final totals. */
		if (top->quit)
			return top->options.json ? update(top) : EXIT_SUCCESS;
		if (top->choice.paused)
			continue;
		if (update(top))
			return EXIT_FAILURE;
		done++;
	}
	return EXIT_SUCCESS;
}

static int finish(struct top *top, int status)
{
	if (top->on_screen)
		screen_close();
	if (top->read_error)
		return cli_fail("cannot read the BPF maps: %s; this needs Linux 5.6 or later, or --no-bpf",
				strerror(-top->read_error));
	if (status || !top->on_screen || top->quit)
		return status;
	/* --count has run out, and its last frame has gone with the screen. */
	plain_show(&top->source.report, &top->choice);
	return cli_flush();
}

int main(int argc, char **argv)
{
	static struct top top;
	int status;

	cli_set_name("o2ibtop");
	options_parse(argc, argv, &top.options);
	canvas_use_locale();
	timer_catch_signals();
	if (source_start(&top.source, &top.options))
		return EXIT_FAILURE;
	start(&top);
	status = finish(&top, watch(&top));
	source_stop(&top.source);
	return status;
}
