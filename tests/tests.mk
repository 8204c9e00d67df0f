# SPDX-License-Identifier: GPL-2.0
# The targets that install what they need, and run in the lab's kernels.

-include tests/peer/peer.mk

# Debian's, which has the packaged modules.
PYTHON ?= /usr/bin/python3

.PHONY: demo test soak bench lint

demo:
	@tests/install-packages demo
	@exec $(PYTHON) tests/demo.py

test:
	@tests/install-packages test
	@exec $(PYTHON) -m pytest tests $(ARGS)

soak:
	@tests/install-packages test
	@tests/install-packages soak
	$(PYTHON) -m pytest tests -m soak $(ARGS)
	O2IB_LAB_KERNEL=debug $(PYTHON) -m pytest tests/test_handshake.py tests/test_transfer.py \
		tests/test_keys.py tests/test_load.py $(ARGS)
	O2IB_LAB_KERNEL=6.1 $(PYTHON) -m pytest tests/test_load.py $(ARGS)
	O2IB_LAB_KERNEL=newest $(PYTHON) -m pytest tests/test_load.py $(ARGS)
	O2IB_LAB_ARGUMENTS=ko2iblnd.writer=direct $(PYTHON) -m pytest tests $(ARGS)
	O2IB_LAB_ARGUMENTS=ko2iblnd.workers=bound $(PYTHON) -m pytest tests $(ARGS)
	O2IB_LAB_ARGUMENTS=ib_core.force_mr=1 $(PYTHON) -m pytest tests $(ARGS)

bench:
	@tests/install-packages test
	@PYTHONPATH=tests exec $(PYTHON) -m bench $(ARGS)

lint:
	@tests/install-packages lint
	@TOOLS_CFLAGS='$(TOOLS_CFLAGS)' BPF_CFLAGS='$(BPF_CFLAGS)' tests/lint $(ARGS)
