// SPDX-License-Identifier: GPL-2.0
/* Reads which ko2iblnd is loaded, and asks libkmod which it would load. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <libkmod.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/library.h"
#include "common/sysfs.h"
#include "node.h"

#define KMOD(function)	LIBRARY_CALL(library, kmod_##function)

static void *library;

static void read_loaded(struct node *node)
{
	static const char *const names[] = { "ko2iblnd", "in_kernel_ko2iblnd" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && !node->loaded.kind; i++) {
		bool ours = sysfs_read("/sys/module/%s/parameters/" DRIVER_MARK, names[i]).s[0];

		if (!sysfs_read("/sys/module/%s/initstate", names[i]).s[0])
			continue;
		node->loaded_name = format_text("%s", names[i]);
		node->loaded.kind = ours ? MODULE_OURS : MODULE_STOCK;
		node->loaded.version = sysfs_read("/sys/module/%s/version", names[i]);
		node->loaded.srcversion = sysfs_read("/sys/module/%s/srcversion", names[i]);
	}
}

static void keep(char *to, size_t size, const char *text)
{
	snprintf(to, size, "%s", text ?: "");
	make_printable(to);
}

static void read_info(struct node *node, struct kmod_module *module)
{
	struct kmod_list *info = NULL;

	if (KMOD(module_get_info)(module, &info) >= 0)
		node->next.kind = MODULE_STOCK;
	for (struct kmod_list *entry = info; entry; entry = KMOD(list_next)(info, entry)) {
		const char *key = KMOD(module_info_get_key)(entry);
		const char *value = KMOD(module_info_get_value)(entry);

		if (!strcmp(key, "version"))
			keep(node->next.version.s, sizeof(struct text), value);
		else if (!strcmp(key, "srcversion"))
			keep(node->next.srcversion.s, sizeof(struct text), value);
		else if (!strcmp(key, "depends"))
			node->next_needs_mofed = strstr(value, "mlx_compat");
		else if (!strcmp(key, "parm") && !strncmp(value, DRIVER_MARK ":", strlen(DRIVER_MARK ":")))
			node->next.kind = MODULE_OURS;
	}
	KMOD(module_info_free_list)(info);
}

static void read_next(struct node *node, struct kmod_ctx *kmod, struct kmod_module *module)
{
	struct kmod_module *core;

	keep(node->next_file, sizeof(node->next_file), KMOD(module_get_path)(module));
	if (node->next_file[0] && !KMOD(module_new_from_name)(kmod, "ib_core", &core)) {
		keep(node->next_core, sizeof(node->next_core), KMOD(module_get_path)(core));
		KMOD(module_unref)(core);
	}
	/* A space comes before every option, the first too. */
	node->next_options[0] = ' ';
	keep(node->next_options + 1, sizeof(node->next_options) - 1,
	     KMOD(module_get_options)(module));
	read_info(node, module);
	KMOD(module_unref)(module);
}

static bool has_omni_path(void)
{
	glob_t found;
	bool any = !glob("/sys/class/infiniband/{hfi,qib}*", GLOB_BRACE, NULL, &found);

	globfree(&found);
	return any;
}

/* Lustre's hook loads an alias, which has options of its own, if it finds such a device. */
static void follow_hook(struct node *node, struct kmod_ctx *kmod, struct kmod_list **found)
{
	struct kmod_module *module = KMOD(module_get_module)(*found);
	const char *hook = KMOD(module_get_install_commands)(module);
	bool is_lustres = hook && strstr(hook, "/ko2iblnd-probe");

	if (!is_lustres)
		keep(node->next_hook, sizeof(node->next_hook), hook);
	KMOD(module_unref)(module);
	if (!is_lustres || !has_omni_path())
		return;
	KMOD(module_unref_list)(*found);
	*found = NULL;
	KMOD(module_new_from_lookup)(kmod, "ko2iblnd-opa", found);
}

static bool is_forbidden(const char *path)
{
	return access(path, R_OK) && errno == EACCES;
}

void node_read_modules(struct node *node)
{
	struct kmod_list *found = NULL;
	struct kmod_ctx *kmod;

	read_loaded(node);
	/* Its complaints about modprobe.d would end up inside a bundle's JSON. */
	setenv("KMOD_LOG", "0", 1);
	library = dlopen("libkmod.so.2", RTLD_LAZY);
	kmod = library ? KMOD(new)(NULL, NULL) : NULL;
	if (!kmod)
		return;
	KMOD(module_new_from_lookup)(kmod, "ko2iblnd", &found);
	if (found)
		follow_hook(node, kmod, &found);
	if (found)
		read_next(node, kmod, KMOD(module_get_module)(found));
	node->next_known = !is_forbidden(node->next_file) &&
		!is_forbidden(format_text("%s/modules.dep.bin", KMOD(get_dirname)(kmod)).s);
	KMOD(module_unref_list)(found);
	KMOD(unref)(kmod);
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
