# SPDX-License-Identifier: GPL-2.0
# Builds the kernel modules, in one folder for each kernel, Lustre tree and
# RDMA stack.

KDIR ?= /lib/modules/$(shell uname -r)/build
RELEASE := $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
# Where Lustre and the RDMA stack are installed.
NODE_ROOT := $(DESTDIR)
FIND_LUSTRE := LUSTRE='$(abspath $(LUSTRE))' LUSTRE_OBJ='$(abspath $(LUSTRE_OBJ))' KDIR='$(KDIR)' \
	       lnd/compat/find-lustre
# An empty LUSTRE= leaves LNet out.
WANTS_LNET := $(or $(LUSTRE),$(filter undefined,$(origin LUSTRE)))
FOUND := $(if $(WANTS_LNET),$(shell $(FIND_LUSTRE) '$(RELEASE)' '$(NODE_ROOT)'))
LUSTRE_DIR := $(or $(word 1,$(FOUND)),$(abspath $(LUSTRE)))
LUSTRE_OBJ_DIR := $(or $(word 2,$(FOUND)),$(LUSTRE_DIR))
ifeq ($(origin OFED),undefined)
OFED := $(shell lnd/compat/find-ofed '$(RELEASE)' '$(NODE_ROOT)')
endif
OFED_DIR := $(realpath $(OFED))
KMOD := $(CURDIR)/build/kmod/$(RELEASE)$(if $(LUSTRE_DIR),-$(notdir $(LUSTRE_DIR)))$(if $(OFED),-ofed)
KMOD := $(KMOD)$(if $(O2IB_STRICT),-strict)
CHOSEN := LUSTRE=$(LUSTRE_DIR) LUSTRE_OBJ=$(LUSTRE_OBJ_DIR) OFED=$(OFED_DIR)
KBUILD = $(MAKE) -C $(KDIR) $(CHOSEN) KBUILD_EXTRA_SYMBOLS='$(strip \
	 $(if $(LUSTRE_DIR),$(KMOD)/lustre.symvers) $(if $(OFED),$(OFED_DIR)/Module.symvers))'
DRIVER = $(KMOD)/lnd/ko2iblnd.ko

.PHONY: modules objects module-paths kmod-tree

# Kbuild writes beside its sources, so it is given a tree of links to them.
kmod-tree:
	@test -n "$(RELEASE)" || { \
		echo "No kernel headers in $(KDIR). Install them, or set KDIR." >&2; exit 1; }
	@$(if $(WANTS_LNET),$(if $(FOUND),,$(FIND_LUSTRE) --explain '$(RELEASE)' '$(NODE_ROOT)'))
	@test -z "$(LUSTRE_DIR)" -o -f "$(LUSTRE_OBJ_DIR)/config.h" || { \
		echo "$(LUSTRE_OBJ_DIR) has no config.h. Set LUSTRE_OBJ= to the folder of Lustre's." >&2; exit 1; }
	@test -z "$(OFED)" -o \( -f "$(OFED)/Module.symvers" -a -f "$(OFED)/include/rdma/rdma_cm.h" \) || { \
		echo "OFED=$(OFED) lacks Module.symvers or include/rdma/rdma_cm.h." >&2; exit 1; }
	@mkdir -p $(KMOD)/tests
	@find $(KMOD) -xtype l -delete
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild lnd trace) $(KMOD)
	@$(if $(LUSTRE_DIR),lnd/compat/lnet-symbols $(LUSTRE_OBJ_DIR) $(RELEASE) '$(NODE_ROOT)' > $(KMOD)/lustre.symvers)
# DKMS's copy of the source has no tests.
ifneq ($(wildcard tests),)
	@cp -rsf $(abspath tests/adapter $(dir $(wildcard tests/*/Kbuild))) $(KMOD)/tests
endif

# What the modules are built for. A package's files keep their old dates, so a
# change is told by contents.
$(KMOD)/inputs.h: kmod-tree
	@lnd/compat/describe-inputs '$(KDIR)' '$(OFED_DIR)' '$(LUSTRE_DIR)' '$(LUSTRE_OBJ_DIR)' \
		$(KMOD)/lustre.symvers > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(KMOD)/probes.h: $(KMOD)/inputs.h $(addprefix lnd/compat/,probe check-structures) \
		  $(wildcard lnd/compat/*_probes.c lnd/compat/*.mk)
	+@$(if $(LUSTRE_DIR),lnd/compat/check-structures $(LUSTRE_DIR) $(LUSTRE_OBJ_DIR) \
		$(KMOD)/lustre.symvers $(KMOD)/probes $(KBUILD))
	+@lnd/compat/probe kernel $(KMOD)/probes $(KBUILD) > $@.new
	+@$(if $(LUSTRE_DIR),lnd/compat/probe lustre $(KMOD)/probes $(KBUILD) >> $@.new)
	@mv $@.new $@

modules: $(KMOD)/probes.h
	+@$(KBUILD) M=$(KMOD) modules
	@lnd/compat/check-fit build $(DRIVER) '$(NODE_ROOT)' $(LUSTRE_OBJ_DIR) || test '$(MISMATCH)' = warn

# For the linters: only these objects or folders.
objects: $(KMOD)/probes.h
	+@$(KBUILD) M=$(KMOD) $(OBJECTS)

module-paths:
	@echo modules=$(KMOD)
	@echo lustre=$(LUSTRE_DIR)
	@echo lustre_obj=$(LUSTRE_OBJ_DIR)
