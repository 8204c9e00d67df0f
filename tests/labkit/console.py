# SPDX-License-Identifier: GPL-2.0
"""Tells when a guest's kernel has complained."""
import re

SPLAT = re.compile("|".join((
    r"\bOops\b", r"\bWARNING:", r"\bBUG\b", r"\b(KASAN|UBSAN|KFENCE|ODEBUG):",
    r"general protection fault", r"Kernel panic", r"\[ cut here \]",
    r"\bLBUG\b", r"ASSERTION\(.*failed",
    r"INFO: (possible|inconsistent|trying to register)", r"\*\*\* DEADLOCK",
    r"turning off the locking correctness validator",
    r"detected (expedited )?stalls?\b", r"kthread starved for",
    r"blocked for more than \d+ seconds", r"invoked oom-killer",
    r"unregister_netdevice: waiting",
    # Lustre's own accounting, at unload.
    r"[Mm]emory leaked", r"\bleaked: [1-9]")))
HARMLESS = re.compile("|".join((
    # Lustre 2.15's lst trips FORTIFY_SOURCE in its own code, on any driver.
    r"cut here .*\n.*field-spanning write .*"
    r"/lnet/selftest/brw_test\.c.*\n.*WARNING: .*",
    # Lustre 2.17's file system trips lockdep in its own code, at a server's
    # mount and at a client's unmount. The report turns lockdep off.
    r"WARNING: possible \w+ locking .*\n(.*\n){3}.* at: "
    r"(osd_write\S* \[osd_wbcfs|class_unregister_device\S* \[obdclass)\]"
    r"(?s:.*?)\*\*\* DEADLOCK",
    # So does stock, if a message comes before its connection is open.
    r"WARNING: possible circular locking (?s:(?!\*\*\* DEADLOCK).)*?"
    r" kiblnd_handle_early_rxs\+(?s:.*?)\*\*\* DEADLOCK",
    # The title of one of Lustre's tests, which may say "LBUG".
    r"Lustre: DEBUG MARKER: == .*",
    # What Node.panic() asks for.
    r"lab: a panic is wanted(?s:.*?)end Kernel panic.*")))


def complaint(text: str) -> str | None:
    """The first line of a console's text that shows a kernel bug."""
    lines = HARMLESS.sub("", text).splitlines()
    return next((line for line in lines if SPLAT.search(line)), None)
