# SPDX-License-Identifier: GPL-2.0
# Builds the kernel modules, in one folder for each kernel and Lustre tree.

KDIR ?= /lib/modules/$(shell uname -r)/build
RELEASE := $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
ifeq ($(origin LUSTRE),undefined)
LUSTRE := $(firstword $(shell lnd/compat/find-lustre '$(RELEASE)'))
endif
LUSTRE_DIR := $(abspath $(LUSTRE))
KMOD := $(CURDIR)/build/kmod/$(RELEASE)$(if $(LUSTRE),-$(notdir $(LUSTRE_DIR)))
KBUILD = $(MAKE) -C $(KDIR) LUSTRE=$(LUSTRE_DIR) \
	 KBUILD_EXTRA_SYMBOLS=$(if $(LUSTRE),$(KMOD)/lustre.symvers)

.PHONY: modules module-paths kmod-tree

# Kbuild writes beside its sources, so it is given a tree of links to them.
kmod-tree:
	@test -n "$(RELEASE)" || { \
		echo "No kernel headers in $(KDIR). Install them, or set KDIR." >&2; exit 1; }
	@test -z "$(LUSTRE)" -o -f "$(LUSTRE)/Module.symvers" || { \
		echo "LUSTRE=$(LUSTRE) is not a built Lustre tree." >&2; exit 1; }
	@mkdir -p $(KMOD)/tests
	@find $(KMOD) -xtype l -delete
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild lnd trace) $(KMOD)
	@cp -rsf $(addprefix $(CURDIR)/tests/,caller floor kunit) $(KMOD)/tests
	@$(if $(LUSTRE),grep -E '/(lnet|libcfs)[[:space:]]' $(LUSTRE)/Module.symvers > $(KMOD)/lustre.symvers)

$(KMOD)/probes.h: $(wildcard lnd/compat/* $(if $(LUSTRE),$(LUSTRE)/config.h)) | kmod-tree
	+@$(if $(LUSTRE),lnd/compat/probe $(KMOD)/probes $(KBUILD),:) > $@.new
	@mv $@.new $@

modules: $(KMOD)/probes.h
	+@$(KBUILD) M=$(KMOD) modules

module-paths:
	@echo modules=$(KMOD)
	@echo lustre=$(LUSTRE_DIR)
