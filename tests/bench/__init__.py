# SPDX-License-Identifier: GPL-2.0
"""What "make bench" runs. See docs/dev/benchmarks.md."""
