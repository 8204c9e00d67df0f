// SPDX-License-Identifier: GPL-2.0
/* Judges which driver runs, which would run next, and on which RDMA stack. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "checks.h"
#include "common/sysfs.h"

#define RELOAD "unload Lustre with 'lustre_rmmod' and load it again"

static struct text describe(const struct module *module)
{
	return format_text("%s%s%s%s", module->kind == MODULE_OURS ? "this driver" : "stock's driver",
			   module->version.s[0] ? " " : "", module->version.s,
			   module->srcversion.s[0] ? format_text(" [%s]", module->srcversion.s).s : "");
}

static bool is_same(const struct module *a, const struct module *b)
{
	return a->kind == b->kind && !strcmp(a->version.s, b->version.s) &&
	       !strcmp(a->srcversion.s, b->srcversion.s);
}

static void check_choice(const struct node *node, struct findings *findings)
{
	struct text loaded = describe(&node->loaded), next = describe(&node->next);

	if (!node->next_known) {
		found(findings, LEVEL_NOTE, "module", "%s is loaded; what modprobe would load is not known",
		      node->loaded.kind ? loaded.s : "no ko2iblnd");
		advise(findings, "That needs kmod, and the right to read the modules.");
	} else if (node->next_hook[0]) {
		found(findings, LEVEL_NOTE, "module", "%s is loaded; modprobe would run '%s', and what that loads is not known",
		      node->loaded.kind ? loaded.s : "no ko2iblnd", node->next_hook);
	} else if (!node->next.kind) {
		found(findings, LEVEL_PROBLEM, "module", "%s is loaded, and modprobe finds %s",
		      node->loaded.kind ? loaded.s : "no ko2iblnd",
		      node->loaded.kind ? "no ko2iblnd to load next time" : "none for this kernel");
		advise(findings, "Install the driver for this kernel, and run depmod.");
	} else if (!node->loaded.kind) {
		found(findings, LEVEL_NOTE, "module", "no ko2iblnd is loaded; modprobe would load %s, from %s",
		      next.s, node->next_file);
	} else if (!is_same(&node->loaded, &node->next)) {
		found(findings, LEVEL_WARNING, "module", "%s is loaded, but modprobe would load %s, from %s",
		      loaded.s, next.s, node->next_file);
		advise(findings, "To run that file now, " RELOAD ".");
	} else {
		found(findings, LEVEL_OK, "module", "%s is loaded, and modprobe would load the same, from %s",
		      loaded.s, node->next_file);
	}
}

/* Numbers only: modprobe takes other values in forms that sysfs does not give back. */
static void check_options(const struct node *node, struct findings *findings)
{
	char options[sizeof(node->next_options)], *rest = options, *name;

	memcpy(options, node->next_options, sizeof(options));
	while ((name = strsep(&rest, " "))) {
		char *value = strchr(name, '='), *end;
		long wanted, live;

		if (!value)
			continue;
		*value++ = '\0';
		wanted = strtol(value, &end, 0);
		if (*end || (rest && strstr(format_text(" %s", rest).s, format_text(" %s=", name).s)))
			continue;
		live = node_parameter(node, name, wanted);
		if (live == wanted)
			continue;
		found(findings, LEVEL_WARNING, "module", "%s is %ld, but modprobe would ask for %ld",
		      name, live, wanted);
		advise(findings, "Correct /etc/modprobe.d, or " RELOAD ".");
	}
}

static void check_stack(const struct node *node, struct findings *findings)
{
	bool mofed = sysfs_read("/sys/module/mlx_compat/initstate").s[0];
	bool foreign = strchr(sysfs_read("/sys/module/ib_core/taint").s, 'O');
	struct utsname system = {};

	uname(&system);
	if (!node->port_count && !sysfs_read("/sys/module/ib_core/initstate").s[0]) {
		found(findings, LEVEL_NOTE, "stack", "no RDMA stack is loaded");
	} else if (node->next.kind && mofed != node->next_needs_mofed) {
		found(findings, LEVEL_WARNING, "stack", "the RDMA stack is %s MOFED or DOCA, and %s was %s for it",
		      mofed ? "from" : "not from", node->next_file, mofed ? "not built" : "built");
		advise(findings, "Build the driver against the stack that is loaded, or it will disagree about the versions of symbols.");
	} else if (mofed || foreign) {
		found(findings, LEVEL_OK, "stack", "the RDMA stack is %s, on Linux %s",
		      mofed ? "from MOFED or DOCA" : "from outside the kernel", system.release);
	} else {
		found(findings, LEVEL_OK, "stack", "the RDMA stack is that of Linux %s", system.release);
	}
}

void check_modules(const struct node *node, struct findings *findings)
{
	check_choice(node, findings);
	if (node->loaded.kind && !node->next_hook[0])
		check_options(node, findings);
	check_stack(node, findings);
}
