# SPDX-License-Identifier: GPL-2.0
"""How long a sender is told to wait when the shared receive queue is empty."""
import re

import pytest

from helpers import load, sites
from helpers.probes import probing

IB_QP_MIN_RNR_TIMER = 1 << 15
# InfiniBand's codes for the wait
MS_1_28, MS_655 = 14, 0


@pytest.mark.parametrize("stack", [
    pytest.param("kernel", marks=pytest.mark.lab(kernel="6.12", lustre=False)),
    pytest.param("doca", marks=[pytest.mark.soak, pytest.mark.lab(
        kernel="6.12", ofed=sites.DOCA, lustre=False)])])
@pytest.mark.parametrize("shared, wait", [(1, MS_1_28), (0, MS_655)],
                         ids=["shared", "own"])
def test_both_ends_give_their_device_the_wait(lab, stack, shared, wait):
    """With receives of its own a QP has few retries, so they stay long."""
    def waits(hits):
        changes = (re.search(r"mask=(\d+) wait=(\d+)", hit.text).groups()
                   for hit in hits)
        return {int(code) for mask, code in changes
                if int(mask) & IB_QP_MIN_RNR_TIMER}

    client, server = lab
    load.pair(client, server, shared_receives=shared)
    fetch = "mask=mask:u32 wait=attr->min_rnr_timer:u8"
    with probing(client, rxe_modify_qp=fetch) as dialled, \
            probing(server, rxe_modify_qp=fetch) as accepted:
        load.run(client, server, "--op put --size 4K --count 1")
    assert (waits(dialled), waits(accepted)) == ({wait}, {wait})
