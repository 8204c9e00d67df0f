# SPDX-License-Identifier: GPL-2.0
.DEFAULT_GOAL := all
MAKEFLAGS += --no-print-directory

include lnd/modules.mk
include tools/tools.mk
include packaging/install.mk
include tests/tests.mk

.PHONY: all possible-tools clean help
all: modules possible-tools man

# A node that lacks the tools' libraries still gets the driver.
possible-tools:
	+@if $(MAKE) -s tools-check; then $(MAKE) -s tools; \
	else echo "The tools are left out. The driver does not need them." >&2; fi

clean:
	rm -rf build

define HELP
make          the modules, the tools and their man pages, into build/{kmod,bin,man}
make tools-check
              says which packages the tools lack; WERROR=1 makes their warnings errors
make demo     two QEMU guests, verified traffic, and o2ibtop watching it
make test     KUnit and the lab's scenarios; ARGS='-k NAME' picks some
make soak     the long tests; then all again in strict mode, on other kernels
              and with other settings
              MINUTES=60 SEED=1 runs only the random faults, for that long
make coverage the driver's tests in strict mode, and the lines that they reach
make bench    guest instructions for each operation, beside stock's
make lint     checkpatch, sparse, W=1, clang-tidy, shellcheck and flake8
make install  the driver with o2ib-switch, and the tools if they can be built;
              install-driver and install-tools for each alone
make uninstall
              removes them, which puts stock back
make deb      packages, into build/packages; PACKAGES='tools common dkms modules'
make rpm      the same
make clean    removes build/

KDIR=DIR      the kernel's headers; default: those of the running kernel
LUSTRE=DIR    Lustre's source or headers; default: those of the installed Lustre,
              or a tree under /usr/src/lustre* that was built for that kernel.
              With no Lustre, or with LUSTRE=, LNet is left out.
LUSTRE_OBJ=DIR
              the folder with its config.h and Module.symvers; default: found
OFED=DIR      a vendor's RDMA headers; default: MOFED's or DOCA's for that kernel.
              OFED= means the kernel's own.
DESTDIR=DIR   install into an image; PREFIX=DIR, default /usr/local
SIGN_KEY=FILE SIGN_CERT=FILE
              sign the modules that are installed or packaged
endef

help:
	@:$(info $(HELP))
