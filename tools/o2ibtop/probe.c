// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "o2ibtop.h"
#include "o2ibtop.skel.h"
#include "probe.h"
#include "timer.h"

#define BATCH 256

static void explain(const char *step, int error)
{
	if (error == EPERM)
		cli_fail("not allowed to trace with BPF; run this as root");
	else
		cli_fail("cannot %s the BPF programs: %s; set O2IBTOP_DEBUG=1 to see why",
			 step, strerror(error));
}

struct o2ibtop_bpf *probe_start(void)
{
	struct o2ibtop_bpf *probe;
	int error;

	if (!getenv("O2IBTOP_DEBUG"))
		libbpf_set_print(NULL);
	probe = o2ibtop_bpf__open_and_load();
	if (!probe) {
		explain("load", errno);
		return NULL;
	}
	error = -o2ibtop_bpf__attach(probe);
	if (!error)
		return probe;
	if (error == ENOENT)
		cli_fail("the driver's tracepoints are missing; try 'modprobe ko2iblnd_trace'");
	else
		explain("attach", error);
	probe_stop(probe);
	return NULL;
}

void probe_stop(struct o2ibtop_bpf *probe)
{
	o2ibtop_bpf__destroy(probe);
}

/* An array of entries, each of which starts with its key. */
struct entries {
	char *array;
	size_t *count;
	size_t size;
	size_t value_offset;
};

static void append(const struct entries *to, const struct bpf_map *map,
		   const char *keys, const char *values, size_t count)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);

	for (size_t i = 0; i < count && *to->count < bpf_map__max_entries(map); i++) {
		char *entry = to->array + (*to->count)++ * to->size;

		memcpy(entry, keys + i * key_size, key_size);
		memcpy(entry + to->value_offset, values + i * value_size, value_size);
	}
}

static int read_map(const struct bpf_map *map, const struct entries *to)
{
	char *keys = cli_need(calloc(BATCH, bpf_map__key_size(map)));
	char *values = cli_need(calloc(BATCH, bpf_map__value_size(map)));
	__u32 position, *from = NULL;
	int error = 0;

	*to->count = 0;
	while (!error) {
		__u32 count = BATCH;

		error = bpf_map_lookup_batch(bpf_map__fd(map), from, &position,
					     keys, values, &count, NULL);
		/* ENOENT comes with the last entries. */
		if (!error || error == -ENOENT)
			append(to, map, keys, values, count);
		from = &position;
	}
	free(keys);
	free(values);
	return error == -ENOENT ? 0 : error;
}

/* The kernel skips a program whose event interrupts that same program. */
static __u64 count_missed(const struct o2ibtop_bpf *probe)
{
	struct bpf_program *program = NULL;
	__u64 missed = 0;

	while ((program = bpf_object__next_program(probe->obj, program))) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}

int probe_read(struct o2ibtop_bpf *probe, struct snapshot *snapshot)
{
	const struct entries peers = {
		(char *)snapshot->peers, &snapshot->peer_count,
		sizeof(struct peer_entry), offsetof(struct peer_entry, value),
	};
	const struct entries pools = {
		(char *)snapshot->pools, &snapshot->pool_count,
		sizeof(struct pool_entry), offsetof(struct pool_entry, value),
	};
	const struct entries rejects = {
		(char *)snapshot->rejects, &snapshot->reject_count,
		sizeof(struct reject_entry), offsetof(struct reject_entry, value),
	};

	snapshot->time_ns = timer_now();
	snapshot->unlisted = probe->bss->unlisted;
	snapshot->lost.map_full = probe->bss->map_full;
	snapshot->lost.unreadable = probe->bss->unreadable;
	snapshot->lost.missed = count_missed(probe);
	return read_map(probe->maps.peers, &peers) ?:
	       read_map(probe->maps.pools, &pools) ?:
	       read_map(probe->maps.rejects, &rejects);
}
