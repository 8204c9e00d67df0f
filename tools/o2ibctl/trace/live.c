// SPDX-License-Identifier: GPL-2.0
/* o2ibctl trace: following the events through BPF. */
#include <errno.h>
#include <json-c/json.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "compat/bpf.h"
#include "stream.h"
#include "stream.skel.h"
#include "trace.h"

#define POLL_MS 200

struct follower {
	struct trace *trace;
	struct stream_bpf *probe;
	__u64 lost;		/* that have been reported */
};

static sig_atomic_t quit;

static void note_quit(int number)
{
	quit = number;
}

static int explain(int error)
{
	if (error == EPERM && geteuid())
		return cli_fail("not allowed to trace with BPF; run this as root");
	if (error == EPERM)
		return cli_fail("BPF is not allowed here; run this as root, or add --recorded");
	if (error == ENOENT)
		return cli_fail("the driver's tracepoints are missing; try 'modprobe ko2iblnd_trace'");
	return cli_fail("cannot trace with BPF (%s), which takes Linux 5.8; add --recorded",
			strerror(error));
}

/* Returns 0 or an errno. */
static int attach(struct stream_bpf *probe, const struct trace *trace)
{
	probe->bss->least_ns = trace->least_ns;
	if (!trace->pattern)
		bpf_map__set_max_entries(probe->maps.unwanted, 1);
	for (int i = 0; i < O2IB_EVENT_COUNT; i++) {
		struct event_kind kind = event_kind(i);
		struct text name = format_text("on_%s", kind.name);

		bpf_program__set_autoload(bpf_object__find_program_by_name(probe->obj, name.s),
					  trace->kinds[i]);
		if (trace->pattern && kind.peer_at > 0)
			probe->bss->tests[i].peer_at = kind.peer_at;
		if (trace->least_ns && kind.duration_at > 0)
			probe->bss->tests[i].duration_at = kind.duration_at;
	}
	return -(stream_bpf__load(probe) ?: stream_bpf__attach(probe));
}

static void report_losses(struct follower *follower)
{
	__u64 lost = follower->probe->bss->lost - follower->lost;
	struct json_object *event;

	if (!lost)
		return;
	follower->lost += lost;
	if (!follower->trace->json) {
		printf("%llu events were lost; narrow the filter, or read faster\n", lost);
		return;
	}
	event = jsonout_new();
	jsonout_string(event, "event", "lost");
	jsonout_uint(event, "count", lost);
	jsonout_print(event);
}

static int take(void *data, void *bytes, size_t size)
{
	const struct stream_item *item = bytes;
	struct o2ib_entry entry = item->entry;
	struct follower *follower = data;
	struct json_object *event;

	(void)size;
	entry.unix_ns = entry.monotonic_ns + clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	event = event_decode(&entry, item->record, false);
	if (!trace_show(follower->trace, event))
		bpf_map_update_elem(bpf_map__fd(follower->probe->maps.unwanted),
				    item->record + event_kind(entry.event).peer_at, &(__u8){ 1 }, BPF_ANY);
	json_object_put(event);
	report_losses(follower);
	/* Under a flood the buffer never empties, so this is the only way out. */
	return quit || !follower->trace->left || ferror(stdout) ? -EINTR : 0;
}

static int follow(struct follower *follower)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGALRM };
	struct sigaction action = { .sa_handler = note_quit, .sa_flags = SA_RESTART };
	struct ring_buffer *ring = cli_need(ring_buffer__new(bpf_map__fd(follower->probe->maps.items),
							     take, follower, NULL));
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
	alarm(follower->trace->seconds);
	fputs("o2ibctl trace: attached; Ctrl-C ends\n", stderr);
	while (!quit && follower->trace->left && !status) {
		ring_buffer__poll(ring, POLL_MS);
		status = cli_flush();
	}

	/* What happened before the end is still shown. */
	stream_bpf__detach(follower->probe);
	quit = 0;
	ring_buffer__consume(ring);
	report_losses(follower);
	ring_buffer__free(ring);
	return status ?: cli_flush();
}

int trace_live(struct trace *trace)
{
	struct follower follower = { .trace = trace };
	int error, status;

	libbpf_return_errors();
	libbpf_set_print(NULL);
	follower.probe = stream_bpf__open();
	if (!follower.probe)
		return explain(errno);
	error = attach(follower.probe, trace);
	status = error ? explain(error) : follow(&follower);
	stream_bpf__destroy(follower.probe);
	return status;
}
