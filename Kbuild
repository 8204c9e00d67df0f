# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src) -Werror

obj-m += trace/ lnd/

# The lab's adapter and its crowd of clients, which are written for 6.12.
ifneq ($(O2IB_ADAPTER),)
obj-m += tests/adapter/guest/ tests/adapter/rules/ tests/crowd/
endif

ifneq ($(O2IB_TEST_MODULES),)
obj-m += tests/backlog/ tests/floor/
obj-$(if $(CONFIG_KUNIT),m) += tests/kunit/
# Fault points and strict mode, in the lab's debug kernel or on request.
export O2IB_STRICT ?= $(if $(findstring o2ibdebug,$(KERNELRELEASE)),1)
obj-$(if $(O2IB_STRICT),m) += tests/strict/
# LNet's interface to its users changes with each version.
ifneq ($(if $(LUSTRE),$(findstring = 2.17.0,$(file < $(LUSTRE)/LUSTRE-VERSION-FILE))),)
obj-m += tests/caller/
# Later kernels keep genl_lock() to themselves.
obj-$(if $(O2IB_ADAPTER),m) += tests/locks/
endif
endif
