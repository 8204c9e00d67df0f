# SPDX-License-Identifier: GPL-2.0
"""What the tests and the demo do with a node, beyond running commands."""
