// SPDX-License-Identifier: GPL-2.0
/* What Linux says of its own faults, on x86, arm64 and POWER, from 3.10 on. */
#include "shapes.h"

/*
 * marks.c finds a line by the longest plain part of its shape, which needs eight bytes. None
 * begins with a star, since these shapes also tell where a message begins in its line.
 */
static const struct shape shapes[] = {
	/* Crashes */
	{ "Kernel panic - ", CLUE_CRASH, TRACE },
	{ "BUG: unable to handle ", CLUE_CRASH, TRACE },
	{ "BUG: Unable to handle ", CLUE_CRASH, TRACE },
	{ "BUG: kernel NULL pointer", CLUE_CRASH, TRACE },
	{ "BUG: Kernel NULL pointer", CLUE_CRASH, TRACE },
	{ "BUG: *stack guard page was hit", CLUE_CRASH, TRACE },
	{ "Unable to handle kernel ", CLUE_CRASH, TRACE },
	{ "kernel BUG at ", CLUE_CRASH, TRACE },
	{ "Kernel BUG at ", CLUE_CRASH, TRACE },
	{ "Oops: 00%x [#", CLUE_CRASH, TRACE },
	{ "Oops: Oops", CLUE_CRASH, TRACE },
	{ "Oops: Kernel access", CLUE_CRASH, TRACE },
	{ "Oops: Exception in kernel", CLUE_CRASH, TRACE },
	{ "Oops: *[#%d]", CLUE_CRASH, TRACE },
	{ "Oops: general protection", CLUE_CRASH, TRACE },
	{ "general protection fault*[#%d]", CLUE_CRASH, TRACE },
	{ "invalid opcode: %x [#", CLUE_CRASH, TRACE },
	{ "divide error: %x [#", CLUE_CRASH, TRACE },
	{ "stack segment: %x [#", CLUE_CRASH, TRACE },
	{ "PANIC: double fault", CLUE_CRASH, TRACE },
	{ "Internal error: *[#%d]", CLUE_CRASH, TRACE },
	{ "SError Interrupt on CPU", CLUE_CRASH, TRACE },

	/* The trace decides whether these are of Lustre or the RDMA stack. */
	{ "WARNING: CPU: %d PID", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "WARNING: at ", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "WARNING: * at *, CPU#", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "WARNING: possible *locking", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "BUG: scheduling while atomic", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "BUG: sleeping function called", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "BUG: KASAN: ", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "BUG: KFENCE: ", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "BUG: Bad page ", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "BUG: spinlock ", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "UBSAN: *out-of-bounds", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "list_%w corruption", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "refcount_t: ", CLUE_KERNEL_WARNING, ROLE_IF_OURS },
	{ "%s page allocation failure", CLUE_NO_MEMORY, ROLE_IF_OURS },

	/* Lockups */
	{ "BUG: soft lockup - CPU", CLUE_CPU_STALL, TRACE },
	{ "BUG: workqueue lockup", CLUE_CPU_STALL, TRACE },
	{ "INFO: rcu_%w self-detected stall", CLUE_CPU_STALL, TRACE },
	{ "INFO: rcu_%w detected *stall", CLUE_CPU_STALL, TRACE },
	{ "Watchdog detected hard LOCKUP", CLUE_LOCKUP, TRACE },
	{ "CPU %d *detected hard LOCKUP", CLUE_LOCKUP, TRACE },
	{ "CPU %d Hard LOCKUP", CLUE_LOCKUP, TRACE },
	{ "INFO: task * blocked for more than", CLUE_HUNG_TASK, TRACE },

	/* Memory. A job that outgrows its cgroup is no fault of the node's. */
	{ "Memory cgroup out of memory", CLUE_WARNING, 0 },
	{ "oom-kill:constraint=CONSTRAINT_MEMCG", CLUE_WARNING, 0 },
	{ "Out of memory: Kill", CLUE_NO_MEMORY, 0 },
	{ "Out of memory (oom_kill", CLUE_NO_MEMORY, 0 },
	{ "Out of memory and no killable", CLUE_NO_MEMORY, 0 },
	{ "%s invoked oom-killer: ", CLUE_NO_MEMORY, TRACE },

	/* Modules. The first two do not say which, so they count only beside one of LNet's. */
	{ "Loading of *module* is rejected", CLUE_MODULE_REFUSED, ROLE_UNNAMED },
	{ "Lockdown: *unsigned module loading", CLUE_MODULE_REFUSED, ROLE_UNNAMED },
	{ "%w: disagrees about version of symbol", CLUE_MODULE_MISMATCH, ROLE_OF_MODULE },
	{ "%w: Unknown symbol ", CLUE_MODULE_MISMATCH, ROLE_OF_MODULE },
	{ "%w: no symbol version for", CLUE_MODULE_MISMATCH, ROLE_OF_MODULE },
	{ "%w: version magic '", CLUE_MODULE_MISMATCH, ROLE_OF_MODULE },
	{ "%w: exports duplicate symbol", CLUE_MODULE_MISMATCH, ROLE_OF_MODULE },

	/* The network's core */
	{ "NETDEV WATCHDOG: %w (mlx", CLUE_ADAPTER_ERROR, NAMED },
	{ "NETDEV WATCHDOG: ib", CLUE_ADAPTER_ERROR, 0 },
	{ "NETDEV WATCHDOG: ", CLUE_WARNING, 0 },
	{ "IPv6: ADDRCONF(NETDEV_CHANGE): ib*link becomes ready", CLUE_LINK_UP, PORT },
	{ "%s Neighbour table overflow", CLUE_WARNING, 0 },
	{ "neighbour: *neighbor table overflow", CLUE_WARNING, 0 },
	{ "DMAR: *Request device *fault addr", CLUE_PCI_ERROR, 0 },
	{ "EEH: Frozen P", CLUE_PCI_ERROR, 0 },

	/* Where a trace begins, if its head was cut off */
	{ "Call Trace", CLUE_NOTE, ROUTINE | TRACE },
	{ "Call trace", CLUE_NOTE, ROUTINE | TRACE },
};

const struct chapter kernel_chapter = CHAPTER(shapes);

/* After "ko2iblnd: " */
static const struct shape of_module[] = {
	{ "disagrees about version of symbol", CLUE_MODULE_MISMATCH, 0 },
	{ "Unknown symbol ", CLUE_MODULE_MISMATCH, 0 },
	{ "no symbol version for", CLUE_MODULE_MISMATCH, 0 },
	{ "version magic '", CLUE_MODULE_MISMATCH, 0 },
	{ "exports duplicate symbol", CLUE_MODULE_MISMATCH, 0 },
	{ "module uses symbol (*) from namespace", CLUE_MODULE_MISMATCH, 0 },
	{ "module using GPL-only symbols", CLUE_MODULE_MISMATCH, 0 },
	{ "unknown parameter '*' ignored", CLUE_WARNING, 0 },
	{ "Unknown parameter", CLUE_BAD_SETTING, 0 },
	{ "* invalid for parameter", CLUE_BAD_SETTING, 0 },
	{ "* too large for parameter", CLUE_BAD_SETTING, 0 },
	{ "*taint", CLUE_NOTE, 0 },
};

const struct chapter module_chapter = CHAPTER(of_module);
