// SPDX-License-Identifier: GPL-2.0
/* o2ibctl why: what is wrong between this node and one peer, or any. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/hosts.h"
#include "o2ibctl/commands.h"
#include "why.h"

#define SINCE_MAX (366ULL * 86400)

static const char help[] =
	"Usage: o2ibctl why [PEER] [--since SECONDS] [--recording FILE] [--json]\n"
	"\n"
	"Says what is wrong between this node and a peer: a verdict, its evidence and the\n"
	"next step. With no PEER, it lists the peers that are sick, the worst first. It\n"
	"sends nothing, and watches the counters for a second. Without root it cannot\n"
	"read the flight recorder, and can tell less.\n"
	"\n"
	"  PEER               a NID, an IPv4 address, or a name from /etc/o2ib/hosts or\n"
	"                     /etc/hosts\n"
	"  --since SECONDS    leave out what happened more than this long ago\n"
	"  --recording FILE   judge a file from 'o2ibctl dump', as of when it was made\n"
	"  --json             print one JSON object\n"
	"\n"
	"Exit status: 0 for any answer, 2 for wrong usage, 1 if there is nothing to read.\n"
	"\n"
	"Examples:\n"
	"  o2ibctl why\n"
	"  o2ibctl why 192.0.2.2@o2ib\n"
	"  o2ibctl why 192.0.2.2@o2ib1 --since 300 --json | jq -r '.causes[].name'\n";

struct request {
	const char *host;	/* NULL for a NID, and for the whole node */
	__u64 peer;
	__u64 since;
	const char *file;
	bool json;
};

static bool is_host(const char *text)
{
	struct in_addr address;

	if (!text[strspn(text, "0123456789.")])
		return inet_pton(AF_INET, text, &address) == 1;
	while (isalnum((unsigned char)*text) || (*text && strchr("-_.", *text)))
		text++;
	return !*text;
}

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
		return request;
	request.peer = parse_nid(argv[optind]);
	request.host = request.peer ? NULL : argv[optind];
	if (request.host && !is_host(request.host))
		cli_usage_error("'%s' is not a NID such as 192.0.2.2@o2ib, an address or a host's name",
				request.host);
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

/* Either name may have a domain that the other lacks. */
static bool is_called(__u64 peer, const char *text)
{
	const char *name = host_name(peer);
	struct in_addr address;
	size_t length;

	if (inet_pton(AF_INET, text, &address) == 1)
		return o2ib_nid_addr(peer) == ntohl(address.s_addr);
	if (!name)
		return false;
	length = min(strlen(name), strlen(text));
	return !strncasecmp(name, text, length) && strchr(".", name[length]) &&
	       strchr(".", text[length]);
}

/* Of a host's NIDs, the one that is worst off. */
static int find_host(struct inquiry *inquiry, const char *host)
{
	struct survey survey = why_survey(inquiry, is_called, host);

	inquiry->peer = survey.count ? survey.patients->peer : 0;
	for (size_t i = 0; i < survey.count; i++)
		free(survey.patients[i].gist);
	free(survey.patients);
	if (inquiry->peer)
		return 0;
	return cli_fail("no peer is known as '%s'; see 'o2ibctl peers', or give its NID", host);
}

static int tell_of_node(const struct inquiry *inquiry, bool json)
{
	static struct survey survey;

	survey = why_survey(inquiry, NULL, NULL);
	if (json)
		why_print_summary_json(inquiry, &survey);
	else
		why_print_summary(inquiry, &survey);
	return cli_flush();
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
	why_set_clock(&inquiry);
	if (request.since)
		inquiry.since = inquiry.now - (double)request.since;
	if (request.host && find_host(&inquiry, request.host))
		return EXIT_FAILURE;
	if (!inquiry.peer)
		return tell_of_node(&inquiry, request.json);

	why_read_recording(&inquiry);
	answer = why_answer(&inquiry);
	if (request.json)
		why_print_json(&inquiry, &answer);
	else
		why_print_text(&inquiry, &answer);
	return cli_flush();
}
