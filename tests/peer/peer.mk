# SPDX-License-Identifier: GPL-2.0
# Builds the scripted peers that the protocol tests run in a guest.

CFLAGS ?= -O2 -g

.PHONY: peer
peer: build/bin/o2ib-peer build/bin/o2ib-crowd

build/bin/o2ib-%: tests/peer/%.c tests/peer/peer.mk
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) \
		$(LDFLAGS) -o $@ $< -lrdmacm -libverbs
