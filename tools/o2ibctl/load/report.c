// SPDX-License-Identifier: GPL-2.0
/* The results of o2ibctl load, and what a failure probably means. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "load.h"

static struct text local_nid(const struct o2ib_load_local *local)
{
	return format_nid(make_nid(local->addr, local->net));
}

static struct text peer_nid(const struct o2ib_load_run *run)
{
	return format_nid(make_nid(run->peer, run->local.net));
}

static const char *op_name(const struct o2ib_load_run *run)
{
	return run->op == O2IB_LOAD_PUT ? "put" : "get";
}

static double seconds(const struct o2ib_load_run *run)
{
	return (double)run->elapsed_ns / NSEC_PER_SEC;
}

static double rate(const struct o2ib_load_run *run, __u64 count)
{
	return run->elapsed_ns ? (double)count / seconds(run) : 0;
}

/* A positive errno, or 0. Being interrupted is no failure. */
static int first_error(const struct o2ib_load_run *run)
{
	return run->error == -EINTR ? 0 : -run->error;
}

static bool succeeded(const struct o2ib_load_run *run)
{
	return run->done && !run->failed && !run->corrupt && !first_error(run);
}

/* Even with --no-verify, a wrong length counts as corrupt. But then 0 would prove nothing. */
static bool knows_corrupt(const struct o2ib_load_run *run)
{
	return run->corrupt || (run->flags & O2IB_LOAD_VERIFY);
}

static void print_text(const struct o2ib_load_run *run)
{
	printf("%s of %s%u bytes, %u at a time, from %s to %s\n", op_name(run),
	       run->flags & O2IB_LOAD_RANDOM ? "up to " : "", run->size,
	       run->concurrency, local_nid(&run->local).s, peer_nid(run).s);
	printf("  operations  %llu (%s/s)\n", run->done, format_rate(rate(run, run->done)).s);
	printf("  bytes       %llu (%s/s)\n", run->bytes, format_bytes(rate(run, run->bytes)).s);
	printf("  seconds     %.3f%s\n", seconds(run),
	       run->error == -EINTR ? " (interrupted)" : "");
	printf("  failed      %llu\n", run->failed);
	if (knows_corrupt(run))
		printf("  corrupt     %llu\n", run->corrupt);
	else
		puts("  corrupt     unknown: no byte was checked (--no-verify)");
}

static void print_json(const struct o2ib_load_run *run)
{
	struct json_object *root = jsonout_new();

	jsonout_string(root, "local_nid", local_nid(&run->local).s);
	jsonout_string(root, "peer_nid", peer_nid(run).s);
	jsonout_string(root, "op", op_name(run));
	jsonout_uint(root, "size_bytes", run->size);
	jsonout_uint(root, "offset_bytes", run->offset);
	jsonout_uint(root, "concurrency", run->concurrency);
	jsonout_bool(root, "verify", run->flags & O2IB_LOAD_VERIFY);
	jsonout_bool(root, "gap", run->flags & O2IB_LOAD_GAP);
	jsonout_bool(root, "random", run->flags & O2IB_LOAD_RANDOM);
	jsonout_uint(root, "operations", run->done);
	jsonout_uint(root, "bytes", run->bytes);
	jsonout_real(root, "elapsed_seconds", seconds(run), 6);
	jsonout_real(root, "operations_per_second", rate(run, run->done), 3);
	jsonout_real(root, "bytes_per_second", rate(run, run->bytes), 3);
	jsonout_uint(root, "failed", run->failed);
	if (knows_corrupt(run))
		jsonout_uint(root, "corrupt", run->corrupt);
	else
		jsonout_string(root, "corrupt", NULL);
	jsonout_bool(root, "interrupted", run->error == -EINTR);
	jsonout_int(root, "errno", first_error(run));
	jsonout_bool(root, "ok", succeeded(run));
	jsonout_print(root);
}

int load_explain_refusal(const struct o2ib_load_local *local, int error)
{
	struct text nid = local_nid(local);

	switch (error) {
	case EPERM:
		return cli_fail("this needs CAP_NET_ADMIN; run it as root");
	case ENODEV:
		return cli_fail("no RDMA device has the address of %s; see 'rdma link'", nid.s);
	case EADDRINUSE:
		return cli_fail("%s is in use, probably by LNet; pick another --net", nid.s);
	case ENETDOWN:
		return cli_fail("the link of %s is down; see 'ip link' and 'rdma link'", nid.s);
	case EBUSY:
		return cli_fail("a run is in progress on this node; wait for it, or end it");
	case ENOTTY:
		return cli_fail("ko2iblnd_load is from another release; reload the modules");
	default:
		return cli_fail("ko2iblnd_load refused: %s; see 'dmesg'", strerror(error));
	}
}

static int explain_error(const struct o2ib_load_run *run, int error)
{
	struct text peer = peer_nid(run);

	switch (error) {
	case EINVAL:
		return cli_fail("a buffer could not be registered; 'dmesg' at its end says why");
	case EHOSTUNREACH:
		return cli_fail("nothing listens at %s, or there is no such host; %s", peer.s,
				"run 'o2ibctl load --listen IFACE' there");
	case ECONNREFUSED:
		return cli_fail("%s rejected the connection; %s", peer.s,
				"check that --net matches, and see the reason in o2ibtop");
	case ETIMEDOUT:
		return cli_fail("%s did not answer in time; check that node and the fabric",
				peer.s);
	case EIO:
	case ECONNABORTED:
	case ECONNRESET:
		return cli_fail("the connection with %s broke; %s", peer.s,
				"check that node and the fabric, and see 'dmesg' at both ends");
	case ENETDOWN:
	case ENODEV:
		return load_explain_refusal(&run->local, error);
	default:
		return cli_fail("an operation with %s failed: %s; see 'dmesg' at both ends",
				peer.s, strerror(error));
	}
}

static int explain_failure(const struct o2ib_load_run *run)
{
	if (run->corrupt)
		return cli_fail("data exchanged with %s arrived wrong; %s", peer_nid(run).s,
				"keep real data off this path, and see 'dmesg' at both ends");
	if (first_error(run))
		return explain_error(run, first_error(run));
	if (run->failed)
		return cli_fail("operations failed after the interruption; %s",
				"let a run end by itself to see why");
	return cli_fail("the run ended before any operation did; let it run for longer");
}

int load_report(const struct o2ib_load_run *run, bool json)
{
	if (json)
		print_json(run);
	else
		print_text(run);
	if (cli_flush())
		return EXIT_FAILURE;
	return succeeded(run) ? EXIT_SUCCESS : explain_failure(run);
}
