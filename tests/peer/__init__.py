# SPDX-License-Identifier: GPL-2.0
"""A scripted o2ib peer: peer.c in a guest, and the protocol on the host."""
import pytest

pytest.register_assert_rewrite("peer.link", "peer.load", "peer.process",
                               "peer.rig")
