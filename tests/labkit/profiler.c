// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts a guest's instructions, unseen by the guest. The
 * file "counts=PATH" is a struct counts, which the host reads and writes while
 * the guest runs. The counts by address are exact with one CPU.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu_plugin.h"

#define SLOT_BITS	20
#define SLOTS		(1U << SLOT_BITS)
#define PROBES_MAX	256
#define RANGES		127
#define CPUS		8
#define OWNERS		8
#define OPTION		"counts="

int qemu_plugin_version = 1;

/* Code in a range has its owner. Any other is taken to work for the owner that ran last. */
static struct counts {
	uint64_t edition;		/* of @ranges, which the host raises after a change */
	uint64_t unused[2];
	struct { uint64_t start, end, owner; } ranges[RANGES];
	uint64_t by_owner[CPUS][OWNERS];
	struct slot { uint64_t address, count; } slots[SLOTS];
} *counts;

struct translation {
	uint64_t address;
	uint64_t edition;
	uint32_t length;
	int owner;			/* negative for none */
};

static struct { _Alignas(64) int owner; } cpus[CPUS];

/* User space, whose addresses never repeat, and any overflow share address 1. */
static struct slot *slot_for(uint64_t address)
{
	uint32_t at = address * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
	struct slot *slots = counts->slots;
	int i;

	for (i = 0; address >> 63 && i < PROBES_MAX; i++, at = (at + 1) % SLOTS) {
		if (!slots[at].address)
			slots[at].address = address;
		if (slots[at].address == address)
			return &slots[at];
	}
	return &slots[0];
}

static int owner_of(uint64_t address)
{
	for (int i = 0; i < RANGES; i++)
		if (address >= counts->ranges[i].start && address < counts->ranges[i].end)
			return (int)(counts->ranges[i].owner % OWNERS);
	return -1;
}

static void executed(unsigned int cpu, void *data)
{
	struct translation *block = data;

	if (block->edition != counts->edition) {
		block->owner = owner_of(block->address);
		block->edition = counts->edition;
	}
	if (block->owner >= 0)
		cpus[cpu].owner = block->owner;
	counts->by_owner[cpu][cpus[cpu].owner] += block->length;
}

static void translated(uint64_t id, struct block *block)
{
	struct translation *own = malloc(sizeof(*own));

	(void)id;
	if (!own)
		err(1, "the profiler");
	*own = (struct translation) {
		qemu_plugin_tb_vaddr(block), 0, qemu_plugin_tb_n_insns(block), -1
	};
	qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD, &slot_for(own->address)->count,
						 own->length);
	qemu_plugin_register_vcpu_tb_exec_cb(block, executed, NO_REGISTERS, own);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	int file;

	(void)info;
	if (argc != 1 || strncmp(argv[0], OPTION, strlen(OPTION)))
		errx(1, "the profiler takes " OPTION "PATH");
	file = open(argv[0] + strlen(OPTION), O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (file < 0 || ftruncate(file, sizeof(*counts)))
		err(1, "%s", argv[0]);
	counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (counts == MAP_FAILED)
		err(1, "%s", argv[0]);
	close(file);
	counts->slots[0].address = 1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
