# SPDX-License-Identifier: GPL-2.0
"""The kernels and RDMA stacks that sites run, where someone has built them.

See docs/dev/lab.md for what each folder must hold.
"""
from pathlib import Path

import pytest

EL8 = "/usr/src/linux-el8"
EL9 = "/usr/src/linux-el9"
MOFED_5_8 = "/usr/src/ofed-5.8-el8"
MOFED_24_10 = "/usr/src/ofed-24.10-el9"
DOCA = "/usr/src/ofed-doca-6.12"


def need(*folders):
    for folder in folders:
        if folder.startswith("/") and not Path(folder).exists():
            pytest.skip(f"{folder} is not built; see docs/dev/lab.md")
