# SPDX-License-Identifier: GPL-2.0
.DEFAULT_GOAL := all
MAKEFLAGS += --no-print-directory

include lnd/modules.mk
include tools/tools.mk
include tests/tests.mk

.PHONY: all clean help
all: modules tools man

clean:
	rm -rf build

define HELP
make          the modules, the tools and their man pages, into build/{kmod,bin,man}
make demo     two QEMU guests, verified traffic, and o2ibtop watching it
make test     KUnit and the lab's scenarios; ARGS='-k NAME' picks some
make soak     the long tests; the others again under KASAN, and by each writer
make bench    guest instructions for each operation, beside stock's
make lint     checkpatch, sparse, W=1, clang-tidy, shellcheck and flake8
make clean    removes build/

KDIR=DIR      the kernel's headers; default: those of the running kernel
LUSTRE=DIR    a built Lustre tree; default: the first under /usr/src/lustre*
              that was built for that kernel. With none, LNet is left out.
endef

help:
	@:$(info $(HELP))
