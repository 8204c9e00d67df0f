# SPDX-License-Identifier: GPL-2.0
"""Waiting for something that a guest does in its own time."""
import time


def until(probe, what, timeout=30, pause=0.1):
    """Return the first true result of probe()."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, \
            f"after {timeout} s: {what() if callable(what) else what}"
        time.sleep(pause)
    return result
