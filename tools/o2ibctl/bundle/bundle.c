// SPDX-License-Identifier: GPL-2.0
/* o2ibctl bundle: one archive, with all that support will ask for. */
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bundle.h"
#include "common/archive/archive.h"
#include "common/cli.h"
#include "common/format.h"
#include "common/jsonout.h"
#include "o2ibctl/commands.h"
#include "o2ibctl/outfile.h"

#define DEFAULT_FILE	"o2ib-bundle.tar.gz"
#define BUNDLE_VERSION	1

static const char help[] =
	"Usage: o2ibctl bundle [FILE] [--mask] [--mask-key KEYFILE] [--json]\n"
	"\n"
	"Writes one archive for support: the flight recorder, counters, versions, settings,\n"
	"port counters, the kernel's log and Lustre's debug log. Needs root.\n"
	"'o2ibctl postmortem' reads it. Reading the debug log moves it from memory to\n"
	DEBUG_LOG_FOLDER ", where later bundles and 'lctl debug_file' find it.\n"
	"FILE is " DEFAULT_FILE " by default, and - is stdout.\n"
	"\n"
	"  --mask               replace addresses, names and all unknown words by aliases\n"
	"  --mask-key KEYFILE   the same, and alike on all nodes that have this secret file\n"
	"  --json               say what was saved as one JSON object\n"
	"\n"
	"Examples:\n"
	"  o2ibctl bundle /var/tmp/$(hostname).tar.gz\n"
	"  o2ibctl bundle --mask-key /root/mask.key\n";

#define LIST(...)	((const char *const[]) { __VA_ARGS__, NULL })
#define SELF(...)	gather_output, LIST("/proc/self/exe", __VA_ARGS__)

static const struct member {
	const char *name;
	bool (*gather)(const char *const *words, FILE *to);
	const char *const *words;
} members[] = {
	{ BUNDLE_RECORDING, SELF("dump", "-") },
	{ BUNDLE_LOG, gather_kernel_log, NULL },
	{ BUNDLE_DEBUG_LOG, gather_debug_log, NULL },
	{ "status.json", SELF("status", "--json") },
	{ "peers.json", SELF("peers", "--json") },
	{ "conns.json", SELF("conns", "--json") },
	{ "pools.json", SELF("pools", "--json") },
	{ "doctor.json", SELF("doctor", "--json") },
	{ "versions.txt", gather_versions,
	  LIST("/sys/module/{*o2iblnd*,lnet,libcfs,ib_core,mlx_compat}/{version,srcversion,taint}",
	       "/sys/fs/lustre/version", "/sys/class/infiniband/*/{fw_ver,hca_type,board_id}",
	       "/etc/os-release") },
	{ "settings.txt", gather_files,
	  LIST("/sys/module/*o2iblnd*/parameters/*", "/sys/module/lnet/parameters/*",
	       "/sys/module/ib_core/parameters/*", "/etc/lnet.conf",
	       "/etc/modprobe.d/*{lustre,lnet,o2ib}*",
	       "/proc/sys/net/ipv4/conf/*/{arp_ignore,arp_announce,arp_filter,rp_filter}") },
	{ "ports.txt", gather_files,
	  LIST("/sys/class/infiniband/*/ports/*/{state,phys_state,rate,link_layer}",
	       "/sys/class/infiniband/*/ports/*/{counters,hw_counters}/*") },
	{ "addresses.txt", gather_output, LIST("ip", "-4", "address") },
	{ "lnet.yaml", gather_output, LIST("lnetctl", "net", "show", "-v", "4") },
};

struct bundle {
	struct archive *tar;
	bool masked;
	bool sound;
	bool has_debug_log;
	struct json_object *report;
};

struct gathered {
	struct text name;
	struct memory output;
};

static void add(struct bundle *bundle, const char *name, const char *text, size_t size)
{
	if (bundle->sound)
		bundle->sound = archive_add(bundle->tar, format_text(BUNDLE_FOLDER "%s", name).s, text, size);
}

