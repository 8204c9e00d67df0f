// SPDX-License-Identifier: GPL-2.0
/* A line of a stack trace. Every architecture has "function+0x10/0x40 [module]" in it. */
#include <ctype.h>
#include <string.h>

#include "shapes.h"

bool module_is_ours(const char *module)
{
	/* How their names begin. Not libcfs, which is on the stack of every assertion. */
	static const char *const modules[] = {
		"ko2iblnd", "lnet", "ksocklnd", "ptlrpc", "obdclass", "lustre", "osc", "osd_",
		"osp", "ost", "ofd", "mdc", "mdd", "mdt", "mgc", "mgs", "lmv", "lod", "lov", "ib_",
		"rdma", "iw_cm", "mlx4_", "mlx5_", "hfi1", "bnxt_re", "irdma", "siw",
	};

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (!strncmp(module, modules[i], strlen(modules[i])))
			return true;
	return false;
}

static bool names_fault(const char *message)
{
	static const char *const starts[] = { "RIP", "IP: ", "pc : ", "PC is at ", "NIP" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncmp(message, starts[i], strlen(starts[i])))
			return true;
	return false;
}

bool frame_read(const char *message, struct frame *frame)
{
	static const char hex[] = "0123456789abcdefx";
	const char *plus = strstr(message, "+0x"), *name = plus, *rest;

	if (!plus)
		return false;
	while (name > message && (isalnum(name[-1]) || name[-1] == '_' || name[-1] == '.'))
		name--;
	rest = plus + 1 + strspn(plus + 1, hex);
	if (name == plus || *rest != '/')
		return false;
	rest += 1 + strspn(rest + 1, hex);
	*frame = (struct frame) {
		.faulted = names_fault(message),
		.doubtful = memchr(message, '?', name - message) || strstr(rest, "(unreliable)"),
	};
	/* What follows a dot is the compiler's, as in "map.isra.0". */
	name += *name == '.';
	snprintf(frame->function, sizeof(frame->function), "%.*s", (int)strcspn(name, ".+"), name);
	if (!strncmp(rest, " [", 2))
		snprintf(frame->module, sizeof(frame->module), "%.*s", (int)strcspn(rest + 2, " ]"),
			 rest + 2);
	frame->ours = module_is_ours(frame->module) ||
		      !strncmp(frame->function, "kiblnd_", strlen("kiblnd_"));
	return true;
}

bool frame_begins(const char *text)
{
	const char *name = text + strspn(text, "0123456789abcdef<>[]?.: ");
	struct frame frame;

	/* Some addresses come first, which the start of a name may look like. */
	return (names_fault(text) || name[strcspn(name, "+ :")] == '+') && frame_read(text, &frame);
}
