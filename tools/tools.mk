# SPDX-License-Identifier: GPL-2.0
# Builds o2ibtop, with its BPF programs inside it, and o2ibctl.

CLANG ?= clang
HOSTCC ?= gcc
# Debian keeps bpftool in /usr/sbin, which is not on an ordinary user's path.
# Without a redirection, make 4.2 would look for a program named "command".
BPFTOOL ?= $(firstword $(shell command -v bpftool 2>/dev/null) /usr/sbin/bpftool)
SCDOC ?= scdoc
CFLAGS ?= -O2 -g

TOOLS_BUILD := build
TOOLS_BIN := $(TOOLS_BUILD)/bin
TOOLS_OBJ := $(TOOLS_BUILD)/obj

# A warning stops the tests and the linters, and not a site with another compiler.
# A folder that was once built with WERROR=1 stays so, or the tests would miss some.
WERROR_MARK := $(TOOLS_OBJ)/werror
WERROR ?= $(O2IB_TEST_MODULES)$(filter lint,$(MAKECMDGOALS))$(wildcard $(WERROR_MARK))
STRICTLY := $(filter-out 0,$(WERROR))
WARNINGS := -Wall -Wextra $(if $(STRICTLY),-Werror)
TOOLS_RULES := tools/tools.mk $(if $(STRICTLY),$(WERROR_MARK))

# On POWER, __u64 is long long only on request.
TOOLS_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ $(WARNINGS) \
		-I. -Itools -Ibpf -Itrace -Ilnd/load -isystem $(TOOLS_OBJ)/bpf -isystem /usr/include/libnl3
# The BPF target has no asm/ headers of its own, so it borrows the host's.
BPF_CFLAGS := -target bpf -O2 -g $(WARNINGS) -Itrace \
	      -idirafter /usr/include/$(shell $(HOSTCC) -print-multiarch 2>/dev/null)

