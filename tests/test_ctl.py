# SPDX-License-Identifier: GPL-2.0
"""o2ibctl and its load command."""
import errno
import json
import signal

import pytest

LISTEN = "o2ibctl load --listen eth1"
PUT = "o2ibctl load 192.0.2.1 --op put --size 4K"


def refused(node, command, status=1):
    """The one line that the command complains with."""
    result = node.run(command, check=False)
    assert result.returncode == status, command
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def report(node, command):
    return json.loads(node.run(f"{command} --json").stdout)


def test_wrong_usage_is_named_and_loads_nothing(lab):
    for command, named in (
            ("o2ibctl", "no command"),
            ("o2ibctl lode", "'lode'"),
            ("o2ibctl load", "ADDRESS"),
            ("o2ibctl load node1 --op put --size 1", "'node1'"),
            ("o2ibctl load 192.0.2.1 --size 1", "--op"),
            ("o2ibctl load 192.0.2.1 --op put", "--size"),
            (f"{PUT} 192.0.2.2", "'192.0.2.2'"),
            (f"{PUT} --op post", "'post'"),
            (f"{PUT} --size 1025K", "'1025K'"),
            (f"{PUT} --size 4KB", "'4KB'"),
            (f"{PUT} --size -1", "'-1'"),
            (f"{PUT} --size 17592186044416M", "--size"),
            (f"{PUT} --offset 64K", "--offset"),
            (f"{PUT} --concurrency 0", "--concurrency"),
            (f"{PUT} --concurrency 257", "--concurrency"),
            (f"{PUT} --count 0", "--count"),
            (f"{PUT} --net 65536", "--net"),
            (f"{PUT} --seconds", "needs a value"),
            (f"{PUT} --random 1 --gap", "--gap"),
            (f"{PUT} --fast", "'--fast'"),
            (f"{PUT} --no-verify --verify", "--no-verify"),
            (f"{LISTEN} --verify", "--verify"),
            (f"{LISTEN} --stop", "--listen")):
        line = refused(lab[1], command, status=2)
        assert named in line and "--help" in line, command
    assert "load" in lab[1].run("o2ibctl --help").stdout
    assert "Examples:" in lab[1].run("o2ibctl load --help").stdout
    lab[1].run("o2ibctl load --stop && test ! -e /sys/module/ko2iblnd_load")


@pytest.mark.parametrize("op, size, size_bytes",
                         [("put", "0", 0), ("put", "4k", 4096),
                          ("get", "1M", 1 << 20)])
def test_run_reports_what_it_moved(lab, op, size, size_bytes):
    assert lab[1].run(LISTEN).stdout == "listening on 192.0.2.1@o2ib999\n"
    result = report(lab[2], f"o2ibctl load 192.0.2.1 --op {op} --size {size} "
                    "--offset 8 --concurrency 2 --count 5")
    seconds = result.pop("elapsed_seconds")
    assert result == {
        "local_nid": "192.0.2.2@o2ib999", "peer_nid": "192.0.2.1@o2ib999",
        "op": op, "size_bytes": size_bytes, "offset_bytes": 8,
        "concurrency": 2, "verify": True, "gap": False, "random": False,
        "operations": 5, "bytes": 5 * size_bytes,
        "operations_per_second": pytest.approx(5 / seconds, rel=0.01),
        "bytes_per_second": pytest.approx(5 * size_bytes / seconds, rel=0.01),
        "failed": 0, "corrupt": 0, "interrupted": False, "errno": 0,
        "ok": True}


def test_a_run_that_checks_nothing_says_so(lab):
    lab[1].run(LISTEN)
    command = f"{PUT} --count 1 --no-verify"
    result = report(lab[2], command)
    assert (result["verify"], result["corrupt"]) == (False, None)
    assert "corrupt     unknown: no byte was checked" in \
        lab[2].run(command).stdout


def test_run_lasts_five_seconds_unless_told(lab):
    lab[1].run(LISTEN)
    runs = {5: lab[2].spawn(f"{PUT} --json"),
            6: lab[2].spawn(f"{PUT} --json --seconds 6")}
    for seconds, run in runs.items():
        assert json.loads(run.wait().stdout)["elapsed_seconds"] >= seconds