static void add_gathered(struct bundle *bundle, const struct gathered *member)
{
	struct memory text = member->output;

	if (bundle->masked) {
		mask_copy(member->name.s, member->output.bytes, member->output.size,
			  memory_open(&text));
		memory_close(&text);
		free(member->output.bytes);
	}
	add(bundle, member->name.s, text.bytes, text.size);
	free(text.bytes);
}

/* What is missing says why under another name, so that no reader takes that for it. */
static void gather(struct bundle *bundle, const struct member *member, struct gathered *into)
{
	bool whole = member->gather(member->words, memory_open(&into->output));
	char *text = memory_close(&into->output);

	/* The doctor's status is that of the node. */
	whole |= !strcmp(member->name, "doctor.json") && text[0] == '{';
	bundle->has_debug_log |= whole && member->gather == gather_debug_log;
	into->name = format_text("%s%s", member->name, whole ? "" : ".error");
	if (bundle->masked)
		mask_copy(into->name.s, text, into->output.size, NULL);
	jsonout_push_string(json_object_object_get(bundle->report, whole ? "members" : "missing"),
			    member->name);
}

static bool write_bundle(struct bundle *bundle, FILE *to)
{
	struct gathered all[ARRAY_SIZE(members)];
	const char *manifest;

	jsonout_string(bundle->report, "format", "o2ib-bundle");
	jsonout_uint(bundle->report, "version", BUNDLE_VERSION);
	jsonout_bool(bundle->report, "masked", bundle->masked);
	jsonout_array(bundle->report, "members");
	jsonout_array(bundle->report, "missing");
	bundle->tar = archive_begin(to);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		gather(bundle, &members[i], &all[i]);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		add_gathered(bundle, &all[i]);
	manifest = json_object_to_json_string(bundle->report);
	add(bundle, "manifest.json", manifest, strlen(manifest));
	return archive_end(bundle->tar) && bundle->sound;
}

static void print_report(struct json_object *report, const char *path)
{
	struct json_object *missing = json_object_object_get(report, "missing");

	printf("saved %s", make_printable(format_text("%s", path).s));
	for (size_t i = 0; i < json_object_array_length(missing); i++)
		printf("%s%s", i ? ", " : ", without ",
		       json_object_get_string(json_object_array_get_idx(missing, i)));
	putchar('\n');
	if (json_object_object_get(report, "lustre_log_folder"))
		puts("Lustre's debug log so far is in " DEBUG_LOG_FOLDER ", for 'lctl debug_file'");
}

static int save(struct bundle *bundle, const char *path)
{
	FILE *file = outfile_open_private(path);
	int error;

	if (!file)
		return EXIT_FAILURE;
	/* After a failed write, the commit says why. */
	if (write_bundle(bundle, file) || ferror(file))
		return outfile_commit(file);
	error = errno;
	outfile_abandon(file);
	return cli_fail("cannot write %s: %s", path, strerror(error));
}

int bundle_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "mask", no_argument, NULL, 'm' },
		{ "mask-key", required_argument, NULL, 'k' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct bundle bundle = { .sound = true, .report = jsonout_new() };
	const char *key = NULL, *path;
	bool json = false;
	int option;

	while ((option = cli_next_option(argc, argv, options, help)) != -1) {
		json |= option == 'j';
		bundle.masked |= option != 'j';
		key = option == 'k' ? optarg : key;
	}
	path = optind < argc ? argv[optind++] : DEFAULT_FILE;
	cli_no_more(argv + optind);
	if (geteuid())
		return cli_fail("the recorder and the kernel's log are root's; run this as root");
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		cli_usage_error("an archive is not for a terminal; give a FILE");
	if ((bundle.masked && mask_begin(key)) || save(&bundle, path))
		return EXIT_FAILURE;

	jsonout_string(bundle.report, "file", path);
	jsonout_string(bundle.report, "lustre_log_folder",
		       bundle.has_debug_log && !access(DEBUG_LOG_FOLDER, F_OK) ? DEBUG_LOG_FOLDER : NULL);
	if (strcmp(path, "-") && json)
		jsonout_print(json_object_get(bundle.report));
	else if (strcmp(path, "-"))
		print_report(bundle.report, path);
	json_object_put(bundle.report);
	return cli_flush();
}
