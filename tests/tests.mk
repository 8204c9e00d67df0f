# SPDX-License-Identifier: GPL-2.0
# The targets that install what they need, and run in the lab's kernels.

-include tests/peer/peer.mk

# Debian's, which has the packaged modules.
PYTHON ?= /usr/bin/python3

.PHONY: demo test soak coverage bench lint skeletons

demo:
	@tests/install-packages demo
	@exec $(PYTHON) tests/demo.py

test:
	@tests/install-packages test
	@exec $(PYTHON) -m pytest tests $(ARGS)

# Those of the driver itself, and not of its tools or packages.
DRIVER_TESTS := $(patsubst %,tests/test_%.py,handshake transfer keys load malformed devices ctl \
	questions placement trace iwarp lnet shapes parameters configuration health recovery routing)
STRICT := O2IB_LAB_KERNEL=debug O2IB_LAB_ARGUMENTS=o2ib_strict.on=1
# The debug kernel lacks the BTF and the packet filters that some of these need.
OTHER_TESTS := tests $(addprefix --ignore=,$(DRIVER_TESTS))
# Every test that needs guests, short or long.
AGAIN := $(PYTHON) -m pytest -m lab
COVER := O2IB_COVERAGE=1 PYTHONPATH=tests $(PYTHON) -m pytest -p helpers.coverage

soak: export O2IB_SOAK_MINUTES = $(MINUTES)
soak: export O2IB_SOAK_SEED = $(SEED)
soak:
	@tests/install-packages test
ifdef MINUTES
	$(PYTHON) -m pytest tests/test_soak.py tests/test_soak_site.py -m soak -s $(ARGS)
else
	@tests/install-packages soak
	$(PYTHON) -m pytest tests -m soak $(ARGS)
	$(STRICT) $(AGAIN) $(DRIVER_TESTS) $(ARGS)
	O2IB_LAB_ARGUMENTS=o2ib_strict.on=1 $(AGAIN) $(OTHER_TESTS) $(ARGS)
	O2IB_LAB_KERNEL=6.1 $(AGAIN) tests/test_load.py $(ARGS)
	O2IB_LAB_KERNEL=newest $(AGAIN) tests/test_load.py $(ARGS)
	O2IB_LAB_ARGUMENTS=ko2iblnd.writer=rw $(AGAIN) tests $(ARGS)
	O2IB_LAB_SOFT_ROCE=1 $(AGAIN) tests $(ARGS)
	O2IB_LAB_ARGUMENTS='ib_core.force_mr=1 ko2iblnd.writer=rw' $(AGAIN) tests $(ARGS)
endif

coverage:
	@tests/install-packages test
	$(STRICT) $(COVER) -m 'soak or not soak' $(or $(ARGS),$(DRIVER_TESTS) tests/test_faults.py)
ifndef ARGS
	O2IB_LAB_KERNEL=debug $(COVER) tests/test_placement.py tests/test_hardware.py
endif

bench:
	@tests/install-packages test
	@PYTHONPATH=tests exec $(PYTHON) -m bench $(ARGS)

skeletons: $(patsubst bpf/%.bpf.c,$(TOOLS_OBJ)/bpf/%.skel.h,$(wildcard bpf/*.bpf.c))

lint:
	@tests/install-packages lint
	@TOOLS_CFLAGS='$(TOOLS_CFLAGS)' BPF_CFLAGS='$(BPF_CFLAGS)' tests/lint $(ARGS)
