# SPDX-License-Identifier: GPL-2.0
# Installs the four parts, each of which is also a package: tools, common (the
# switch), modules and dkms.

PREFIX ?= /usr/local
STRIP ?= strip
SIGN_HASH ?= sha256
VERSION := $(shell cut -s -d'"' -f2 trace/version.h)
REVISION ?= 1
PACKAGES ?= tools common dkms modules

TO := $(DESTDIR)$(PREFIX)
MODULES_FOLDER := updates/ko2iblnd
STAGED := $(KMOD)-staged
DKMS_SOURCE := $(DESTDIR)/usr/src/ko2iblnd-$(VERSION)
MODPROBE_CONF := $(DESTDIR)/lib/modprobe.d/o2ib.conf

# Each entry is SOURCE:DESTINATION. One that ends in a slash is a folder.
TOOLS_FILES := \
	$(foreach name,o2ibctl o2ibtop,$(TOOLS_BIN)/$(name):$(TO)/bin/ \
		$(TOOLS_BUILD)/man/$(name).8:$(TO)/share/man/man8/ \
		tools/completion.bash:$(TO)/share/bash-completion/completions/$(name)) \
	$(addsuffix :$(TO)/share/ko2iblnd/bpf/,$(wildcard bpf/*.bt bpf/*.txt)) \
	$(addsuffix :$(TO)/share/ko2iblnd/monitoring/,$(wildcard packaging/monitoring/*.yml packaging/monitoring/*.json)) \
	$(addsuffix :$(TO)/share/doc/ko2iblnd-tools/,$(wildcard docs/*.md docs/*.svg CHANGELOG.md)) \
	packaging/monitoring/o2ib-exporter.service:$(TO)/lib/systemd/system/
COMMON_FILES := \
	packaging/switch/o2ib-switch:$(TO)/sbin/ \
	$(TOOLS_BUILD)/man/o2ib-switch.8:$(TO)/share/man/man8/ \
	$(addsuffix :$(TO)/lib/ko2iblnd/,lnd/compat/check-fit lnd/compat/installed.bash) \
	packaging/switch/depmod.conf:$(DESTDIR)/lib/depmod.d/o2ib.conf \
	packaging/switch/modprobe.conf:$(MODPROBE_CONF)
MODULES_FILES := $(foreach name,o2ib-ko2iblnd ko2iblnd_load ko2iblnd_trace,\
	$(STAGED)/$(name).ko:$(DESTDIR)/lib/modules/$(RELEASE)/$(MODULES_FOLDER)/)
OWN_FOLDERS := $(addprefix $(TO)/,share/ko2iblnd share/doc/ko2iblnd-tools lib/ko2iblnd)

source_of = $(firstword $(subst :, ,$(1)))
target_of = $(patsubst %/,%/$(notdir $(call source_of,$(1))),$(lastword $(subst :, ,$(1))))
is_program = $(filter $(TOOLS_BIN)/% %.bt %/o2ib-switch %/check-fit,$(call source_of,$(1)))
# There are no man pages without scdoc.
define install_file
	@$(if $(filter %.8,$(source_of)),test ! -f $(source_of) ||) install -D -m $(if $(is_program),755,644) $(source_of) $(target_of)

endef
install_files = $(foreach entry,$(1),$(call install_file,$(entry)))
define install_common
$(call install_files,$(COMMON_FILES))
	@sed -i 's|@PREFIX@|$(PREFIX)|' $(MODPROBE_CONF)
endef

SWITCH = $(TO)/sbin/o2ib-switch --root '$(DESTDIR)/'

.PHONY: install uninstall deb rpm staged-modules not-packaged \
	$(addprefix install-,driver tools common modules dkms)

install: install-driver
	+@! $(MAKE) -s tools-check 2> /dev/null > /dev/null || $(MAKE) -s install-tools

# It is checked before anything is copied.
install-driver: man staged-modules not-packaged $(if $(filter install,$(MAKECMDGOALS)),possible-tools)
	@lnd/compat/check-fit install $(STAGED)/o2ib-ko2iblnd.ko '$(DESTDIR)'
	$(install_common)
	$(call install_files,$(MODULES_FILES))
	@$(SWITCH) --kernel $(RELEASE) refresh
	@test ! -f $(DESTDIR)/lib/modules/$(RELEASE)/modules.dep || $(SWITCH) --kernel $(RELEASE)

install-tools: tools man
	$(call install_files,$(TOOLS_FILES))

install-common: man
	$(install_common)

install-modules: staged-modules
	$(call install_files,$(MODULES_FILES))

# Stripping would remove a signature, so it comes first.
staged-modules: modules
	@test -z '$(SIGN_KEY)' -o -r '$(SIGN_CERT)' || { \
		echo "SIGN_KEY needs its certificate, in a readable SIGN_CERT." >&2; exit 1; }
	@mkdir -p $(STAGED)
	@$(STRIP) --strip-debug -o $(STAGED)/o2ib-ko2iblnd.ko $(DRIVER)
	@$(STRIP) --strip-debug -o $(STAGED)/ko2iblnd_load.ko $(KMOD)/lnd/load/ko2iblnd_load.ko
	@$(STRIP) --strip-debug -o $(STAGED)/ko2iblnd_trace.ko $(KMOD)/trace/ko2iblnd_trace.ko
	@$(if $(SIGN_KEY),for module in $(STAGED)/*.ko; do \
		$(KDIR)/scripts/sign-file $(SIGN_HASH) '$(SIGN_KEY)' '$(SIGN_CERT)' $$module || exit; done)

install-dkms:
	@mkdir -p $(DKMS_SOURCE)
	@tar -c --exclude=dkms.conf Kbuild lnd trace packaging/dkms | tar -x --no-same-owner -C $(DKMS_SOURCE)
	@sed 's/@VERSION@/$(VERSION)/' packaging/dkms/dkms.conf > $(DKMS_SOURCE)/dkms.conf
	@chmod -R u=rwX,go=rX $(DKMS_SOURCE)

not-packaged:
	@test '$(PREFIX)' = /usr -o ! -e $(DESTDIR)/usr/sbin/o2ib-switch || { \
		echo "ko2iblnd is installed in /usr. Remove its packages, or set PREFIX=/usr." >&2; exit 1; }

uninstall: not-packaged
	@for folder in $(DESTDIR)/lib/modules/*/$(MODULES_FOLDER); do \
		test -d $$folder || continue; \
		release=$${folder%/$(MODULES_FOLDER)}; \
		rm -r $$folder && rmdir --ignore-fail-on-non-empty $$release/updates && \
		packaging/switch/o2ib-switch --root '$(DESTDIR)/' --kernel $${release##*/} refresh || exit; \
	done
	@rm -f $(foreach entry,$(TOOLS_FILES) $(COMMON_FILES),$(call target_of,$(entry)))
	@rm -rf $(OWN_FOLDERS) $(DESTDIR)/var/lib/ko2iblnd

# The modules are built, and so checked, for this machine; then each part is staged.
deb rpm: $(filter modules,$(PACKAGES))
	@rm -rf build/stage
	+@$(foreach part,$(PACKAGES),$(MAKE) install-$(part) PREFIX=/usr \
		DESTDIR=$(CURDIR)/build/stage/$(part) NODE_ROOT='$(DESTDIR)' $(CHOSEN) &&) true
	@VERSION=$(VERSION) REVISION=$(REVISION) KERNEL=$(RELEASE) packaging/$@/build $(PACKAGES)
