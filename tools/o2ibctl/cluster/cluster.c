// SPDX-License-Identifier: GPL-2.0
/* o2ibctl cluster: the command line. */
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

#include "cluster.h"
#include "common/cli.h"
#include "o2ibctl/commands.h"

#define DEFAULT_SSH	"ssh -T -x -o BatchMode=yes -o ConnectTimeout=10"
#define DEFAULT_FANOUT	64
#define WHY_SECONDS	30
#define BUNDLE_SECONDS	300
#define SINCE_MAX	(366ULL * 86400)

static const char help[] =
	"Usage: o2ibctl cluster why [NODES]... [OPTION]...\n"
	"       o2ibctl cluster bundle FOLDER [NODES]... [OPTION]...\n"
	"\n"
	"'why' asks each node for its verdicts and merges them: who is sick, worst first.\n"
	"'bundle' saves each node's bundle in FOLDER. Both go through ssh, and name the\n"
	"nodes that do not answer. NODES are written as in cn[001-100],oss[1-4].\n"
	"\n"
	"  --nodes FILE        more NODES; - is standard input\n"
	"  --ssh COMMAND       run as COMMAND NODE 'o2ibctl ...'; default:\n"
	"                      " DEFAULT_SSH "\n"
	"  --program COMMAND   o2ibctl on the nodes, as in 'sudo -n o2ibctl'\n"
	"  --fanout N          nodes at a time, 1 to " TEXT_OF(REMOTE_CALLS_MAX)
	", besides silent ones; default: " TEXT_OF(DEFAULT_FANOUT) "\n"
	"  --timeout SECONDS   for each node, 1 to 3600; default: " TEXT_OF(WHY_SECONDS)
	", or " TEXT_OF(BUNDLE_SECONDS) " for bundle\n"
	"  --answers FILE      why: ask nobody, and merge what clush or pdsh printed\n"
	"  --since SECONDS     why: leave out what happened more than this long ago\n"
	"  --mask-key KEYFILE  bundle: mask them with this file, which each node has\n"
	"  --all               leave nothing out to fit one screen\n"
	"  --json              print one JSON object\n"
	"\n"
	"Exit status: 0 only if all nodes are healthy, or all bundles are saved.\n"
	"\n"
	"Examples:\n"
	"  o2ibctl cluster why 'cn[0001-5000],oss[1-8]'\n"
	"  clush -w 'oss[1-8]' -u 30 o2ibctl why --json 2>&1 |\n"
	"      o2ibctl cluster why 'oss[1-8]' --answers -\n"
	"  o2ibctl cluster bundle incident 'oss[1-8],cn0042' && o2ibctl postmortem incident\n";

static char **split_words(const char *command)
{
	static wordexp_t words;

	if (wordexp(command, &words, WRDE_NOCMD) || !words.we_wordc)
		cli_usage_error("--ssh takes a program and its arguments, not '%s'", command);
	return words.we_wordv;
}

static void take_option(struct request *request, int option)
{
	if (option == 'n' && nodeset_read(&request->nodes, optarg))
		exit(EXIT_FAILURE);
	else if (option == 's')
		request->remote.ssh = split_words(optarg);
	else if (option == 'p')
		request->program = optarg;
	else if (option == 'f')
		request->remote.fanout = cli_number("--fanout", optarg, 1, REMOTE_CALLS_MAX);
	else if (option == 't')
		request->remote.timeout = cli_number("--timeout", optarg, 1, 3600);
	else if (option == 'A')
		request->answers = optarg;
	else if (option == 'S')
		request->since = cli_number("--since", optarg, 1, SINCE_MAX);
	else if (option == 'k')
		request->mask_key = optarg;
	request->all |= option == 'a';
	request->json |= option == 'j';
}

static void take_operands(struct request *request, char **words)
{
	if (!*words || (strcmp(*words, "why") && strcmp(*words, "bundle")))
		cli_usage_error("say 'why' or 'bundle' first");
	if (!strcmp(*words++, "bundle")) {
		if (!*words)
			cli_usage_error("give a FOLDER for the bundles");
		request->folder = *words++;
	}
	for (; *words; words++) {
		const char *problem = nodeset_expand(&request->nodes, *words);

		if (problem)
			cli_usage_error("'%.60s': %s", *words, problem);
	}
	nodeset_sort(&request->nodes);
}

static void read_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "nodes", required_argument, NULL, 'n' },
		{ "ssh", required_argument, NULL, 's' },
		{ "program", required_argument, NULL, 'p' },
		{ "fanout", required_argument, NULL, 'f' },
		{ "timeout", required_argument, NULL, 't' },
		{ "answers", required_argument, NULL, 'A' },
		{ "since", required_argument, NULL, 'S' },
		{ "mask-key", required_argument, NULL, 'k' },
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct remote *remote = &request->remote;
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1)
		take_option(request, option);
	take_operands(request, argv + optind);
	if (request->folder && (request->answers || request->since))
		cli_usage_error("--answers and --since are for 'why'");
	if (!request->folder && request->mask_key)
		cli_usage_error("--mask-key is for 'bundle'");
	if (request->answers && (remote->ssh || request->program || remote->fanout ||
				 remote->timeout || request->since))
		cli_usage_error("--answers asks nobody, so it takes no option about asking");
	if (!request->nodes.count && !request->answers)
		cli_usage_error("name the nodes, as in 'cn[001-100],oss[1-4]'");
	request->program = request->program ?: "o2ibctl";
	remote->ssh = remote->ssh ?: split_words(DEFAULT_SSH);
	remote->fanout = remote->fanout ?: DEFAULT_FANOUT;
	remote->timeout = remote->timeout ?: request->folder ? BUNDLE_SECONDS : WHY_SECONDS;
}

static int cluster_why(struct request *request)
{
	static struct survey survey;

	survey.has_list = request->nodes.count;
	for (size_t i = 0; i < request->nodes.count; i++)
		survey_party(&survey, request->nodes.names[i])->listed = true;
	if (!request->answers)
		collect_live(&survey, request);
	else if (collect_saved(&survey, request->answers))
		return EXIT_FAILURE;
	survey_resolve(&survey);
	merge_complaints(&survey);
	findings_make(&survey);
	if (request->json)
		cluster_print_json(&survey);
	else
		cluster_print_text(&survey, request->all);
	return cli_flush() ?: strcmp(survey_outcome(&survey), "healthy") ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cluster_main(int argc, char **argv)
{
	static struct request request;

	read_arguments(argc, argv, &request);
	return request.folder ? cluster_bundles(&request) : cluster_why(&request);
}