def test_ctrl_c_ends_the_run_and_still_reports(lab):
    lab[1].run(LISTEN)
    top = lab[1].spawn("o2ibtop --json --interval 0.2")
    run = lab[2].spawn(f"exec {PUT} --seconds 600")
    # The second message shows that the first operation has ended.
    totals = {"received_messages": 0}
    while totals["received_messages"] < 2:
        assert run.poll() is None
        totals = json.loads(top.readline())["overall"]["totals"]
    assert "in progress" in refused(lab[2], "o2ibctl load --stop")
    run.send_signal(signal.SIGINT)
    text = run.wait(timeout=60).stdout
    assert "(interrupted)" in text and "failed      0" in text


def test_stop_ends_listening(lab):
    lab[1].run(LISTEN)
    lab[1].run("o2ibctl load --stop")
    assert "--listen" in refused(lab[2], PUT)
    result = json.loads(lab[2].run(f"{PUT} --json", check=False).stdout)
    assert (result["ok"], result["operations"], result["errno"]) \
        == (False, 0, errno.EHOSTUNREACH)


def test_both_ends_need_the_same_network(lab):
    assert lab[1].run(f"{LISTEN} --net 0").stdout.endswith("192.0.2.1@o2ib\n")
    assert "rejected" in refused(lab[2], PUT)
    assert report(lab[2], f"{PUT} --count 1 --net 0")["ok"]


def test_listens_on_an_alias(lab):
    alias = "192.0.2.101/24 dev eth1"
    lab[1].run(f"ip address add {alias} label eth1:a")
    try:
        lab[1].run("o2ibctl load --listen eth1:a")
        lab[2].run("o2ibctl load 192.0.2.101 --op put --size 8 --count 1")
    finally:
        lab[1].run(f"o2ibctl load --stop; ip address del {alias}")


def test_a_buffer_that_the_device_cannot_register_is_explained(lab):
    lab[1].run(LISTEN)
    lab[2].run("modprobe ko2iblnd max_region_pages=4")
    assert "could not be registered" in refused(
        lab[2], "o2ibctl load 192.0.2.1 --op get --size 64K --count 1")
    assert "more pages than" in lab[2].run("dmesg").stdout


def test_status_counts_for_any_user(lab):
    assert "not loaded" in refused(lab[2], "o2ibctl status")
    assert "'now'" in refused(lab[2], "o2ibctl status now", status=2)
    lab[2].run("modprobe ko2iblnd")
    assert "no interface" in lab[2].run("o2ibctl status").stdout
    lab[1].run(LISTEN)
    lab[2].run("o2ibctl load 192.0.2.1 --op get --size 8K --count 3")

    status = "setpriv --bounding-set=-all o2ibctl status"
    interface, = report(lab[2], status)["interfaces"]
    counted = {name: count for name, count
               in interface.pop("counters").items() if count}
    assert interface.items() >= {"nid": "192.0.2.2@o2ib999", "up": True,
                                 "device": "rxe0", "depth": 8}.items()
    # Whether the first GET finds the new pool still empty is a race.
    counted.pop("region_waits", None)
    counted.pop("region_wait_ns", None)
    assert counted == {"sent_messages": 3, "received_bytes": 3 * 8192,
                       "connections_opened": 1, "registrations": 3,
                       "remote_invalidations": 3, "connect_attempts": 1,
                       "small_sends_acked": 3}
    assert lab[2].run(status).stdout.startswith(
        "192.0.2.2@o2ib999: up, on rxe0, queue depth 8\n")


def test_local_obstacles_are_explained(lab):
    node = lab[1]
    assert "no interface" in refused(node, "o2ibctl load --listen eth9")
    assert "no route" in refused(
        node, "o2ibctl load 198.51.100.2 --op put --size 8")
    assert "no RDMA device" in refused(node, "o2ibctl load --listen lo")
    assert "as root" in refused(node, f"setpriv --bounding-set=-all {LISTEN}")
