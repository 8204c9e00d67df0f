# SPDX-License-Identifier: GPL-2.0
# Builds the kernel modules, in one folder for each kernel, Lustre tree and
# RDMA stack.

KDIR ?= /lib/modules/$(shell uname -r)/build
RELEASE := $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
ifeq ($(origin LUSTRE),undefined)
LUSTRE := $(firstword $(shell lnd/compat/find-lustre '$(RELEASE)' '$(DESTDIR)'))
endif
ifeq ($(origin OFED),undefined)
OFED := $(shell lnd/compat/find-ofed '$(RELEASE)' '$(DESTDIR)')
endif
LUSTRE_DIR := $(abspath $(LUSTRE))
OFED_DIR := $(realpath $(OFED))
KMOD := $(CURDIR)/build/kmod/$(RELEASE)$(if $(LUSTRE),-$(notdir $(LUSTRE_DIR)))$(if $(OFED),-ofed)
KMOD := $(KMOD)$(if $(O2IB_STRICT),-strict)
KBUILD = $(MAKE) -C $(KDIR) LUSTRE=$(LUSTRE_DIR) OFED=$(OFED_DIR) KBUILD_EXTRA_SYMBOLS='$(strip \
	 $(if $(LUSTRE),$(KMOD)/lustre.symvers) $(if $(OFED),$(OFED_DIR)/Module.symvers))'
DRIVER = $(KMOD)/lnd/ko2iblnd.ko

.PHONY: modules objects module-paths kmod-tree

# Kbuild writes beside its sources, so it is given a tree of links to them.
kmod-tree:
	@test -n "$(RELEASE)" || { \
		echo "No kernel headers in $(KDIR). Install them, or set KDIR." >&2; exit 1; }
	@test -z "$(LUSTRE)" -o -f "$(LUSTRE)/Module.symvers" || { \
		echo "LUSTRE=$(LUSTRE) is not a built Lustre tree." >&2; exit 1; }
	@test -z "$(OFED)" -o \( -f "$(OFED)/Module.symvers" -a -f "$(OFED)/include/rdma/rdma_cm.h" \) || { \
		echo "OFED=$(OFED) lacks Module.symvers or include/rdma/rdma_cm.h." >&2; exit 1; }
	@mkdir -p $(KMOD)/tests
	@find $(KMOD) -xtype l -delete
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild lnd trace) $(KMOD)
	@$(if $(LUSTRE),grep -E '/(lnet|libcfs)[[:space:]]' $(LUSTRE)/Module.symvers > $(KMOD)/lustre.symvers)
# DKMS's copy of the source has no tests.
ifneq ($(wildcard tests),)
	@cp -rsf $(addprefix $(CURDIR)/tests/,adapter caller crowd floor kunit locks strict) $(KMOD)/tests
endif

# What the modules are built for. A package's files keep their old dates, so a
# change is told by contents.
$(KMOD)/inputs.h: kmod-tree
	@{ echo "/* $$(cat $(wildcard $(KDIR)/Module.symvers) /dev/null $(if $(OFED),$(OFED)/Module.symvers) | cksum) */"; \
	   echo '#define O2IB_OFED "$(OFED_DIR)"'; \
	   echo '#define O2IB_LUSTRE "$(LUSTRE_DIR)"'; \
	   echo '#define O2IB_LNET_SOURCE "$(if $(LUSTRE),$(shell \
		PATH=$$PATH:/usr/sbin:/sbin modinfo -F srcversion $(LUSTRE)/lnet/lnet/lnet.ko))"'; \
	 } > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(KMOD)/probes.h: $(KMOD)/inputs.h lnd/compat/probe \
		  $(wildcard lnd/compat/*_probes.c lnd/compat/*.mk $(if $(LUSTRE),$(LUSTRE)/config.h))
	+@lnd/compat/probe kernel $(KMOD)/probes $(KBUILD) > $@.new
	+@$(if $(LUSTRE),lnd/compat/probe lustre $(KMOD)/probes $(KBUILD) >> $@.new)
	@mv $@.new $@

modules: $(KMOD)/probes.h
	+@$(KBUILD) M=$(KMOD) modules
	@lnd/compat/check-fit build $(DRIVER) '$(DESTDIR)' $(LUSTRE_DIR) || test '$(MISMATCH)' = warn

# For the linters: only these objects or folders.
objects: $(KMOD)/probes.h
	+@$(KBUILD) M=$(KMOD) $(OBJECTS)

module-paths:
	@echo modules=$(KMOD)
	@echo lustre=$(LUSTRE_DIR)