tool_objects = $(patsubst %.c,$(TOOLS_OBJ)/%.o,\
	$(wildcard $(patsubst %,tools/%/*.c,$(1) common common/recorder)))

quoted = '$(subst ','\'',$(1))'
TOOLS_PROBE := COMPILE=$(call quoted,$(CC) $(TOOLS_CFLAGS) $(CPPFLAGS) $(CFLAGS)) \
	$(foreach name,LDFLAGS CLANG BPF_CFLAGS BPFTOOL,$(name)=$(call quoted,$($(name)))) \
	tools/compat/probe
# The flags that leave out the features whose libraries are missing.
LEFT_OUT := $(TOOLS_OBJ)/left-out
OPTIONAL_OBJECTS := $(addprefix $(TOOLS_OBJ)/tools/,common/archive/vmcore.o o2ibctl/export/http.o)

.PHONY: tools tools-check man look-again

tools-check:
	@$(TOOLS_PROBE) required

# While something is left out, each build looks for it. o2ibctl alone needs no ncurses.
$(LEFT_OUT): tools/compat/probe $(if $(shell cat $(LEFT_OUT) 2>/dev/null),look-again)
	@$(TOOLS_PROBE) required $(if $(filter-out %/o2ibctl,$(or $(MAKECMDGOALS),all)),,o2ibctl)
	@mkdir -p $(@D)
	@flags=$$($(TOOLS_PROBE) optional) && \
	if [ -n "$(filter-out look-again,$?)" -o "$$flags" != "$$(cat $@ 2>/dev/null)" ]; then \
		echo "$$flags" > $@; \
	fi

$(WERROR_MARK):
	@mkdir -p $(@D)
	@touch $@

ifneq ($(shell command -v $(SCDOC) 2>/dev/null),)
man: $(addprefix $(TOOLS_BUILD)/man/,o2ibtop.8 o2ibctl.8 o2ib-switch.8)
else
man:
	@echo "The man pages are left out, for want of the package scdoc." >&2
endif

vpath %.scd tools/man packaging/switch
$(TOOLS_BUILD)/man/%: %.scd
	@echo "  MAN     $@"
	@mkdir -p $(@D)
	@$(SCDOC) < $< > $@.tmp
	@mv $@.tmp $@

tools: $(TOOLS_BIN)/o2ibtop $(TOOLS_BIN)/o2ibctl

$(TOOLS_BIN)/o2ibtop: TOOL_LIBS := -lbpf -lncursesw -ltinfo -ljson-c -lnl-genl-3 -lnl-3 -ldl -lm
$(TOOLS_BIN)/o2ibtop: $(call tool_objects,o2ibtop o2ibtop/*)
$(TOOLS_BIN)/o2ibctl: TOOL_LIBS := -lbpf -lrdmacm -libverbs -ljson-c -lnl-genl-3 -lnl-3 \
	-lz -ldl -lm
$(TOOLS_BIN)/o2ibctl: $(call tool_objects,o2ibctl o2ibctl/* postmortem postmortem/* \
	diagnosis common/archive)
$(TOOLS_BIN)/o2ibctl: $(patsubst %,$(TOOLS_OBJ)/lnd/proto/%.o,negotiate plan wire)

$(TOOLS_BIN)/o2ibtop $(TOOLS_BIN)/o2ibctl:
	@echo "  LINK    $@"
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(TOOLS_OBJ)/%.o: %.c $(TOOLS_RULES) | $(LEFT_OUT)
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@$(CC) $(TOOLS_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(OPTIONAL_OBJECTS): $(LEFT_OUT)
$(OPTIONAL_OBJECTS): TOOLS_CFLAGS += $$(cat $(LEFT_OUT))

# As in the kernel. A message is aligned, so its LNet header is too.
$(TOOLS_OBJ)/lnd/proto/wire.o: TOOLS_CFLAGS += -Wno-address-of-packed-member

$(TOOLS_OBJ)/tools/o2ibtop/data/probe.o: $(TOOLS_OBJ)/bpf/o2ibtop.skel.h
$(TOOLS_OBJ)/tools/postmortem/report/html.o: $(wildcard tools/postmortem/report/page.*)
$(TOOLS_OBJ)/tools/o2ibctl/bundle/words.o: TOOLS_CFLAGS += -Wa,-I$(TOOLS_OBJ)
$(TOOLS_OBJ)/tools/o2ibctl/bundle/words.o: $(TOOLS_OBJ)/own_strings.txt tools/o2ibctl/bundle/words.txt
$(TOOLS_OBJ)/tools/o2ibctl/trace/live.o: $(TOOLS_OBJ)/bpf/stream.skel.h

# A masked bundle keeps the words that this project writes to one, or looks for in one.
OWN_STRINGS := $(filter-out tools/postmortem/report/%,$(wildcard $(addsuffix /*.[ch],trace lnd \
	lnd/* lnd/engine/* tools/common tools/common/recorder tools/diagnosis tools/postmortem/* \
	tools/o2ibctl/doctor tools/o2ibctl/status))) \
	$(addprefix tools/o2ibctl/bundle/,gather.c debug_log.c) tools/common/archive/debug_records.c

$(TOOLS_OBJ)/own_strings.txt: $(OWN_STRINGS)
	@mkdir -p $(@D)
	@grep -hv '^.include' $^ | grep -oE '"([^"\\]|\\.)*"' > $@.tmp
	@mv $@.tmp $@

# Linking drops the DWARF and keeps the BTF that describes the maps.
$(TOOLS_OBJ)/bpf/%.skel.h: bpf/%.bpf.c $(TOOLS_RULES) | $(LEFT_OUT)
	@echo "  BPF     $<"
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -c -o $(@D)/$*.full.o $<
	@$(BPFTOOL) gen object $(@D)/$*.o $(@D)/$*.full.o
	@echo '/* NOLINTBEGIN: generated */' > $@.tmp
	@$(BPFTOOL) gen skeleton $(@D)/$*.o name $*_bpf >> $@.tmp
	@echo '/* NOLINTEND */' >> $@.tmp
	@mv $@.tmp $@

-include $(wildcard $(addprefix $(TOOLS_OBJ)/,bpf/*.d tools/*/*.d tools/*/*/*.d lnd/*/*.d))
