# SPDX-License-Identifier: GPL-2.0
"""Why stock closes sound connections after it has lost another."""
import pytest

from helpers import caller, lnet
from helpers.caller import Stream
from helpers.lnet import nid
from helpers.wait import until

pytestmark = [pytest.mark.soak, pytest.mark.lab(nodes=3, lustre="2.17")]
BULK = Stream(False, 16384, 8, 50)
STALE_KEY = "doesn't match mr key"


@pytest.mark.parametrize("driver", [
    pytest.param("new", marks=pytest.mark.lab(stock=[1, 3])),
    pytest.param("stock", marks=pytest.mark.lab(stock=[1, 2, 3]))])
def test_a_flushed_region_breaks_stocks_next_connection(spent_lab, driver):
    """Stock changes a region's key before it has been registered, and later
    invalidates a key that the device has never had. Its peer has no part."""
    stock, bystander, lost = spent_lab
    lnet.start_all(spent_lab)
    caller.start(*spent_lab)
    for node in bystander, lost:
        node.run(BULK.serve())
        stock.run(f"lnetctl discover {nid(node)} && {BULK.send(nid(node))}")
    stock.run("lctl set_param printk=+neterror && echo 0 > /sys/module/libcfs/"
              "parameters/libcfs_console_ratelimit && echo func "
              "rxe_invalidate_mr +p > /proc/dynamic_debug/control")

    def count():
        said = stock.run("dmesg").stdout.splitlines()
        return (sum(f"to {nid(bystander)}: error -5" in line for line in said),
                sum(STALE_KEY in line for line in said))

    assert count() == (0, 0)
    lost.kill()
    until(lambda: count()[0] >= 3, "stock has closed nothing", 300, pause=2)
    closed, refused = count()
    print(f"toward {driver}: {closed} closed, {refused} keys refused")
    assert refused >= closed
    for node in stock, bystander:
        node.kill()
