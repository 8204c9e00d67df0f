// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/sysfs.h"
#include "compat/bpf.h"
#include "o2ibtop.h"
#include "o2ibtop.skel.h"
#include "snapshot.h"

#define BATCH 256

/* Looking up so many peers is cheaper than walking the buckets of the smallest default map. */
#define FEW_PEERS 128

static struct text explain(int error)
{
	if (strstr(sysfs_read("/sys/kernel/security/lockdown").s, "[confidentiality]"))
		return format_text("kernel lockdown forbids BPF tracing");
	if (error == EPROTO)
		return format_text("BPF could not attach; is ko2iblnd_trace of this release?");
	if (error == EPERM)
		return format_text("not allowed to use BPF; run this as root");
	return format_text("BPF failed: %s; O2IBTOP_DEBUG=1 shows why", strerror(error));
}

static int load(struct o2ibtop_bpf *probe, size_t room)
{
	int error = bpf_map__set_max_entries(probe->maps.peers, room) ?:
		    bpf_map__set_max_entries(probe->maps.rejects, room) ?:
		    o2ibtop_bpf__load(probe);

	/* Only from attaching does ENOENT mean a missing tracepoint. */
	return error == -ENOENT ? -EOPNOTSUPP : error;
}

/* The kernel refuses a program that reads more arguments than its tracepoint has. */
static int attach(struct o2ibtop_bpf *probe)
{
	int error = o2ibtop_bpf__attach(probe);

	return error == -EINVAL ? -EPROTO : error;
}

int probe_start(struct o2ibtop_bpf **probe, size_t room, struct text *why)
{
	int error;

	libbpf_return_errors();
	if (!getenv("O2IBTOP_DEBUG"))
		libbpf_set_print(NULL);
	*probe = o2ibtop_bpf__open();
	error = *probe ? load(*probe, room) ?: attach(*probe) : -errno;
	if (!error)
		return 0;
	*why = explain(-error);
	probe_stop(*probe);
	*probe = NULL;
	return error;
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

/* The buffers are for the largest key and the largest value. */
static int read_map(const struct bpf_map *map, const struct entries *to)
{
	static char keys[BATCH * sizeof(struct top_pool_key)];
	static char values[BATCH * sizeof(struct top_peer)];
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
	return error == -ENOENT ? 0 : error;
}

/* The kernel skips a program whose event interrupts that same program. */
static __u64 count_missed(const struct o2ibtop_bpf *probe)
{
	struct bpf_program *program;
	__u64 missed = 0;

	bpf_object__for_each_program(program, probe->obj) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}

static int read_if_changed(const struct bpf_map *map, const struct entries *to,
			   __u64 changes, __u64 *seen)
{
	if (changes == *seen)
		return 0;
	*seen = changes;
	return read_map(map, to);
}

static int read_peers(const struct o2ibtop_bpf *probe, struct snapshot *snapshot)
{
	const struct entries peers = {
		(char *)snapshot->peers, &snapshot->peer_count,
		sizeof(struct peer_entry), offsetof(struct peer_entry, value),
	};
	int map = bpf_map__fd(probe->maps.peers), error = 0;
	__u64 additions = probe->bss->additions;

	if (additions != snapshot->additions || snapshot->peer_count > FEW_PEERS) {
		snapshot->additions = additions;
		return read_map(probe->maps.peers, &peers);
	}
	for (size_t i = 0; i < snapshot->peer_count && !error; i++)
		error = bpf_map_lookup_elem(map, &snapshot->peers[i].nid, &snapshot->peers[i].value);
	return error;
}

int probe_read(struct o2ibtop_bpf *probe, struct snapshot *snapshot)
{
	const struct entries pools = {
		(char *)snapshot->pools, &snapshot->pool_count,
		sizeof(struct pool_entry), offsetof(struct pool_entry, value),
	};
	const struct entries rejects = {
		(char *)snapshot->rejects, &snapshot->reject_count,
		sizeof(struct reject_entry), offsetof(struct reject_entry, value),
	};

	snapshot->unlisted = probe->bss->unlisted;
	snapshot->lost.map_full = probe->bss->map_full;
	snapshot->lost.unreadable = probe->bss->unreadable;
	snapshot->lost.missed = count_missed(probe);
	return read_peers(probe, snapshot) ?:
	       read_if_changed(probe->maps.pools, &pools, probe->bss->pool_changes,
			       &snapshot->pool_changes) ?:
	       read_if_changed(probe->maps.rejects, &rejects, probe->bss->reject_changes,
			       &snapshot->reject_changes);
}

void probe_watch(struct o2ibtop_bpf *probe, __u64 nid)
{
	probe->bss->watched = nid;
}

const struct top_stages *probe_stages(const struct o2ibtop_bpf *probe)
{
	return &probe->bss->stages;
}
