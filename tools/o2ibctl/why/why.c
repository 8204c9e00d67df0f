// SPDX-License-Identifier: GPL-2.0
/* o2ibctl why: what is wrong between this node and one peer. */
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "o2ibctl/commands.h"
#include "why.h"

#define SINCE_MAX (366ULL * 86400)

static const char help[] =
	"Usage: o2ibctl why NID [--since SECONDS] [--recording FILE] [--json]\n"
	"\n"
	"Says what is wrong between this node and a peer: a verdict, its evidence and the\n"
	"next step. It sends nothing, and watches the counters for a second. Without root\n"
	"it cannot read the flight recorder, and can tell less.\n"
	"\n"
	"  --since SECONDS    leave out what happened more than this long ago\n"
	"  --recording FILE   judge a file from 'o2ibctl dump', as of when it was made\n"
	"  --json             print one JSON object\n"
	"\n"
	"Exit status: 0 for any answer, 2 for wrong usage, 1 if there is nothing to read.\n"
	"\n"
	"Examples:\n"
	"  o2ibctl why 192.0.2.2@o2ib\n"
	"  o2ibctl why 192.0.2.2@o2ib1 --since 300 --json | jq -r '.causes[].name'\n";

struct request {
	__u64 peer;
	__u64 since;
	const char *file;
	bool json;
};

static struct request read_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' },
		{ "recording", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct request request = {};
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1) {
		if (option == 's')
			request.since = cli_number("--since", optarg, 1, SINCE_MAX);
		else if (option == 'r')
			request.file = optarg;
		else
			request.json = true;
	}
	if (optind == argc)
		cli_usage_error("give the peer's NID, as in 192.0.2.2@o2ib");
	request.peer = parse_nid(argv[optind]);
	if (!request.peer)
		cli_usage_error("'%s' is not a NID such as 192.0.2.2@o2ib", argv[optind]);
	cli_no_more(argv + optind + 1);
	return request;
}

static int read_file(struct inquiry *inquiry, const char *path)
{
	FILE *from = fopen(path, "re");
	struct text problem;
	bool whole;

	if (!from)
		return cli_fail("cannot open %s: %s", path, strerror(errno));
	whole = recording_read(&inquiry->recording, from, &problem);
	fclose(from);
	inquiry->from_file = true;
	/* The latest trouble would be in the part that is missing. */
	return whole ? 0 : cli_fail("%s: %s; 'o2ibctl postmortem' reads what is whole", path,
				    problem.s);
}

/* The recorder comes last, so that it has what went wrong during the pause. */
static int read_node(struct inquiry *inquiry)
{
	why_sample(inquiry);
	inquiry->recorder_error = recording_take(&inquiry->recording, ALL_RINGS, inquiry->peer);
	if (!inquiry->driver_error || !inquiry->recorder_error)
		return 0;
	if (inquiry->recorder_error == -ENOENT || inquiry->driver_error == -ETIMEDOUT)
		return driver_complain(inquiry->driver_error);
	return recording_complain(inquiry->recorder_error);
}

int why_main(int argc, char **argv)
{
	static struct inquiry inquiry;
	struct request request = read_arguments(argc, argv);
	struct answer answer;
	int status;

	inquiry.peer = request.peer;
	status = request.file ? read_file(&inquiry, request.file) : read_node(&inquiry);
	if (status)
		return status;

	why_read_recording(&inquiry);
	if (!why_has_peer_facts(&inquiry))
		why_read_counters(&inquiry);
	why_read_samples(&inquiry);
	if (request.since)
		inquiry.since = inquiry.now - (double)request.since;
	answer = why_judge(&inquiry);

	if (request.json)
		why_print_json(&inquiry, &answer);
	else
		why_print_text(&inquiry, &answer);
	return cli_flush();
}
