// SPDX-License-Identifier: GPL-2.0
/* o2ibctl doctor: checks this node, and says what to change. */
#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "common/child.h"
#include "common/cli.h"
#include "common/jsonout.h"
#include "o2ibctl/commands.h"

#define WIDTH	79
#define INDENT	19

static const char help[] =
	"Usage: o2ibctl doctor [--json]\n"
	"\n"
	"Checks this node, and says what to change: the module that is loaded, the RDMA\n"
	"stack, ports, addresses, MTUs, ARP and routing for several rails, parameters\n"
	"against each device's limits, and the flight recorder. It changes nothing, and\n"
	"needs neither root nor the driver. The status is 1 if it finds a problem.\n"
	"\n"
	"  --json   print one JSON object\n"
	"\n"
	"Examples:\n"
	"  o2ibctl doctor\n"
	"  o2ibctl doctor --json | jq -r '.findings[].commands[]'\n";

static const char *or_null(const char *text)
{
	return text[0] ? text : NULL;
}

static struct json_object *add_module(struct json_object *root, const char *key,
				      const struct module *module)
{
	static const char *const kinds[] = { [MODULE_STOCK] = "stock", [MODULE_OURS] = "this" };
	struct json_object *object = jsonout_object(root, key);

	jsonout_string(object, "driver", kinds[module->kind]);
	jsonout_string(object, "version", or_null(module->version.s));
	jsonout_string(object, "srcversion", or_null(module->srcversion.s));
	return object;
}

static void add_modules(struct json_object *root, const struct node *node)
{
	struct json_object *loaded = add_module(root, "loaded_module", &node->loaded);
	struct json_object *next = add_module(root, "next_module", &node->next);

	jsonout_string(loaded, "name", or_null(node->loaded_name.s));
	jsonout_string(next, "file", or_null(node->next_file));
	jsonout_string(next, "ib_core_file", or_null(node->next_core));
}

static void report_stuck(struct findings *findings, const char *what, const char *why)
{
	found(findings, LEVEL_PROBLEM, "stuck", "%s could not be checked: %s", what, why);
	advise(findings, "Look for hung tasks in 'dmesg'. One may hold RTNL or generic netlink's lock.");
}

/* What --json prints. If the network could not be read, @obstacle says why. */
static struct json_object *judge(const struct node *node, const char *obstacle)
{
	struct json_object *root = jsonout_new();
	struct findings findings = { .list = jsonout_array(root, "findings") };

	check_modules(node, &findings);
	if (node->driver_error == -ETIMEDOUT)
		report_stuck(&findings, "the driver's interfaces", driver_why_stuck());
	if (obstacle) {
		report_stuck(&findings, "ports and addresses", obstacle);
	} else {
		check_ports(node, &findings);
		check_mtus(node, &findings);
		check_subnets(node, &findings);
		check_limits(node, &findings);
	}
	check_recorder(node, &findings);
	add_modules(root, node);

	jsonout_uint(root, "problems", findings.counts[LEVEL_PROBLEM]);
	jsonout_uint(root, "warnings", findings.counts[LEVEL_WARNING]);
	jsonout_bool(root, "ok", !findings.counts[LEVEL_PROBLEM]);
	return root;
}

static int judge_with_network(const void *so_far, FILE *to)
{
	struct node node = *(const struct node *)so_far;

	node_read_network(&node);
	fputs(json_object_to_json_string(judge(&node, NULL)), to);
	return EXIT_SUCCESS;
}

static struct json_object *examine(void)
{
	struct node node;
	struct child child = { .work = judge_with_network, .data = &node };
	struct json_object *root;
	struct memory output;
	int result;

	node_read(&node);
	result = child_run(&child, memory_open(&output));
	root = json_tokener_parse(memory_close(&output));
	free(output.bytes);
	if (!root)
		root = judge(&node, result < 0 ? child.problem.s : "the check failed");
	node_free(&node);
	return root;
}

static const char *member_text(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static void print_finding(struct json_object *finding)
{
	struct json_object *commands = json_object_object_get(finding, "commands");
	const char *level = member_text(finding, "level");
	struct text label = format_text("%-9s%-*s", strcmp(level, "problem") ? level : "PROBLEM",
					INDENT - 9, member_text(finding, "check"));

	print_folded(stdout, label.s, INDENT, WIDTH, member_text(finding, "finding"));
	if (member_text(finding, "advice"))
		print_folded(stdout, format_text("%*s", INDENT, "-> ").s, INDENT, WIDTH,
			     member_text(finding, "advice"));
	for (size_t i = 0; i < json_object_array_length(commands); i++)
		printf("    %s\n", json_object_get_string(json_object_array_get_idx(commands, i)));
}

static void print_text(struct json_object *root)
{
	struct json_object *findings = json_object_object_get(root, "findings");
	int problems = json_object_get_int(json_object_object_get(root, "problems"));
	int warnings = json_object_get_int(json_object_object_get(root, "warnings"));

	for (size_t i = 0; i < json_object_array_length(findings); i++)
		print_finding(json_object_array_get_idx(findings, i));
	printf("\n%d problem%s, %d warning%s\n", problems, problems == 1 ? "" : "s", warnings,
	       warnings == 1 ? "" : "s");
	json_object_put(root);
}

int doctor_main(int argc, char **argv)
{
	bool json = cli_only_json(argc, argv, help);
	struct json_object *root = examine();
	bool ok = json_object_get_boolean(json_object_object_get(root, "ok"));

	(json ? jsonout_print : print_text)(root);
	return cli_flush() ?: ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
