// SPDX-License-Identifier: GPL-2.0
/* The module, its dice, and how it reports a broken rule. */
#include "strict.h"

#include <linux/hash.h>

#define VIOLATIONS_SHOWN	20

DEFINE_SPINLOCK(strict_lock);

bool strict_on;
EXPORT_SYMBOL_GPL(strict_on);
module_param_named(on, strict_on, bool, 0444);
MODULE_PARM_DESC(on, "Make Soft-RoCE as unforgiving as hardware");

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "For delays, merging and random faults");

static bool planted;
module_param(planted, bool, 0444);
MODULE_PARM_DESC(planted, "A violation is expected, so do not call it a kernel bug");

u32 strict_below(u32 limit)
{
	static atomic_t rolls;

	return hash_64(hash_64((u64)seed << 32 | (u32)atomic_inc_return(&rolls), 32), 32) % limit;
}

/* The lab fails any test during which the console shows "BUG". */
void strict_violation(const char *format, ...)
{
	struct va_format text = { .fmt = format };
	static atomic_t count;
	int number = atomic_inc_return(&count);
	va_list args;

	if (number > VIOLATIONS_SHOWN)
		return;
	va_start(args, format);
	text.va = &args;
	pr_err("%s: %pV\n", planted ? "caught" : "BUG", &text);
	va_end(args);
	if (number == 1 && !planted)
		dump_stack();
}

static int __init strict_init(void)
{
	return strict_on ? strict_adapters_start() : 0;
}

/* The driver has gone, so whatever is left has leaked. */
static void __exit strict_exit(void)
{
	if (strict_on)
		strict_adapters_stop();
	strict_regions_stop();
	strict_dma_stop();
	strict_ledger_stop();
}

module_init(strict_init);
module_exit(strict_exit);

MODULE_DESCRIPTION("Fault points and strict mode, for testing ko2iblnd");
MODULE_LICENSE("GPL");
