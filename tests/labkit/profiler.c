// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts a guest's instructions by address, exactly and
 * unseen by the guest. The counts are in the file "counts=PATH", which the host
 * reads while the guest runs: pairs of 64-bit words, an address and its count.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu_plugin.h"

#define SLOT_BITS	20
#define SLOTS		(1U << SLOT_BITS)
#define PROBES_MAX	256
#define OPTION		"counts="

int qemu_plugin_version = 1;

static struct slot {
	uint64_t address;
	uint64_t count;
} *slots;

/* User space, whose addresses never repeat, and any overflow share address 1. */
static struct slot *slot_for(uint64_t address)
{
	uint32_t at = address * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
	int i;

	for (i = 0; address >> 63 && i < PROBES_MAX; i++, at = (at + 1) % SLOTS) {
		if (!slots[at].address)
			slots[at].address = address;
		if (slots[at].address == address)
			return &slots[at];
	}
	return &slots[0];
}

static void translated(uint64_t id, struct block *block)
{
	(void)id;
	qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD,
						 &slot_for(qemu_plugin_tb_vaddr(block))->count,
						 qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	int file;

	(void)info;
	if (argc != 1 || strncmp(argv[0], OPTION, strlen(OPTION)))
		errx(1, "the profiler takes " OPTION "PATH");
	file = open(argv[0] + strlen(OPTION), O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (file < 0 || ftruncate(file, SLOTS * sizeof(*slots)))
		err(1, "%s", argv[0]);
	slots = mmap(NULL, SLOTS * sizeof(*slots), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (slots == MAP_FAILED)
		err(1, "%s", argv[0]);
	close(file);
	slots[0].address = 1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
