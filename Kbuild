# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src) -Werror

obj-m += trace/ lnd/

ifneq ($(O2IB_TEST_MODULES),)
obj-m += tests/floor/
obj-$(if $(CONFIG_KUNIT),m) += tests/kunit/
# LNet's interface to its users changes with each version.
ifneq ($(if $(LUSTRE),$(findstring = 2.17.0,$(file < $(LUSTRE)/LUSTRE-VERSION-FILE))),)
obj-m += tests/caller/
endif
endif
