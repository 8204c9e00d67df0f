// SPDX-License-Identifier: GPL-2.0
/* Reads which ko2iblnd is loaded, and asks kmod which it would load. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sysfs.h"
#include "node.h"

/* An ordinary user's path lacks sbin. */
#define KMOD(command)	"PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C " command " 2>/dev/null"
#define NOT_FOUND	127

/* A parameter that stock does not have. */
#define OUR_MARK	"pool_idle"

static void read_loaded(struct node *node)
{
	static const char *const names[] = { "ko2iblnd", "in_kernel_ko2iblnd" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && !node->loaded.kind; i++) {
		bool ours = sysfs_read("/sys/module/%s/parameters/" OUR_MARK, names[i]).s[0];

		if (!sysfs_read("/sys/module/%s/initstate", names[i]).s[0])
			continue;
		node->loaded_name = format_text("%s", names[i]);
		node->loaded.kind = ours ? MODULE_OURS : MODULE_STOCK;
		node->loaded.version = sysfs_read("/sys/module/%s/version", names[i]);
		node->loaded.srcversion = sysfs_read("/sys/module/%s/srcversion", names[i]);
	}
}

/* What follows @key and any spaces at the start of @line; NULL if it starts otherwise. */
static const char *after(const char *line, const char *key)
{
	size_t len = strlen(key);

	return strncmp(line, key, len) ? NULL : line + len + strspn(line + len, " ");
}

/* "insmod FILE OPTIONS", for each module that it needs and last for itself. */
static void take_insmod(struct node *node, const char *line)
{
	const char *file = after(line, "insmod ");
	int len = file ? (int)strcspn(file, " ") : 0;

	if (!file)
		return;
	if (strstr(file, "/ib_core.ko"))
		snprintf(node->next_core, sizeof(node->next_core), "%.*s", len, file);
	snprintf(node->next_file, sizeof(node->next_file), "%.*s", len, file);
	snprintf(node->next_options, sizeof(node->next_options), "%s", file + len);
}

static void take_modinfo(struct node *node, const char *line)
{
	if (after(line, "filename:")) {
		snprintf(node->next_file, sizeof(node->next_file), "%s", after(line, "filename:"));
		node->next.kind = MODULE_STOCK;
	} else if (after(line, "version:")) {
		node->next.version = format_text("%s", after(line, "version:"));
	} else if (after(line, "srcversion:")) {
		node->next.srcversion = format_text("%s", after(line, "srcversion:"));
	} else if (after(line, "depends:")) {
		node->next_needs_mofed = strstr(line, "mlx_compat");
	} else if (after(line, "parm:") && after(after(line, "parm:"), OUR_MARK ":")) {
		node->next.kind = MODULE_OURS;
	}
}

/* Returns whether the program is there. */
static bool ask(struct node *node, const char *command,
		void (*take)(struct node *node, const char *line))
{
	FILE *from = popen(command, "re");
	char *line = NULL;
	size_t size = 0;
	int status;

	if (!from)
		return false;
	while (getline(&line, &size, from) > 0) {
		line[strcspn(line, "\n")] = '\0';
		take(node, make_printable(line));
	}
	free(line);
	status = pclose(from);
	return WIFEXITED(status) && WEXITSTATUS(status) != NOT_FOUND;
}

static bool is_forbidden(const char *path)
{
	return access(path, R_OK) && errno == EACCES;
}

void node_read_modules(struct node *node)
{
	struct text index = format_text("/lib/modules/%s/modules.dep.bin",
					sysfs_read("/proc/sys/kernel/osrelease").s);

	read_loaded(node);
	node->next_known =
		ask(node, KMOD("modprobe --show-depends --ignore-install ko2iblnd"), take_insmod) &&
		ask(node, KMOD("modinfo ko2iblnd"), take_modinfo) &&
		!is_forbidden(index.s) && !is_forbidden(node->next_file);
}

long node_parameter(const struct node *node, const char *name, long otherwise)
{
	struct text key = format_text(" %s=", name);

	if (node->loaded.kind) {
		struct text value = sysfs_read("/sys/module/%s/parameters/%s", node->loaded_name.s,
					       name);

		return value.s[0] ? strtol(value.s, NULL, 0) : otherwise;
	}
	/* The last setting wins. */
	for (const char *at = strstr(node->next_options, key.s); at; at = strstr(at + 1, key.s))
		otherwise = strtol(at + strlen(key.s), NULL, 0);
	return otherwise;
}
