// SPDX-License-Identifier: GPL-2.0
/* Loses memory when it is loaded, to show that the lab notices. */
#include <linux/module.h>
#include <linux/slab.h>

/* Several, as a stale pointer on some stack can hide one. */
static void *doomed[8];

static int __init leak_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(doomed); i++)
		WRITE_ONCE(doomed[i], kzalloc(200, GFP_KERNEL));
	return 0;
}

static void __exit leak_exit(void)
{
}

module_init(leak_init);
module_exit(leak_exit);
MODULE_DESCRIPTION("Leaks memory, for the tests of ko2iblnd's lab");
MODULE_LICENSE("GPL");
