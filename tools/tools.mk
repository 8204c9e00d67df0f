# SPDX-License-Identifier: GPL-2.0
# Builds o2ibtop, with its BPF programs inside it, and o2ibctl.

CLANG ?= clang
HOSTCC ?= gcc
# Debian keeps bpftool in /usr/sbin, which is not on an ordinary user's path.
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g

TOOLS_BUILD := build
TOOLS_BIN := $(TOOLS_BUILD)/bin
TOOLS_OBJ := $(TOOLS_BUILD)/obj

# On POWER, __u64 is long long only on request.
TOOLS_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ -Wall -Wextra -Werror \
		-I. -Itools -Ibpf -Itrace -Ilnd/load -isystem $(TOOLS_OBJ)/bpf -isystem /usr/include/libnl3
# The BPF target has no asm/ headers of its own, so it borrows the host's.
BPF_CFLAGS := -target bpf -O2 -g -Wall -Wextra -Werror -Itrace \
	      -idirafter /usr/include/$(shell $(HOSTCC) -print-multiarch 2>/dev/null)

tool_objects = $(patsubst %.c,$(TOOLS_OBJ)/%.o,\
	$(wildcard $(patsubst %,tools/%/*.c,$(1) common common/recorder)))

.PHONY: tools man
man: $(addprefix $(TOOLS_BUILD)/man/,o2ibtop.8 o2ibctl.8 o2ib-switch.8)

vpath %.scd tools/man packaging/switch
$(TOOLS_BUILD)/man/%: %.scd
	@echo "  MAN     $@"
	@mkdir -p $(@D)
	@scdoc < $< > $@.tmp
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

$(TOOLS_OBJ)/%.o: %.c tools/tools.mk
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@$(CC) $(TOOLS_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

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
	$(addprefix tools/o2ibctl/bundle/,gather.c debug_log.c debug_records.c)

$(TOOLS_OBJ)/own_strings.txt: $(OWN_STRINGS)
	@mkdir -p $(@D)
	@grep -hv '^.include' $^ | grep -oE '"([^"\\]|\\.)*"' > $@.tmp
	@mv $@.tmp $@

# Linking drops the DWARF and keeps the BTF that describes the maps.
$(TOOLS_OBJ)/bpf/%.skel.h: bpf/%.bpf.c tools/tools.mk
	@echo "  BPF     $<"
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -c -o $(@D)/$*.full.o $<
	@$(BPFTOOL) gen object $(@D)/$*.o $(@D)/$*.full.o
	@echo '/* NOLINTBEGIN: generated */' > $@.tmp
	@$(BPFTOOL) gen skeleton $(@D)/$*.o name $*_bpf >> $@.tmp
	@echo '/* NOLINTEND */' >> $@.tmp
	@mv $@.tmp $@

-include $(wildcard $(addprefix $(TOOLS_OBJ)/,bpf/*.d tools/*/*.d tools/*/*/*.d lnd/*/*.d))
