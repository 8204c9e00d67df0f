// SPDX-License-Identifier: GPL-2.0
/* Decides which of the engine's calls fail, and watches how it allocates. */
#include "strict.h"

#include <linux/jhash.h>
#include <linux/stacktrace.h>

/* The call itself and two callers: enough to tell one kind of message from another. */
#define PATH_FRAMES	3
#define PATHS_MAX	1024

static bool fail_next;
module_param(fail_next, bool, 0644);
MODULE_PARM_DESC(fail_next, "Fail the next call that has not yet failed by the same path; clears itself");

static unsigned int fail_one_in;
module_param(fail_one_in, uint, 0644);
MODULE_PARM_DESC(fail_one_in, "Fail calls at random, one in this many; 0 for none");

static bool no_io;
module_param(no_io, bool, 0644);
MODULE_PARM_DESC(no_io, "An allocation that may start I/O is a violation");

static u32 paths[PATHS_MAX];
static u32 npaths;

static bool is_first_time(u32 path)
{
	u32 i;

	guard(spinlock_irqsave)(&strict_lock);
	for (i = 0; i < npaths; i++)
		if (paths[i] == path)
			return false;
	if (!fail_next || WARN_ON_ONCE(npaths == PATHS_MAX))
		return false;
	paths[npaths++] = path;
	fail_next = false;
	return true;
}

/* Offsets, so that a path is the same after the driver is loaded again. */
static u32 path_of(const struct module *caller, const char *site, const unsigned long *frames,
		   u32 count)
{
	u32 i, path = jhash(site, strlen(site), 0);

	for (i = 0; i < count && within_module_mem_type(frames[i], caller, MOD_TEXT); i++)
		path = jhash_1word(frames[i] - (unsigned long)caller->mem[MOD_TEXT].base, path);
	return path;
}

noinline bool strict_fails(const struct module *caller, const char *site)
{
	u32 count, odds = READ_ONCE(fail_one_in);
	unsigned long frames[PATH_FRAMES] = {};

	if (!READ_ONCE(fail_next) && (!odds || strict_below(odds)))
		return false;
	count = stack_trace_save(frames, PATH_FRAMES, 1);
	if (!odds && !is_first_time(path_of(caller, site, frames, count)))
		return false;
	pr_info("%s in %ps from %ps\n", site, (void *)frames[0], (void *)frames[1]);
	return true;
}
EXPORT_SYMBOL_GPL(strict_fails);

void strict_allocates(const char *site)
{
	if (READ_ONCE(no_io) && !(current->flags & PF_MEMALLOC_NOIO))
		strict_violation("the allocation at %s may recurse into the file system", site);
}
EXPORT_SYMBOL_GPL(strict_allocates);

/* A lone request is posted whole, and so completes although its post has failed. */
int strict_post_in_part(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_send_wr *first = (struct ib_send_wr *)wr;
	struct ib_send_wr *rest = first->next;

	first->next = NULL;
	ib_post_send(qp, first, NULL);
	first->next = rest;
	return -ENOMEM;
}
EXPORT_SYMBOL_GPL(strict_post_in_part);

/* The device refuses a REG_MR whose key names another region. */
int strict_post_bad_key(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_reg_wr reg = *reg_wr(wr);

	reg.key ^= BIT(30);
	return ib_post_send(qp, &reg.wr, NULL);
}
EXPORT_SYMBOL_GPL(strict_post_bad_key);

int strict_post_flushed(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(qp, &attr, IB_QP_STATE) ?: ib_post_send(qp, wr, NULL);
}
EXPORT_SYMBOL_GPL(strict_post_flushed);
