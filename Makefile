# SPDX-License-Identifier: GPL-2.0
.DEFAULT_GOAL := all
MAKEFLAGS += --no-print-directory

include lnd/modules.mk
-include tools/tools.mk

.PHONY: all clean
all: modules tools

clean:
	rm -rf build
