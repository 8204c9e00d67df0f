/* SPDX-License-Identifier: GPL-2.0 */
/* The few calls of QEMU's plugin interface that the profiler needs. Debian ships no header. */
#ifndef O2IB_QEMU_PLUGIN_H
#define O2IB_QEMU_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define INLINE_ADD	0
#define NO_REGISTERS	0

struct block;

uint64_t qemu_plugin_tb_vaddr(const struct block *block);
size_t qemu_plugin_tb_n_insns(const struct block *block);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct block *block, int op, void *sum, uint64_t n);
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *block, void (*call)(unsigned int, void *),
					  int flags, void *data);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

#endif
